"""Flow experts: the interface that IAM-VFI asks of a flow network, and our own network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from .evidence import CELL
from .pair import Pair
from .refiner import Refiner, State
from .warp import Size, enlarged_rows, pool, rescale, resize, resize_flow, size_of, warp


class Motion(NamedTuple):
    """Where each pixel of an inbetween comes from (the paper's Eq. 2 and 3)."""

    to_first: Tensor
    """[N, 2, H, W]"""
    to_last: Tensor
    """[N, 2, H, W]"""
    share: Tensor
    """[N, 1, H, W]: the first key's part of the pixel, 0..1."""

    @classmethod
    def of(cls, state: State, t: Tensor, size: Size) -> "Motion":
        velocity = resize_flow(state.velocity, size)
        share = torch.sigmoid(resize(state.preference, size) - torch.logit(t, 1e-6))
        return cls(-t * velocity, (1 - t) * velocity, share)

    @property
    def velocity(self) -> Tensor:
        return self.to_last - self.to_first

    def enlarged(self, size: Size, rows: range) -> "Motion":
        """These rows of the same motion, for pictures of a larger size."""
        flows = (rescale(flow, size_of(flow), size) for flow in (self.to_first, self.to_last))
        return Motion(*(enlarged_rows(x, size, rows) for x in (*flows, self.share)))

    def align(
        self, first: Tensor, last: Tensor, *, sharp: bool = False, top: int = 0
    ) -> tuple[Tensor, Tensor]:
        return (
            warp(first, self.to_first, sharp=sharp, top=top),
            warp(last, self.to_last, sharp=sharp, top=top),
        )

    def render(self, first: Tensor, last: Tensor, *, sharp: bool = False, top: int = 0) -> Tensor:
        from_first, from_last = self.align(first, last, sharp=sharp, top=top)
        return torch.lerp(from_last, from_first, self.share)


class Expert(Protocol):
    """Any flow network can be an expert. `t` is [N, 1, 1, 1]."""

    def __call__(self, pair: Pair, t: Tensor) -> Motion: ...


@dataclass(frozen=True)
class Search:
    """How an expert walks the pyramid, in which level 0 is the full picture."""

    start: int | None = None
    """The level to start from at rest, which bounds the reach. None is the coarsest."""
    stop: int = 0
    repeats: int = 1
    """Steps at each level but the full picture."""
    wide: bool = False
    """Whether wide matching proposes velocities."""

    def levels(self, depth: int) -> list[int]:
        start = depth - 1 if self.start is None else min(self.start, depth - 1)
        descent = range(start, min(self.stop, start) - 1, -1)
        return [level for level in descent for _ in range(self.repeats if level else 1)]


class PyramidExpert(nn.Module):
    """Improves one velocity field from coarse to fine, so any time and any size are built in."""

    def __init__(self, refiner: Refiner, search: Search) -> None:
        super().__init__()
        self.refiner, self.search = refiner, search

    def states(
        self, pair: Pair, t: Tensor, guess: Tensor | None = None
    ) -> Iterator[tuple[int, State]]:
        """The level and the state after each step, starting from rest or from a velocity."""
        levels = self.search.levels(len(pair.levels))
        coarsest = pair.levels[levels[0]][0]
        state = State.starting_at(
            torch.zeros_like(coarsest[:, :2])
            if guess is None
            else resize_flow(guess, size_of(coarsest))
        )
        for level in levels:
            first, last = pair.levels[level]
            state = state.at(size_of(first))
            proposal = pool(state.velocity, CELL)
            if self.search.wide and level < levels[0]:
                proposal = pair.tracks(level, state.velocity).proposal(t, proposal)
            state = self.refiner(first, last, t, state, proposal)
            yield level, state

    def forward(self, pair: Pair, t: Tensor) -> Motion:
        *_, (_, state) = self.states(pair, t)
        return Motion.of(state, t, size_of(pair.first))
