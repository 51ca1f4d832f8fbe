import numpy as np
import pytest
import torch

from inbetween.iamvfi import checkpoint
from inbetween.iamvfi.experts import PyramidExpert, Search
from inbetween.iamvfi.refiner import Refiner
from inbetween.iamvfi.training import loop
from inbetween.iamvfi.training.footage import Footage
from inbetween.iamvfi.training.losses import expert_loss
from inbetween.iamvfi.training.sample import Batch
from inbetween.iamvfi.training.stream import Stream, information
from inbetween.iamvfi.warp import warp
from support.media import write_video
from support.pairs import texture

CPU = torch.device("cpu")


@pytest.fixture
def footage(tmp_path):
    (tmp_path / "clips").mkdir()
    world = texture(160, 260)
    write_video(tmp_path / "clips/pan.mp4", [world[:, 5 * i :][:, :200].copy() for i in range(10)])
    return Footage(tmp_path / "clips", tmp_path / "cache")


def test_generated_motion_aligns_the_keys_after_any_mirroring(footage):
    batch = Batch.of(Stream(footage, np.random.default_rng(0), 96, 0, 12).draw(40), CPU)
    for key, share in ((batch.first, -batch.t), (batch.last, 1 - batch.t)):
        aligned, unmoved = (
            (x - batch.middle).abs().mean() for x in (warp(key, share * batch.velocity), key)
        )
        assert aligned < 0.7 * unmoved


def test_each_expert_is_given_its_own_third(footage):
    stream = Stream(footage, np.random.default_rng(0), 64, 0.5, 10)
    bounds = [-1, *stream.thresholds, 1e9]
    for kind in range(3):
        assert all(
            bounds[kind] - 1e-3 < information(s) <= bounds[kind + 1] + 1e-3
            for s in stream.draw(20, kind)
        )


def test_an_interrupted_phase_resumes_and_learns(footage, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY", 0)
    trainer, phase = loop.Trainer(footage, tmp_path, CPU), loop.Phase("p", 40, 4e-3, 0, 64, 4)
    batch = Batch.of(Stream(footage, np.random.default_rng(0), 64, 0, 2).draw(4), CPU)
    losses = {}

    def fit(stop=None):
        expert = PyramidExpert(Refiner(16, 16), Search())

        def loss(stream, step):
            if step == stop:
                raise KeyboardInterrupt
            assert step not in losses
            value = expert_loss(expert, batch, 0.2)
            losses[step] = value.item()
            return value

        trainer.fit(phase, expert.refiner, loss)

    torch.manual_seed(0)
    with pytest.raises(KeyboardInterrupt):
        fit(25)
    fit()
    assert list(losses) == list(range(40))
    assert losses[39] < losses[25] < losses[0]


def test_the_command_trains_both_stages_into_a_file_that_runs(footage, command, tmp_path):
    command("train", "clips", "-o", "mine.safetensors", "--length", "0.0002")
    model = checkpoint.load(tmp_path / "mine.safetensors")
    easy, _, hard = (expert.refiner.cell_head.weight for expert in model.experts)
    assert not torch.equal(easy, hard)
    assert model.mcenet.head.weight.any()
    command(
        "video",
        "clips/pan.mp4",
        "-o",
        "out",
        "--factor",
        "2",
        "--range",
        "1-2",
        "--weights",
        "mine.safetensors",
    )
    command("train", "out", "-o", "other.safetensors", fails="no videos")
