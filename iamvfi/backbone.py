"""What the interpolator and the trainer ask of an IAM-VFI, whichever networks it is made of."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn

from .motion import Motion
from .pace import Lead
from .pair import Pair


class Estimate(NamedTuple):
    """Everything about an inbetween that is worked out at the pair's size."""

    motions: Sequence[Motion]
    weights: Tensor
    """[N, len(motions), h, w]: each motion's part of the blend. For the experts it is the map."""
    complexity: Tensor
    """[N, 3, h, w]: the motion complexity map. Easy, medium and hard sum to one."""

    def led(self, lead: Lead | None, amount: Tensor | float = 1) -> "Estimate":
        if lead is None:
            return self
        return self._replace(motions=[lead.applied(motion, amount) for motion in self.motions])


class Rendering(NamedTuple):
    frames: Sequence[Tensor]
    """Each expert's."""
    blend: Tensor
    """Eq. 9."""
    picture: Tensor


class Backbone(nn.Module, ABC):
    config: Any
    """A dataclass from which the same networks can be built again."""
    experts: nn.ModuleList
    """Easy, medium and hard. Each is an `Expert`."""
    reach: int | None = None
    """How far a rendered pixel looks. None means that the picture can only be made whole, with
    motion found at its own size."""

    def motions(self, pair: Pair, t: Tensor) -> list[Motion]:
        return [expert(pair, t) for expert in self.experts]

    def glance(self, pair: Pair, t: Tensor) -> Motion:
        """One expert's motion, for when speed comes first."""
        return self.experts[1](pair, t)

    def estimate(self, pair: Pair, t: Tensor) -> Estimate:
        return self.weigh(pair, t, self.motions(pair, t))

    def lead(self, pair: Pair, motion: Motion) -> Lead | None:
        """How far things stand off a straight and even path, if the model can tell."""
        return None

    @abstractmethod
    def weigh(self, pair: Pair, t: Tensor, motions: Sequence[Motion]) -> Estimate: ...

    @abstractmethod
    def render(
        self, first: Tensor, last: Tensor, t: Tensor, estimate: Estimate, rows: range
    ) -> Rendering:
        """Some rows of the inbetween of two keys, which may be larger than the estimate."""
