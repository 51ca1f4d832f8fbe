"""Spatial and temporal information (the paper's Eq. 5 to 7), and the classes that TI gives."""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

CLASSES = ("easy", "medium", "hard")


def spatial_information(frames: Tensor) -> Tensor:
    """SI of each of [N, C, H, W] frames in 0..1, on the usual 0..255 scale."""
    kernel = torch.outer(frames.new_tensor([1, 2, 1]), frames.new_tensor([-1, 0, 1]))
    slopes = F.conv2d(frames.mean(1, keepdim=True), torch.stack([kernel, kernel.T])[:, None])
    return 255 * torch.hypot(*slopes.unbind(1)).flatten(1).std(1, correction=0)


def temporal_information(first: Tensor, last: Tensor) -> Tensor:
    """TI of each pair of [..., C, H, W] frames in 0..1, on the usual 0..255 scale."""
    return 255 * (last - first).flatten(-3).std(-1, correction=0)


def thirds(values: ArrayLike) -> tuple[float, float]:
    """The two thresholds that split these TI values into classes of equal size (section 3.2)."""
    low, high = np.quantile(np.asarray(values, np.float64), [1 / 3, 2 / 3])
    return float(low), float(high)


def classify(values: Tensor, thresholds: tuple[float, float]) -> Tensor:
    """Each value's index in CLASSES."""
    return (values > thresholds[0]).long() + (values > thresholds[1]).long()
