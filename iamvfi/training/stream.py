"""An endless supply of samples, sorted into the paper's three classes by TI (section 3.2)."""

import cv2
import numpy as np
import torch
from numpy.random import Generator

from ..complexity import CLASSES, classify, temporal_information, thirds
from .artwork import Artwork, over
from .footage import Footage, triplet
from .sample import Sample
from .scenes import scene

POOL = 400
"""Recent samples kept in each class."""
TITLED = 0.08
USES = 3
"""Making a sample costs half as much as learning from it, so each is used this often on average."""


def turned(sample: Sample, rng: Generator) -> Sample:
    """The same sample mirrored, transposed or played backwards."""
    frames, t, motion = sample
    across, down, onwards = rng.choice([1, -1], 3)
    frames = frames[::onwards, ::down, ::across]
    motion = motion[::down, ::across] * np.array([across * onwards, down * onwards, 1], np.float32)
    if rng.random() < 0.3:
        frames, motion = frames.swapaxes(1, 2), motion.swapaxes(0, 1)[..., [1, 0, 2]]
    return Sample(frames, t if onwards > 0 else 1 - t, motion)


def information(sample: Sample) -> torch.Tensor:
    return temporal_information(*torch.from_numpy(sample.frames[::2].astype(np.float32) / 255))


class Stream:
    def __init__(
        self, footage: Footage, rng: Generator, size: int, real: float, pool: int = POOL
    ) -> None:
        """`real` is the share of samples that come from the footage, not from generated scenes."""
        self.rng, self.size, self.real, self.capacity = rng, size, real, pool
        self.clips, self.artwork = footage.clips(), Artwork(footage.sources(), rng)
        first = sorted((self._make() for _ in range(len(CLASSES) * pool)), key=information)
        self.thresholds = thirds([information(sample) for sample in first])
        self.pools = [first[i * pool : (i + 1) * pool] for i in range(len(CLASSES))]

    def draw(self, count: int, kind: int | None = None) -> list[Sample]:
        """Samples of one class, by its index in CLASSES, or of any."""
        rng = self.rng
        for _ in range(rng.binomial(count, 1 / USES)):
            fresh = self._make()
            pool = self.pools[classify(information(fresh), self.thresholds)]
            pool[rng.integers(self.capacity)] = fresh
        kinds = rng.integers(len(CLASSES), size=count) if kind is None else [kind] * count
        return [turned(self.pools[k][rng.integers(self.capacity)], rng) for k in kinds]

    def _titled(self, sample: Sample) -> Sample:
        """The same footage under something that stands still."""
        side = round(self.size * self.rng.uniform(1, 2.5))
        title = cv2.resize(self.artwork.overlay(), (side, side), interpolation=cv2.INTER_AREA)
        start = (side - self.size) // 2
        title = title[start : start + self.size, start : start + self.size]
        opaque = (cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA) for frame in sample.frames)
        return sample._replace(frames=np.stack([over(title, frame)[..., :3] for frame in opaque]))

    def _make(self) -> Sample:
        if self.rng.random() < self.real:
            sample = triplet(self.clips, self.rng, self.size)
            return self._titled(sample) if self.rng.random() < TITLED else sample
        return scene(self.artwork, self.size)
