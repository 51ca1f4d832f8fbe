"""The paper's two stages (section 4.1), after a phase that all three experts share."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from ...timeline.errors import InputError
from .. import checkpoint
from ..complexity import CLASSES
from ..evidence import CELL
from ..experts import Motion, PyramidExpert, Search
from ..model import IAMVFI, Config
from ..pair import Pair
from ..warp import resize
from .footage import Footage
from .loop import Phase, Trainer
from .losses import expert_loss, fusion_loss
from .sample import Batch
from .stream import Stream

SHARED = Phase("shared", steps=21000, rate=3e-3, real=0.5)
SPECIALISED = (
    Phase("easy", steps=2000, rate=5e-4, real=0.65),
    Phase("medium", steps=2500, rate=5e-4, real=0.65),
    Phase("hard", steps=2500, rate=5e-4, real=0.6),
)
FUSION = Phase("fusion", steps=6500, rate=2e-3, real=0.8, size=160, batch=4)


def train_expert(
    trainer: Trainer, phase: Phase, experts: Sequence[PyramidExpert], kind: int | None
) -> None:
    """Fit the one refiner that `experts` have in common, taking turns with their searches."""

    def loss(stream: Stream, step: int) -> Tensor:
        batch = Batch.of(stream.draw(phase.batch, kind), trainer.device)
        return expert_loss(experts[step % len(experts)], batch, 0.2 if kind is None else 0.1)

    trainer.fit(phase, experts[0].refiner, loss)


def train_fusion(trainer: Trainer, phase: Phase, model: IAMVFI) -> None:
    """The experts are frozen and cost more than the rest, so each of their results is reused."""
    recent: deque[tuple[Batch, list[Motion]]] = deque(maxlen=200)

    @torch.no_grad()
    def consult_experts(stream: Stream) -> None:
        side = CELL * round(phase.size * stream.rng.choice([0.5, 0.5, 0.7, 1]) / CELL)
        batch = Batch.of(
            stream.draw(2 * phase.batch) + stream.draw(phase.batch, CLASSES.index("hard")),
            trainer.device,
        )
        pair = Pair(resize(batch.first, (side, side)), resize(batch.last, (side, side)))
        motions = [expert(pair, batch.t) for expert in model.experts]
        for part in (slice(start, None, 3) for start in range(3)):
            shares = [Motion(*(x[part] for x in motion)) for motion in motions]
            recent.append((Batch(*(x[part] for x in batch)), shares))

    def loss(stream: Stream, step: int) -> Tensor:
        if step % 6 == 0 or len(recent) < 30:
            consult_experts(stream)
        return fusion_loss(model, *recent[stream.rng.integers(len(recent))])

    model.to(trainer.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    trainer.fit(phase, nn.ModuleList([model.mcenet, model.synthesis]), loss)


def progress_folder(output: Path) -> Path:
    return output.with_name(f"{output.name}.training")


def train(
    folder: Path,
    output: Path,
    device: torch.device,
    *,
    length: float = 1,
    start: IAMVFI | None = None,
    seed: int = 0,
) -> None:
    """Train on the videos and pictures under `folder`, for `length` times the recipe's steps.

    Progress is kept beside `output`, and the same call takes it up again. `start` is a model to
    fine-tune, which skips the shared phase.
    """
    if not 0 < length <= 1000:
        raise InputError(f"The length must be above 0 and at most 1000, but it is {length}.")

    def scaled(phase: Phase) -> Phase:
        return replace(phase, steps=max(1, round(phase.steps * length)))

    work = progress_folder(output)
    trainer = Trainer(Footage(folder, work / "cache"), work, device, seed)
    torch.manual_seed(seed)
    model = start.train().requires_grad_() if start else IAMVFI(Config())
    experts = [expert for expert in model.experts if isinstance(expert, PyramidExpert)]

    if start is None:
        refiner = experts[0].refiner
        searches = (Search(wide=True), Search(stop=1, repeats=2, wide=True))
        train_expert(trainer, scaled(SHARED), [PyramidExpert(refiner, s) for s in searches], None)
        for expert in experts[1:]:
            expert.refiner.load_state_dict(refiner.state_dict())
    general = [weight.detach().clone() for weight in experts[-1].parameters()]
    for kind, (phase, expert) in enumerate(zip(SPECIALISED, experts, strict=True)):
        train_expert(trainer, scaled(phase), [expert], kind)
    # Small fast things have a low TI, so the hard expert forgets them. It goes halfway back.
    for weight, before in zip(experts[-1].parameters(), general, strict=True):
        weight.data.lerp_(before.to(weight), 0.5)
    train_fusion(trainer, scaled(FUSION), model)
    checkpoint.save(model, output)
