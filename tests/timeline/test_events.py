import cv2
import numpy as np
import pytest

from inbetween.timeline.events import Events, detect
from support.media import read_video, write_video
from support.pairs import artwork, drawing, square, texture


def pan(seed, count, step=3, style="photo"):
    world = artwork(style, 144, 256 + count * step, seed)
    return [world[:, i * step :][:, :256].copy() for i in range(count)]


@pytest.mark.parametrize("length", [2, 9])
@pytest.mark.parametrize("style", ["photo", "cel"])
def test_a_cut_is_found(length, style):
    assert detect(pan(1, length, style=style) + pan(2, length, style=style)) == Events(
        frozenset({length})
    )


def test_a_cut_between_held_drawings_is_found():
    assert detect([texture(144, 256, 1)] * 5 + [texture(144, 256, 2)] * 5).cuts == {5}


@pytest.mark.parametrize("step", [30, 70])
def test_a_fast_pan_has_no_cut_even_from_a_standstill(step):
    frames = pan(1, 8, step)
    assert not detect(frames).cuts
    assert not detect([frames[0]] * 3 + [frame for frame in frames for _ in range(2)]).cuts


def test_very_different_keys_are_not_cuts():
    keys = [texture(144, 256, seed) for seed in range(4)]
    assert not detect(keys[:2]).cuts
    assert not detect(keys).cuts


def test_only_the_repeat_is_a_hold_and_not_a_blink():
    frames = [cv2.resize(frame, (1280, 720)) for frame in pan(1, 6)]
    blink = frames[4].copy()
    blink[300:303, 500:503] = 255 * (blink[301, 501].mean() < 128)
    assert detect([*frames[:2], frames[1], *frames[2:5], blink, frames[5]]).repeats == {2}


@pytest.mark.parametrize("crf", [18, 28])
@pytest.mark.parametrize("on", [2, 3])
def test_holds_are_found_after_lossy_compression(tmp_path, crf, on):
    frames = []
    for index in range(8):
        frame = drawing(240, 426, 4)
        frame[90:150, 20 + 14 * index :][:, :60] = texture(60, 60)
        frames += [frame] * on
    lossy, _ = read_video(write_video(tmp_path / "v.mp4", frames, crf=crf, pix_fmt="yuv420p"))
    assert detect(lossy) == Events(repeats=frozenset(i for i in range(8 * on) if i % on))


def test_slow_steady_motion_and_fades_are_not_holds():
    world = cv2.GaussianBlur(texture(144, 256), (0, 0), 2)
    creep = [
        cv2.warpAffine(world, np.float32([[1, 0, i / 3], [0, 1, 0]]), (256, 144), borderMode=1)
        for i in range(8)
    ]
    assert detect(creep) == Events()
    assert detect([square(20) + np.uint8(i) for i in range(8)]) == Events()
