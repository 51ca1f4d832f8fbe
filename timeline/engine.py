"""What the timeline asks of whatever makes inbetweens."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Inbetween(NamedTuple):
    picture: Tensor
    """[1, C, H, W], premultiplied if it has alpha."""
    complexity: Tensor | None = None
    """[1, 3, h, w]: easy, medium and hard, from an engine that has a map."""


Engine = Callable[[Tensor, Tensor, Sequence[float]], Iterator[Inbetween]]
"""From two premultiplied keys, [1, 3 or 4, H, W], to the picture at each time between 0 and 1.

It must leave the keys as they are. One with a `device` is given them there.
"""


def with_alpha(engine: Engine) -> Engine:
    """Teach an engine that knows only RGB: alpha goes through it as a grey picture."""

    def run(first: Tensor, last: Tensor, times: Sequence[float]) -> Iterator[Inbetween]:
        colours = engine(first[:, :3], last[:, :3], times)
        if first.shape[1] == 3:
            yield from colours
            return
        mattes = engine(first[:, 3:].repeat(1, 3, 1, 1), last[:, 3:].repeat(1, 3, 1, 1), times)
        for colour, matte in zip(colours, mattes, strict=True):
            yield Inbetween(torch.cat([colour.picture, matte.picture.mean(1, keepdim=True)], 1))

    return run
