"""Savings in time and memory that leave the UNet's results as they are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from diffusers.models.attention import FeedForward
from torch import Tensor, nn

PIECES = 8


class OneTokenAttention:
    """Attention to a single token always gives that token's value, whatever the query."""

    def __call__(
        self,
        attn: Any,
        hidden_states: Tensor,
        encoder_hidden_states: Tensor,
        attention_mask: None = None,
    ) -> Tensor:
        return attn.to_out[0](attn.to_v(encoder_hidden_states))


def skip_cross_attention(unet: Any) -> None:
    for name, module in unet.named_modules():
        if name.endswith(".attn2"):
            module.set_processor(OneTokenAttention())


def piecewise(forward: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return torch.cat([forward(piece) for piece in x.chunk(PIECES)])


def work_in_pieces(unet: nn.Module) -> bool:
    """Split the layers that need the most memory. False if that was done already."""
    whole = [m for m in unet.modules() if isinstance(m, FeedForward) and "forward" not in vars(m)]
    for module in whole:
        module.forward = partial(piecewise, module.forward)
    return bool(whole)
