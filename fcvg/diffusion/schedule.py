"""The noise levels that sampling passes through."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .settings import Sampling

HIGHEST, LOWEST, RHO = 700, 0.002, 7
ALIGNED = (700, 54.5, 15.886, 7.977, 4.248, 1.789, 0.981, 0.403, 0.173, 0.034)
"""Ten levels found best for SVD by Sabour, Fidler and Kreis in "Align Your Steps"."""
FAST_GUIDANCE = (0.9, 16)
"""The `fast` preset guides only between these levels."""


class Schedule(NamedTuple):
    sigmas: Tensor
    """One for each step, and then 0."""
    guided: list[bool]

    @property
    def timesteps(self) -> Tensor:
        return self.sigmas[:-1].log() / 4


def schedule(settings: Sampling) -> Schedule:
    if settings.fast:
        places = np.linspace(0, len(ALIGNED) - 1, max(1, round(0.4 * settings.steps)))
        sigmas = np.exp(np.interp(places, range(len(ALIGNED)), np.log(ALIGNED)))
    else:
        sigmas = np.linspace(HIGHEST ** (1 / RHO), LOWEST ** (1 / RHO), settings.steps) ** RHO
    low, high = FAST_GUIDANCE if settings.fast else (0, np.inf)
    guided = [settings.guidance != 1 and low < sigma < high for sigma in sigmas.tolist()]
    return Schedule(torch.tensor([*sigmas, 0], dtype=torch.float32), guided)
