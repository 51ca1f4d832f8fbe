"""Savings in time and memory that leave the results of diffusers' SVD models as they are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from diffusers.models.attention import FeedForward
from diffusers.models.resnet import AlphaBlender
from diffusers.models.upsampling import Upsample2D
from torch import Tensor, nn

PIECE = 2**24
"""The most input values that a feed-forward layer takes at once. It makes eight times as many."""


def one_token(attention: Any, queries: Tensor, encoder_hidden_states: Tensor, **_: Any) -> Tensor:
    """Attention to a single token always gives that token's value, whatever the query."""
    return attention.to_out[0](attention.to_v(encoder_hidden_states))


def piecewise(forward: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    if x.numel() <= PIECE:
        return forward(x)
    return torch.cat([forward(piece) for piece in x.chunk(-(-x.numel() // PIECE))])


def doubled(upsampler: Any, x: Tensor, output_size: Any = None) -> Tensor:
    """Nearest doubling and then a 3x3 convolution is four 2x2 ones, which is one transposed 4x4."""
    if output_size is not None and tuple(output_size) != (2 * x.shape[2], 2 * x.shape[3]):
        return Upsample2D.forward(upsampler, x, output_size)
    weight = upsampler.conv.weight
    taps = weight.new_tensor([[0, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0]])
    kernel = weight.transpose(0, 1).reshape(-1, 9) @ torch.kron(taps, taps)
    return F.conv_transpose2d(x, kernel.view(x.shape[1], -1, 4, 4), upsampler.conv.bias, 2, 1)


def blended(
    blender: Any, x_spatial: Tensor, x_temporal: Tensor, image_only_indicator: Tensor
) -> Tensor:
    """One pass over the features in place of three."""
    alpha = blender.get_alpha(image_only_indicator, x_spatial.ndim).to(x_spatial.dtype)
    alpha = 1 - alpha if blender.switch_spatial_to_temporal_mix else alpha
    return torch.lerp(x_temporal.to(x_spatial.dtype), x_spatial, alpha)


def economise(model: nn.Module) -> None:
    """For SVD's UNet or VAE. Its weights and their names stay as they are."""
    module: Any
    for module in model.modules():
        if isinstance(module, FeedForward):
            module.forward = partial(piecewise, module.forward)
        elif isinstance(module, Upsample2D):
            module.forward = partial(doubled, module)
        elif isinstance(module, AlphaBlender):
            module.forward = partial(blended, module)
        elif getattr(module, "attn2", None):
            module.attn2.forward = partial(one_token, module.attn2)
            module.norm2.forward = nn.Identity().forward
