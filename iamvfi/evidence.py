"""What two pictures say about a motion field. Nothing here is learned."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .warp import pool, size_of, smooth, warp

CELL = 4
"""Motion is reasoned about on cells of this many pixels a side."""
NEIGHBOURS = ((2, 0), (-2, 0), (0, 2), (0, -2))
CANDIDATES = len(NEIGHBOURS) + 3
CUES = 12 + 3 * CANDIDATES - 2 + CELL**2 + 1


class Evidence(NamedTuple):
    patches: Tensor
    """[2N, 48, h, w]: each cell's pixels in both aligned pictures, at even contrast."""
    cues: Tensor
    """[N, CUES, h, w]: the fields below and their confidences, scaled for a network."""
    steps: Tensor
    """[N, 2, 2, h, w]: Lucas-Kanade corrections from one cell and from nine."""
    candidates: Tensor
    """[N, CANDIDATES, 2, h, w]: velocities that a cell may jump to; its own comes first."""
    costs: Tensor
    """[N, CANDIDATES, h, w]: the logarithm of each candidate's mismatch."""
    stillness: Tensor
    """[N, 1, H, W]: positive where no motion explains a pixel better than the field does."""


def shifted(x: Tensor, offsets: tuple[tuple[int, int], ...]) -> list[Tensor]:
    """Views of `x` read at each (dx, dy), repeating the edge."""
    reach = max(abs(step) for offset in offsets for step in offset)
    height, width = size_of(x)
    padded = F.pad(x, (reach,) * 4, mode="replicate")
    return [
        padded[..., reach + dy : reach + dy + height, reach + dx : reach + dx + width]
        for dx, dy in offsets
    ]


def lucas_kanade(aligned0: Tensor, aligned1: Tensor) -> tuple[Tensor, Tensor]:
    """The least-squares correction to the velocity, and how far it can be trusted."""
    grey0, grey1 = aligned0.mean(1, keepdim=True), aligned1.mean(1, keepdim=True)
    right, left, below, above = shifted((grey0 + grey1) / 4, ((1, 0), (-1, 0), (0, 1), (0, -1)))
    gx, gy, gt = right - left, below - above, grey1 - grey0
    factors = ((gx, gx), (gx, gy), (gy, gy), (gx, gt), (gy, gt), (gt, gt))
    moments = torch.cat([pool(a * b, CELL) for a, b in factors], 1)
    xx, xy, yy, xt, yt, tt = torch.stack([moments, smooth(moments)], 1).unbind(2)
    damping = 1e-5 + 0.05 * tt
    xx, yy = xx + damping, yy + damping
    steps = torch.stack([xy * yt - yy * xt, xy * xt - xx * yt], 2) / (xx * yy - xy * xy)[:, :, None]
    strengths = torch.cat([xx, yy, tt + 2e-6], 1).log() / 4 + 2
    return steps.clamp(-4, 4), torch.cat([strengths, xy * (xx * yy).rsqrt()], 1)


def mismatch(half0: Tensor, half1: Tensor, t: Tensor, candidates: Tensor) -> Tensor:
    """How badly each cell's candidates align the half-size pictures."""
    velocities = F.interpolate(candidates.flatten(1, 2) / 2, scale_factor=2).unflatten(1, (-1, 2))
    t = t[:, None]
    difference = warp(half0, -t * velocities) - warp(half1, (1 - t) * velocities)
    return (pool(difference.abs().sum(1), 2) + 0.01).log()


def even_contrast(pictures: Tensor) -> Tensor:
    cells = F.pixel_unshuffle(pictures, CELL).unflatten(1, (3, -1))
    cells = cells - smooth(cells.mean(2))[:, :, None]
    cells = cells.flatten(1, 2)
    return cells * (smooth(cells.square().mean(1, keepdim=True)) + 4e-4).rsqrt()


@torch.no_grad()
def gather(
    picture0: Tensor, picture1: Tensor, t: Tensor, velocity: Tensor, proposal: Tensor
) -> Evidence:
    """Test `velocity` [N, 2, H, W] and a rival `proposal` [N, 2, h, w] against both pictures."""
    aligned0, aligned1 = warp(picture0, -t * velocity), warp(picture1, (1 - t) * velocity)
    steps, trust = lucas_kanade(aligned0, aligned1)

    own = pool(velocity, CELL)
    candidates = torch.stack([own, *shifted(own, NEIGHBOURS), torch.zeros_like(own), proposal], 1)
    costs = mismatch(pool(picture0, 2), pool(picture1, 2), t, candidates)
    jumps = (candidates[:, 1:] - own[:, None]).flatten(1, 2)

    moved = (aligned0 - aligned1).abs().sum(1, keepdim=True)
    unmoved = (picture0 - picture1).abs().sum(1, keepdim=True)
    stillness = (moved - unmoved) / (moved + unmoved + 0.03)

    cues = [
        steps.flatten(1, 2),
        trust,
        costs[:, :1] / 2 + 1,
        costs[:, 1:] - costs[:, :1],
        jumps * (jumps.abs() + 1).rsqrt() / 2,
        F.pixel_unshuffle(stillness, CELL),
        (2 * t - 1).expand(-1, 1, *size_of(own)),
    ]
    patches = even_contrast(torch.cat([aligned0, aligned1]))
    return Evidence(patches, torch.cat(cues, 1), steps, candidates, costs, stillness)
