"""The resumable loop that every phase of training runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ...timeline.files import replacing
from .footage import Footage
from .optimiser import Muon
from .stream import POOL, Stream

WARM_UP = 50
SAVE_EVERY = 60
"""Seconds."""


@dataclass(frozen=True)
class Phase:
    name: str
    steps: int
    rate: float
    real: float
    """The share of samples that come from the footage."""
    size: int = 128
    batch: int = 8

    def rate_at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARM_UP, 1 - step / self.steps)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@dataclass(frozen=True)
class Trainer:
    footage: Footage
    folder: Path
    """Holds one file of progress for each phase."""
    device: torch.device
    seed: int = 0

    def fit(self, phase: Phase, module: nn.Module, loss: Callable[[Stream, int], Tensor]) -> None:
        """Train `module` on `loss(stream, step)`, from wherever the phase was last saved."""
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimiser, path, done = Muon(module.parameters()), self.folder / f"{phase.name}.pt", 0
        if path.exists():
            saved = torch.load(path, self.device, weights_only=True)
            module.load_state_dict(saved["weights"])
            optimiser.load_state_dict(saved["optimiser"])
            done = saved["step"]
        if done >= phase.steps:
            return

        rng = np.random.default_rng([self.seed, done, *phase.name.encode()])
        pool = min(POOL, phase.steps * phase.batch)
        stream = Stream(self.footage, rng, phase.size, phase.real, pool)
        mixed = has_fast_bfloat16(self.device)
        saved_at, recent = time.monotonic(), []
        steps = tqdm(range(done, phase.steps), phase.name, phase.steps, initial=done, mininterval=2)
        for step in steps:
            optimiser.param_groups[0]["lr"] = phase.rate_at(step)
            with torch.autocast(self.device.type, torch.bfloat16, enabled=mixed):
                value = loss(stream, step)
            value.backward()
            if nn.utils.clip_grad_norm_(module.parameters(), 0.25).isfinite():
                optimiser.step()
            optimiser.zero_grad()
            recent.append(value.item())
            if time.monotonic() - saved_at > SAVE_EVERY or step + 1 == phase.steps:
                state = {"weights": module.state_dict(), "optimiser": optimiser.state_dict()}
                with replacing(path) as scratch:
                    torch.save({**state, "step": step + 1}, scratch)
                steps.set_postfix(loss=f"{np.mean(recent):.4f}")
                saved_at, recent = time.monotonic(), []
