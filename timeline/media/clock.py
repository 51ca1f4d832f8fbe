"""A file's timestamps, which are rounded and may be uneven, as a frame rate and frame times."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from statistics import median_low

from ..clip import DEFAULT_RATE

USUAL_RATES = [Fraction(n) for n in (8, 10, 12, 15, 20, 24, 25, 30, 48, 50, 60, 120)]
ROUNDING = Fraction(3, 10)
"""Timestamps within this part of a frame of a constant rate are taken to be that rate."""


def timed(
    seconds: Sequence[Fraction], claimed: Sequence[Fraction | None]
) -> tuple[Fraction, Sequence[int | Fraction]]:
    """The rate, and each frame's time in frames of it. `claimed` are rates that the file states."""
    stated = [rate for rate in claimed if rate]
    if len(seconds) < 2:
        return next(iter(stated), DEFAULT_RATE), range(len(seconds))
    mean = (len(seconds) - 1) / (seconds[-1] - seconds[0])
    usual = min(USUAL_RATES, key=lambda rate: abs(rate - mean))
    for rate in (*stated, usual, mean.limit_denominator(1001)):
        if all(abs((time - seconds[0]) * rate - i) <= ROUNDING for i, time in enumerate(seconds)):
            return rate, range(len(seconds))
    typical = 1 / median_low(after - before for before, after in pairwise(seconds))
    rate = min(USUAL_RATES, key=lambda rate: abs(rate - typical))
    rate = rate if abs(rate / typical - 1) < 0.05 else typical
    return rate, [(time - seconds[0]) * rate for time in seconds]
