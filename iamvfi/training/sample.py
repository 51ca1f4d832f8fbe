"""One training example, and a batch of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Sample(NamedTuple):
    frames: np.ndarray
    """[3, S, S, 3] 8-bit RGB: the first key, the inbetween and the last key."""
    t: float
    motion: np.ndarray
    """[S, S, 3]: the true velocity, and how much it counts, which is 0 for real footage."""


class Batch(NamedTuple):
    first: Tensor
    middle: Tensor
    last: Tensor
    t: Tensor
    velocity: Tensor
    certainty: Tensor

    @classmethod
    def of(cls, samples: Sequence[Sample], device: torch.device) -> "Batch":
        frames = torch.from_numpy(np.stack([s.frames for s in samples], 1)).to(device)
        motion = torch.from_numpy(np.stack([s.motion for s in samples])).to(device)
        first, middle, last = frames.permute(0, 1, 4, 2, 3).contiguous() / 255
        velocity, certainty = motion.permute(0, 3, 1, 2).contiguous().split(2, 1)
        t = torch.tensor([s.t for s in samples], device=device).view(-1, 1, 1, 1)
        return cls(first, middle, last, t, velocity, certainty)
