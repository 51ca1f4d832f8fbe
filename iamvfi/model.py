"""IAM-VFI (section 3.3): three experts, a map that blends them, and synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from .evidence import CELL
from .experts import Motion, PyramidExpert, Search
from .mcenet import Attempt, MCENet, plain_classes, speed
from .pair import Pair
from .refiner import Refiner
from .synthesis import Synthesis
from .warp import distance, enlarged_rows, pool, size_of


@dataclass(frozen=True)
class Config:
    refiner: tuple[int, int] = (80, 128)
    searches: tuple[Search, ...] = (Search(start=1), Search(), Search(repeats=2, wide=True))
    """Easy looks only near rest; medium descends the whole pyramid; hard also searches widely."""
    mcenet: tuple[int, int, int] = (24, 48, 64)
    synthesis: tuple[int, int] = (48, 64)


class Estimate(NamedTuple):
    """Everything about an inbetween that is worked out at the pair's size."""

    motions: Sequence[Motion]
    weights: Tensor
    """[N, len(motions), h, w]: each motion's part of the blend. For the experts it is the map."""
    complexity: Tensor
    """[N, 3, h, w]: the motion complexity map. Easy, medium and hard sum to one."""


class Rendering(NamedTuple):
    frames: Sequence[Tensor]
    """Each expert's."""
    blend: Tensor
    """Eq. 9."""
    picture: Tensor


class IAMVFI(nn.Module):
    def __init__(self, config: Config, experts: Sequence[nn.Module] | None = None) -> None:
        """`experts` replaces our easy, medium and hard networks with any that follow `Expert`."""
        super().__init__()
        self.config = config
        own = (PyramidExpert(Refiner(*config.refiner), search) for search in config.searches)
        self.experts = nn.ModuleList(experts or own)
        self.mcenet = MCENet(config.mcenet)
        self.synthesis = Synthesis(*config.synthesis)

    def estimate(self, pair: Pair, t: Tensor) -> Estimate:
        return self.weigh(pair, [expert(pair, t) for expert in self.experts])

    def weigh(self, pair: Pair, motions: Sequence[Motion]) -> Estimate:
        attempts = [Attempt.of(pair, motion) for motion in motions]
        complexity = self.mcenet(pair, attempts, plain_classes(pair, attempts[-1])).softmax(1)
        return Estimate(motions, complexity, complexity)

    def render(
        self, first: Tensor, last: Tensor, t: Tensor, estimate: Estimate, rows: range
    ) -> Rendering:
        """Some rows of the inbetween of two keys, which may be larger than the estimate."""
        size, band = size_of(first), slice(rows.start, rows.stop)
        complexity = enlarged_rows(estimate.complexity, size, rows)
        same = estimate.weights is estimate.complexity
        weights, frames = complexity if same else enlarged_rows(estimate.weights, size, rows), []
        blend = gap = share = pace = first.new_zeros(())
        for small, weight in zip(estimate.motions, weights.split(1, 1), strict=True):
            motion = small.enlarged(size, rows)
            from_first, from_last = motion.align(first, last, sharp=True, top=rows.start)
            difference = from_first - from_last
            frames.append(from_last.addcmul(motion.share, difference))
            blend, gap = blend.addcmul(weight, frames[-1]), gap.addcmul(weight, difference)
            share = share.addcmul(weight, motion.share)
            pace = pace.addcmul(pool(weight, CELL), speed(motion.velocity[..., ::CELL, ::CELL]))

        first, last = first[..., band, :], last[..., band, :]
        when = (2 * t - 1).expand_as(pace)
        cues = torch.cat(
            [
                pool(complexity, CELL),
                4 * pool(share, CELL) - 2,
                pace.clamp(max=60).log1p() / 2,
                when,
            ],
            1,
        )
        picture = self.synthesis(
            blend, gap, share, torch.lerp(first, last, t), distance(first, last), cues
        )
        return Rendering(frames, blend, picture)
