"""Batches with the frozen experts' motions. Those are costly, so each batch is used again."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor

from ..complexity import CLASSES
from ..motion import Motion
from .phase import Phase
from .sample import Batch
from .stream import Stream

AT_ONCE, USES = 3, 5
MEMORY = 150_000_000
"""Pixels of samples that are kept, in about 3 GB. Networks learn a smaller stock by heart."""


class Kept(NamedTuple):
    frames: Tensor
    """[3, N, 3, H, W], in 8 bits."""
    t: Tensor
    motions: Tensor
    """[experts, N, 5, h, w], in half precision."""

    def turned(self, rng: Generator) -> tuple[Batch, list[Motion]]:
        """Mirrored, transposed or played backwards, at random."""
        frames, t, motions = self.frames / 255, self.t, self.motions.float()
        if rng.random() < 0.5:
            frames, t, motions = frames.flip(0), 1 - t, motions[:, :, [2, 3, 0, 1, 4]]
            motions[:, :, 4] = 1 - motions[:, :, 4]
        for axis in (axis for axis in (0, 1) if rng.random() < 0.5):
            frames, motions = frames.flip(-1 - axis), motions.flip(-1 - axis)
            motions[:, :, [axis, axis + 2]] *= -1
        if rng.random() < 0.5:
            frames, motions = frames.mT.contiguous(), motions[:, :, [1, 0, 3, 2, 4]].mT.contiguous()
        (first, middle, last), unknown = frames, t.new_zeros(())
        batch = Batch(first, middle, last, t, unknown, unknown)
        return batch, [Motion(*motion.split(2, 1)) for motion in motions]


class Consulted:
    def __init__(
        self,
        consult: Callable[[Batch, Generator], list[Motion]],
        phase: Phase,
        device: torch.device,
    ) -> None:
        self.consult, self.device, self.room = (
            consult,
            device,
            MEMORY // (phase.batch * phase.size**2),
        )
        self.stock: deque[Kept] = deque(maxlen=self.room)

    @torch.no_grad()
    def refill(self, stream: Stream) -> None:
        """Hard samples, on which the experts differ most, get an extra share."""
        size = stream.phase.batch
        samples = stream.draw((AT_ONCE - 1) * size) + stream.draw(size, CLASSES.index("hard"))
        batch = Batch.of(samples, self.device)
        frames = (torch.stack(batch[:3]) * 255).round().byte()
        motions = torch.stack(
            [torch.cat(each, 1) for each in self.consult(batch, stream.rng)]
        ).half()
        for part in (slice(start, None, AT_ONCE) for start in range(AT_ONCE)):
            self.stock.append(Kept(frames[:, part], batch.t[part], motions[:, part]))

    def draw(self, stream: Stream, step: int) -> tuple[Batch, list[Motion]]:
        if step % (AT_ONCE * USES) == 0:
            self.refill(stream)
        while len(self.stock) < min(self.room / 2, stream.phase.steps / 2 / USES):
            self.refill(stream)
        return self.stock[stream.rng.integers(len(self.stock))].turned(stream.rng)
