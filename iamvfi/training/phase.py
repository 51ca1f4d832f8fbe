"""One stretch of training: its length, its learning rate and its samples."""

from dataclasses import dataclass, replace

WARM_UP = 50


@dataclass(frozen=True)
class Phase:
    name: str
    steps: int
    rate: float
    real: float
    """The share of samples that come from the footage."""
    size: int = 128
    batch: int = 8
    last_rate: float = 0
    halfway: bool = False
    """Whether every inbetween is the middle of its gap."""
    uneven: bool = False
    """Whether things in generated scenes speed up, slow down and swing."""
    uses: int = 3
    """Samples are slow to make, so each is drawn this often on average."""

    def named(self, name: str) -> "Phase":
        return replace(self, name=name)

    def rate_at(self, step: int) -> float:
        falling = self.rate + (self.last_rate - self.rate) * step / self.steps
        return min(self.rate * (step + 1) / WARM_UP, falling)
