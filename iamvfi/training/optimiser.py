"""Muon for the hidden convolutions and Adam for the rest: short runs get much further with it."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, SQUARES, DECAY = 0.92, 0.99, 0.02


def orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value towards one with five Newton-Schulz steps."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Muon(torch.optim.Optimizer):
    """Both kinds of update have about the same size, so one learning rate serves."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    weight.add_(self._direction(weight, weight.grad), alpha=-group["lr"])

    def _direction(self, weight: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weight]
        if not state:
            state.update(mean=torch.zeros_like(weight), square=torch.zeros_like(weight), count=0)
        mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
        if weight.ndim == 4 and min(weight.shape[:2]) >= 8:
            matrix = gradient.lerp(mean, MOMENTUM).flatten(1)
            update = orthogonalised(matrix) * (0.2 * max(matrix.shape) ** 0.5)
            return update.reshape(weight.shape).add_(weight, alpha=DECAY)
        state["count"] += 1
        square = state["square"].lerp_(gradient.square(), 1 - SQUARES)
        return mean / ((square / (1 - SQUARES ** state["count"])).sqrt() + 1e-8)
