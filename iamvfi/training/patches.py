"""Samples cut from real footage, whose motion is not known."""

import cv2
import numpy as np
from numpy.random import Generator

from .sample import Sample

TRIES = 30
GAPS, GAP_ODDS = (2, 3, 4, 6, 8, 12), (0.4, 0.08, 0.22, 0.12, 0.12, 0.06)
SCALES = (1, 1, 1.5, 2, 2, 3)


def patch(clip: np.ndarray, rng: Generator, size: int) -> Sample:
    """A random patch of three frames, at a random scale and gap."""
    gap = min(int(rng.choice(GAPS, p=GAP_ODDS)), len(clip) - 1)
    step = gap // 2 if rng.random() < 0.5 else int(rng.integers(1, gap))
    start = rng.integers(len(clip) - gap)
    side = min(int(size * rng.choice(SCALES)), *clip.shape[1:3])
    y, x = (rng.integers(n - side + 1) for n in clip.shape[1:3])
    crops = (clip[start + i, y : y + side, x : x + side] for i in (0, step, gap))
    frames = np.stack([cv2.resize(c, (size, size), interpolation=cv2.INTER_AREA) for c in crops])
    return Sample(frames, step / gap, np.zeros((size, size, 3), np.float32))


def teaches(sample: Sample, rng: Generator) -> bool:
    """Leave out patches that cross a cut or repeat a frame, and most of those that stand still."""
    first, middle, last = np.ascontiguousarray(sample.frames[:, ::4, ::4])
    before, after, across = (
        cv2.norm(a, b, cv2.NORM_L1) / a.size
        for a, b in ((first, middle), (middle, last), (first, last))
    )
    rates = sorted((before / sample.t, after / (1 - sample.t)))
    return rates[1] <= 3 * rates[0] + 2 and rng.random() < across / 7 - 0.05


def lively_patch(clip: np.ndarray, rng: Generator, size: int) -> Sample:
    for _ in range(TRIES):
        if teaches(sample := patch(clip, rng, size), rng):
            break
    return sample


def graded(frames: np.ndarray, rng: Generator) -> np.ndarray:
    """Other colours and contrast, so that a few clips can't be learned by heart."""
    low, high = np.percentile(frames[1, ::8, ::8], [1, 99])
    gain = rng.uniform(1, min(max(1, 240 / (high - low + 1)), 2.5)) * rng.uniform(0.75, 1, 3)
    levels = (np.arange(256)[:, None] - (low + high) / 2) * gain * rng.choice([1, 1, 1, -1])
    table = (levels + rng.normal(128, 15, 3)).clip(0, 255).round().astype(np.uint8)
    return np.stack([cv2.LUT(frame, table[None]) for frame in frames])[..., rng.permutation(3)]


def traced(frames: np.ndarray, rng: Generator) -> np.ndarray:
    """Footage as if drawn over: lines that boil, on flat colours or on paper."""
    width, faintest, on_paper = rng.uniform(0.8, 1.4), rng.uniform(1, 2.5), rng.random() < 0.4
    drawn = []
    for frame in frames:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
        valley = cv2.GaussianBlur(grey, (0, 0), 1.6 * width) - cv2.GaussianBlur(grey, (0, 0), width)
        ink = ((valley - faintest) / 2).clip(0, 0.9)[..., None]
        drawn.append((1 - ink) * (255 if on_paper else cv2.medianBlur(frame, 5)))
    return np.broadcast_to(np.stack(drawn), frames.shape).astype(np.uint8)
