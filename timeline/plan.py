"""Turns a time in the source into a frame to copy or two frames to go between."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from .events import Events

LONGEST_HOLD = 4
"""Drawings held for longer than this many frames are pauses, which smoothing leaves in."""


class Step(NamedTuple):
    """One output frame: `t` of the way from source frame `first` to `last`. At 0 it is a copy."""

    first: int
    last: int
    t: Fraction

    @classmethod
    def copy_of(cls, index: int) -> "Step":
        return cls(index, index, Fraction(0))


@dataclass(frozen=True)
class Planner:
    times: Sequence[int | Fraction]
    events: Events
    smooth_holds: bool = False
    loop: bool = False
    tail: Fraction = Fraction(1)

    def step(self, position: Fraction) -> Step:
        count = len(self.times)
        shown = bisect_right(self.times, position) - 1
        first, last = self._move(shown) if self.smooth_holds else (shown, shown + 1)
        stops = last in self.events.cuts or (last == count and not self.loop)
        if stops or last in self.events.repeats or position <= self.times[first]:
            return Step.copy_of(shown)
        end = self.times[last] if last < count else self.times[-1] + self.tail
        return Step(first, last % count, (position - self.times[first]) / (end - self.times[first]))

    def _held_until(self, index: int) -> int:
        """The next drawing after this frame's, looking no further than a hold can last."""
        following = range(index + 1, index + LONGEST_HOLD + 1)
        return next((i for i in following if i not in self.events.repeats), following[-1])

    def _move(self, shown: int) -> tuple[int, int]:
        """The frames at which the move out of this frame's drawing starts and ends."""
        last = self._held_until(shown)
        earlier = range(last - 1, last - LONGEST_HOLD - 1, -1)
        drawn = next((i for i in earlier if i not in self.events.repeats), None)
        # After a pause, move off at the pace of the next drawing.
        return (2 * last - self._held_until(last) if drawn is None else drawn), last
