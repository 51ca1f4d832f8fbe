"""Two keys, and the work on them that every expert and every time t can share."""

import math
from functools import cached_property

from torch import Tensor

from .evidence import CELL
from .matching import Tracks, match
from .warp import pool, resize, size_of

COARSEST = 16
"""The pyramid ends before its short side would fall under this."""
MATCHED_PIXELS = 96 * 96 * 2
"""Wide matching compares everything with everything, so it runs on a level no larger than this."""


def pyramid(picture: Tensor) -> list[Tensor]:
    """The picture at half, a quarter and so on of its size, each a whole number of cells."""
    height, width = size_of(picture)
    levels = [picture]
    for level in range(1, max(1, int(math.log2(min(height, width) / COARSEST))) + 1):
        rows, columns = (CELL * max(1, round(n / CELL / 2**level)) for n in (height, width))
        halves = size_of(levels[-1]) == (2 * rows, 2 * columns)
        levels.append(pool(levels[-1], 2) if halves else resize(levels[-1], (rows, columns)))
    return levels


class Pair:
    """`first` and `last` are [N, 3, H, W] in 0..1, with sides that are multiples of CELL."""

    def __init__(self, first: Tensor, last: Tensor) -> None:
        self.first, self.last = first, last

    @cached_property
    def levels(self) -> list[tuple[Tensor, Tensor]]:
        return list(zip(pyramid(self.first), pyramid(self.last), strict=True))

    @cached_property
    def tracks(self) -> Tracks:
        small = (p for p in self.levels[1:] if math.prod(size_of(p[0])) <= MATCHED_PIXELS)
        return match(*next(small, self.levels[-1]))
