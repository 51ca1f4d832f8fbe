"""Runs steps over a clip, holding two source frames at a time."""

from collections.abc import Generator, Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
from torch import Tensor

from .clip import Clip, Frame, to_frame, to_tensor
from .engine import Engine
from .errors import InputError
from .plan import Step


class Output(NamedTuple):
    frame: Frame
    complexity: Tensor | None = None


class Cursor:
    """Reads a clip forwards, and goes back only when it must."""

    def __init__(self, clip: Clip) -> None:
        self.clip, self.next = clip, 0
        self.frames: Generator[Frame, None, None] | None = None
        self.held: dict[int, Frame] = {}

    def fetch(self, first: int, last: int) -> tuple[Frame, Frame]:
        for index in (first, last):
            if index not in self.held:
                self.held[index] = self._read(index)
        self.held = {index: self.held[index] for index in (first, last)}
        return self.held[first], self.held[last]

    def _read(self, index: int) -> Frame:
        if self.frames is None or index < self.next:
            self.close()
            self.frames, self.next = self.clip.read(index), index
        for frame in self.frames:
            self.next += 1
            if self.next > index:
                return frame
        raise InputError(
            f"The input ends before frame {index + 1}. It may be damaged: copy it again."
        )

    def close(self) -> None:
        if self.frames is not None:
            self.frames.close()


def rendered(clip: Clip, steps: Iterable[Step], engine: Engine) -> Generator[Output, None, None]:
    """One output for each step. Source frames pass through untouched."""
    cursor = Cursor(clip)
    try:
        for between, group in groupby(steps, lambda step: step[:2]):
            first, last = cursor.fetch(*between)
            times = [float(step.t) for step in group]
            if first is last or np.array_equal(first, last):
                yield from (Output(first) for _ in times)
                continue
            for made in engine(to_tensor(first), to_tensor(last), times):
                yield Output(to_frame(made.picture, first.dtype), made.complexity)
    finally:
        cursor.close()
