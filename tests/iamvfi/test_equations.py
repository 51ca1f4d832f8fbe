import numpy as np
import pytest
import torch
from torch import nn

from inbetween.iamvfi.complexity import classify, spatial_information, temporal_information, thirds
from inbetween.iamvfi.experts import Motion
from inbetween.iamvfi.model import IAMVFI, Config
from inbetween.iamvfi.pair import Pair
from inbetween.iamvfi.training.losses import best_blend, complexity_loss
from inbetween.iamvfi.warp import enlarged_rows, pool, ranked, resize, splat, warp


def test_si_is_the_deviation_of_the_sobel_response():
    step = torch.zeros(1, 3, 6, 6)
    step[..., 3:] = 1
    # Of the four inner columns, two respond with 4 and two with 0.
    assert spatial_information(step).item() == pytest.approx(255 * 2)
    assert spatial_information(torch.linspace(0, 1, 6).expand(1, 3, 6, 6)).item() < 1e-3


def test_ti_is_the_deviation_of_the_difference():
    first, last = torch.zeros(2, 3, 4, 4), torch.full((2, 3, 4, 4), 0.2)
    last[1, :, :2] = 0.6
    assert temporal_information(first, last).tolist() == pytest.approx([0, 255 * 0.2], abs=1e-3)


def test_ti_splits_patches_into_thirds():
    values = torch.from_numpy(np.random.default_rng(0).exponential(20, 300))
    assert classify(values, thirds(values)).bincount().tolist() == [100, 100, 100]


def test_complexity_loss_aims_at_the_best_expert_of_each_pixel():
    frames = [
        torch.tensor(row).expand(1, 3, 1, 3)
        for row in ([0.1, 0.9, 0.9], [0.5, 0.2, 0.9], [0.9, 0.9, 0.3])
    ]
    truth = torch.zeros(1, 3, 1, 3)
    assert best_blend(frames, truth)[0, 0, 0].tolist() == pytest.approx([0.1, 0.2, 0.3])
    assert complexity_loss(truth + 0.2, frames, truth).item() == pytest.approx(0.2 / 3)


class Shift(nn.Module):
    def __init__(self, pixels):
        super().__init__()
        self.pixels = pixels

    def forward(self, pair, t):
        flow = torch.full_like(pair.first[:, :2], self.pixels)
        return Motion(flow, -flow, torch.ones_like(flow[:, :1]))


@torch.no_grad()
def test_any_flow_network_can_be_an_expert_and_the_blend_is_equation_nine():
    torch.manual_seed(0)
    model = IAMVFI(Config(), [Shift(0), Shift(1), Shift(2)])
    nn.init.normal_(model.mcenet.head.weight)
    (first, last), t = torch.rand(2, 1, 3, 24, 32), torch.full((1, 1, 1, 1), 0.3)
    estimate = model.estimate(Pair(first, last), t)
    made = model.render(first, last, t, estimate, range(24))
    assert torch.allclose(estimate.complexity.sum(1), torch.ones(1), atol=1e-6)
    assert torch.allclose(made.frames[2][..., :-2, :-2], first[..., 2:, 2:], atol=1e-4)
    blend = sum(estimate.complexity[:, i] * frame for i, frame in enumerate(made.frames))
    assert torch.allclose(made.blend, blend, atol=1e-6)


def test_warp_repeats_the_edge():
    picture = torch.arange(4.0).expand(1, 1, 2, 4)
    flow = torch.tensor([1.5, 0]).view(1, 2, 1, 1).expand(1, 2, 2, 4)
    assert warp(picture, flow)[0, 0, 0].tolist() == pytest.approx([1.5, 2.5, 3, 3])


def test_resampling_shortcuts_agree_with_torch():
    x = torch.rand(1, 2, 12, 20, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(pool(x, 4), nn.functional.avg_pool2d(x, 4), atol=1e-6)
    assert torch.allclose(
        enlarged_rows(x, (31, 47), range(5, 31)), resize(x, (31, 47))[..., 5:, :], atol=1e-5
    )


def test_the_highest_priority_wins_a_splat():
    values = ranked(torch.tensor([[[7.0, 8.0, 9.0]]]), torch.tensor([[1, 3, 2]]))
    picture, reached = splat(values, torch.ones(1, 2, 3), (2, 2))
    assert picture[0, 0, 1, 1] == 8
    assert reached.sum() == 1
