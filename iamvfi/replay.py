"""CUDA graphs. A refiner step is hundreds of small kernels, which one launch can replay."""

import os
from collections.abc import Callable, Hashable, Sequence
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

SWITCH = "INBETWEEN_CUDA_GRAPHS"
KEPT = 16
"""Recordings of each module. Every size of picture has its own."""
Function = Callable[..., Sequence[Tensor]]


class Recording:
    def __init__(self, function: Function, inputs: Sequence[Tensor]) -> None:
        self.inputs, self.graph = [x.clone() for x in inputs], torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, capture_error_mode="thread_local"):
            self.outputs = function(*self.inputs)

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        for slot, x in zip(self.inputs, inputs, strict=True):
            slot.copy_(x)
        self.graph.replay()
        return [x.clone() for x in self.outputs]


RECORDINGS: WeakKeyDictionary[nn.Module, dict[Hashable, Recording | None]] = WeakKeyDictionary()


def replayed(module: nn.Module, function: Function, *inputs: Tensor) -> Sequence[Tensor]:
    """`function(*inputs)`, which uses `module`'s weights and never waits for the device.

    It is recorded the second time that it meets a size, when the first has warmed it up.
    """
    if not inputs[0].is_cuda or torch.is_grad_enabled() or os.environ.get(SWITCH) != "1":
        return function(*inputs)
    # The host moves weights between runs, and a recording holds their addresses.
    places = tuple(x.data_ptr() for x in (*module.parameters(), *module.buffers()))
    modes = torch.is_inference_mode_enabled(), torch.is_autocast_enabled()
    key, kept = (places, modes, *(x.shape for x in inputs)), RECORDINGS.setdefault(module, {})
    with torch.cuda.device(inputs[0].device):
        recording = kept[key] = (
            (kept.pop(key) or Recording(function, inputs)) if key in kept else None
        )
        for old in list(kept)[:-KEPT]:
            del kept[old]
        return (recording or function)(*inputs)
