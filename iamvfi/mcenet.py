"""The Motion Complexity Estimation Network (section 3.4): which expert to trust, pixel by pixel."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .experts import Motion
from .layers import conv, feed, planar, quiet
from .pair import Pair
from .warp import blurred, distance, resize, size_of, smooth

SLOW, FAST = 1.5, 6.0
"""Speeds, in the pair's pixels from key to key, that part the classes."""
UNCHANGED, HIDDEN = 0.012, 0.06
"""Differences of colour: under the first nothing happened; over the second, keys disagree."""


class Attempt(NamedTuple):
    """What one expert made of a pair."""

    frame: Tensor
    mismatch: Tensor
    velocity: Tensor
    share: Tensor

    @classmethod
    def of(cls, pair: Pair, motion: Motion) -> "Attempt":
        from_first, from_last = motion.align(pair.first, pair.last)
        frame = torch.lerp(from_last, from_first, motion.share)
        return cls(frame, distance(from_first, from_last), motion.velocity, motion.share)


def speed(velocity: Tensor) -> Tensor:
    return torch.hypot(velocity[:, :1], velocity[:, 1:])


def plain_classes(pair: Pair, attempt: Attempt) -> Tensor:
    """A map by rule: still or slow is easy; fast, or hidden in one key, is hard."""
    change = distance(pair.first, attempt.frame) + distance(pair.last, attempt.frame)
    changed, pace = smooth(change) > UNCHANGED, speed(attempt.velocity)
    hard = changed & ((pace > FAST) | (smooth(attempt.mismatch) > HIDDEN))
    medium = changed & (pace > SLOW) & ~hard
    return smooth(torch.cat([~(medium | hard), medium, hard], 1).float())


class ChannelNorm(nn.LayerNorm):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class MotionAttentionBlock(nn.Module):
    """Figure 5: a convolutional branch, then one whose channels are gated by their global mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.entry = conv(width, width)
        self.local = nn.Sequential(
            ChannelNorm(width, 1e-6),
            conv(width, width, 1),
            conv(width, width),
            conv(width, width, 1),
        )
        self.spread = nn.Sequential(
            ChannelNorm(width, 1e-6),
            conv(width, width, 1),
            nn.Conv2d(width, width, 3, 1, 1, groups=width),
        )
        self.gate = nn.Sequential(conv(width, width // 2, 1), nn.Conv2d(width // 2, width, 1))
        self.exit = conv(width, width, 1)
        self.beta = nn.Parameter(torch.full((width, 1, 1), 0.1))
        self.gamma = nn.Parameter(torch.full((width, 1, 1), 0.1))

    def forward(self, x: Tensor) -> Tensor:
        x = self.entry(x)
        x = x + self.beta.to(x.dtype) * self.local(x)
        z = self.spread(x)
        attended = z * self.gate(z.mean((2, 3), keepdim=True)).sigmoid()
        return x + self.gamma.to(x.dtype) * self.exit(attended)


class MCENet(nn.Module):
    """A U-Net from the three experts' frames to the logits of a map that sums to one.

    The paper's sees the frames alone. Ours also sees how well each expert aligned the keys, and
    starts from `plain_classes`, which settles the map where all three experts are right.
    """

    INPUTS = 3 + 3 * (3 + 5) + 1 + 3

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        fine, middle, coarse = widths
        self.down = nn.ModuleList(
            [
                conv(self.INPUTS, fine, 2, 2),
                conv(fine, middle, stride=2),
                nn.Sequential(conv(middle, coarse, stride=2), MotionAttentionBlock(coarse)),
            ]
        )
        self.narrow = nn.ModuleList([nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)])
        self.up = nn.ModuleList([MotionAttentionBlock(middle), MotionAttentionBlock(fine)])
        self.head = quiet(nn.Conv2d(fine, 3, 3, 1, 1))

    def forward(self, pair: Pair, attempts: Sequence[Attempt], plain: Tensor) -> Tensor:
        mean = sum((a.frame for a in attempts[1:]), attempts[0].frame) / len(attempts)
        parts = [2 * mean - 1, 3 * distance(pair.first, pair.last).sqrt(), plain]
        for attempt, rival in zip(attempts, [*attempts[1:], attempts[0]], strict=True):
            parts += [
                10 * (attempt.frame - mean),
                4 * attempt.mismatch.sqrt(),
                speed(attempt.velocity).sqrt() / 3,
                speed(attempt.velocity - rival.velocity).sqrt() / 2,
                4 * attempt.share - 2,
                speed(attempt.velocity - blurred(attempt.velocity, 4)).sqrt(),
            ]
        x, skips = feed(self, *parts), []
        for down in self.down:
            x = down(x)
            skips.append(x)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=True):
            x = up(skip + F.interpolate(narrow(x), size_of(skip)))
        return resize(planar(self.head(x)), size_of(mean)) + plain
