"""Pictures into what SVD is conditioned on, and latents back into pictures."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .models import Runtime

CLIP_SIDE = 224
CLIP_MEAN, CLIP_DEVIATION = (
    (0.48145466, 0.4578275, 0.40821073),
    (0.26862954, 0.26130258, 0.27577711),
)
AUGMENTATION = 0.02
LATENT_SCALE = 0.18215
VAE_MEMORY = 2200
"""Values in flight for each pixel of a frame. An estimate."""


class Anchors(NamedTuple):
    """What the UNet is told about each of some pictures."""

    embeddings: Tensor
    """[n, 1024]"""
    latents: Tensor
    """[n, 4, h, w], not scaled."""


def clip_input(picture: Tensor) -> Tensor:
    """[3, H, W] in 0..1, blurred and squashed as in SVD's training."""
    kernels = []
    for side in reversed(picture.shape[1:]):
        sigma = max((side / CLIP_SIDE - 1) / 2, 0.001)
        kernels.append(cv2.getGaussianKernel(int(max(4 * sigma, 3)) | 1, sigma))
    soft = np.stack(
        [cv2.sepFilter2D(plane, -1, kernels[0], kernels[1]) for plane in picture.cpu().numpy()]
    )
    small = F.interpolate(
        torch.from_numpy(soft)[None], (CLIP_SIDE, CLIP_SIDE), mode="bicubic", align_corners=True
    )[0]
    return (small - torch.tensor(CLIP_MEAN)[:, None, None]) / torch.tensor(CLIP_DEVIATION)[
        :, None, None
    ]


@torch.no_grad()
def embed(runtime: Runtime, pictures: Tensor) -> Tensor:
    with runtime.stage("clip", 2**28):
        inputs = (
            clip_input(picture)[None].to(runtime.device, runtime.dtype) for picture in pictures
        )
        return torch.cat([runtime.models.clip(x).image_embeds.float().cpu() for x in inputs])


@torch.no_grad()
def encode(runtime: Runtime, pictures: Tensor, noise: Tensor | float = 0.0) -> Tensor:
    """Latents of [n, 3, H, W] in 0..1. This encoder overflows in half precision."""
    with runtime.stage("vae", 4 * VAE_MEMORY * pictures[0, 0].numel(), torch.float32):
        inputs = (2 * pictures - 1 + AUGMENTATION * noise).split(1)
        return torch.cat(
            [
                runtime.models.vae.encode(x.to(runtime.device)).latent_dist.mode().cpu()
                for x in inputs
            ]
        )


@torch.no_grad()
def decode(
    runtime: Runtime,
    latents: Tensor,
    chunk: int = 2,
    overlap: int = 0,
    tick: Callable[[], None] = lambda: None,
) -> Tensor:
    """Frames [n, 3, H, W] in 0..1. The defaults are the authors'; overlapping chunks cross-fade."""
    count, _, height, width = latents.shape
    frames, weights = torch.zeros(count, 3, 8 * height, 8 * width), torch.zeros(count, 1, 1, 1)
    with runtime.stage("vae", runtime.dtype.itemsize * VAE_MEMORY * chunk * frames[0, 0].numel()):
        for start in range(0, max(1, count - overlap), chunk - overlap):
            tick()
            part = latents[start : start + chunk].to(runtime.device, runtime.dtype) / LATENT_SCALE
            place = torch.arange(len(part))[:, None, None, None]
            weight = torch.minimum(place + 1, len(part) - place).clamp(max=overlap + 1)
            frames[start : start + chunk] += (
                weight * runtime.models.vae.decode(part, len(part)).sample.float().cpu()
            )
            weights[start : start + chunk] += weight
    return (frames / weights / 2 + 0.5).clamp_(0, 1)
