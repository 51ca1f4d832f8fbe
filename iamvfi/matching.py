"""Wide matching: finds small things that move further than a pyramid can follow them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .evidence import CELL
from .warp import Size, pool, positions, size_of, splat

PATCH = 5
QUERIES_AT_ONCE = 128


class Tracks(NamedTuple):
    """Straight paths from the first picture to the second, in the pixels of `size`."""

    start: Tensor
    """[N, 2, M]"""
    velocity: Tensor
    """[N, 2, M]"""
    merit: Tensor
    """[N, M]"""
    size: Size

    def proposal(self, t: Tensor) -> Tensor:
        """The velocity of the best track through each cell at time t; zero where none passes."""
        where = (self.start + t.view(-1, 1, 1) * self.velocity + 0.5) / CELL - 0.5
        cells = (self.size[0] // CELL, self.size[1] // CELL)
        field, reached = splat(self.velocity, where, self.merit, cells)
        return field * reached


def patches_of(picture: Tensor) -> Tensor:
    """[N, values, H, W]: the patch round each pixel, weighted towards its centre."""
    taper = torch.hann_window(PATCH + 2, periodic=False, device=picture.device)[1:-1].sqrt()
    weights = (taper[:, None] * taper).flatten().repeat(picture.shape[1])[:, None]
    padded = F.pad(picture - 0.5, (PATCH // 2,) * 4, mode="replicate")
    return (F.unfold(padded, PATCH) * weights).unflatten(2, size_of(picture))


def best_matches(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For every second patch of `source`: its place, its move into `target`, and their merit."""
    places = positions(source)
    origins = places[:, ::2, ::2].flatten(1).expand(len(source), -1, -1)
    ends = places.flatten(1).expand(len(source), -1, -1)
    # Position joins the patch, so that of two equal matches the nearer wins.
    pull = 1 / max(size_of(source))
    queries = torch.cat([source[..., ::2, ::2].flatten(2), pull * origins], 1)
    keys = torch.cat([target.flatten(2), pull * ends], 1)
    # One product gives |key|² - 2 query·key, which is the squared distance less |query|².
    keys = torch.cat([-2 * keys, keys.square().sum(1, keepdim=True)], 1)
    blocks = F.pad(queries, (0, 0, 0, 1), value=1).mT.split(QUERIES_AT_ONCE, 1)
    found = [(block @ keys).min(2) for block in blocks]
    cost = torch.cat([f.values for f in found], 1) + queries.square().sum(1)
    index = torch.cat([f.indices for f in found], 1)
    at_rest = (source - target)[..., ::2, ::2].square().sum(1).flatten(1)
    return origins, places.flatten(1).T[index].mT - origins, (at_rest + 0.01) / (cost + 0.01)


@torch.no_grad()
def match(picture0: Tensor, picture1: Tensor) -> Tracks:
    """Compare every cell of each picture with the whole of the other."""
    with torch.autocast(picture0.device.type, enabled=False):
        first, second = patches_of(pool(picture0, 2)), patches_of(pool(picture1, 2))
        start, forward, merit0 = best_matches(first, second)
        end, backward, merit1 = best_matches(second, first)
    return Tracks(
        2 * torch.cat([start, end + backward], 2) + 0.5,
        2 * torch.cat([forward, -backward], 2),
        torch.cat([merit0, merit1], 1),
        size_of(picture0),
    )
