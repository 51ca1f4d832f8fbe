"""Algorithm 1: denoise forwards from the first key and backwards from the last, and fuse them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from diffusers import EulerDiscreteScheduler
from torch import Tensor

from ...timeline.errors import InputError
from .coding import AUGMENTATION, Anchors
from .controlnext import controlled
from .economy import work_in_pieces
from .models import Runtime

MAX_STEPS = 1000
UNET_MEMORY = 9000
"""Values in flight for each latent pixel of each frame. An estimate."""


@dataclass(frozen=True)
class Sampling:
    """The defaults are the paper's."""

    steps: int = 25
    control_weight: float = 1.0
    guidance: float = 3.0
    motion_bucket: int = 127
    fps: int = 7

    def __post_init__(self) -> None:
        ranges = {
            "steps": (1, MAX_STEPS),
            "control_weight": (0, 10),
            "guidance": (0, 30),
            "motion_bucket": (0, 1023),
            "fps": (1, 120),
        }
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(
                    f"The {name.replace('_', ' ')} must be from {low} to {high}, but it is "
                    f"{getattr(self, name)}."
                )

    @property
    def time_ids(self) -> Tensor:
        """SVD was trained on the frame rate less one."""
        return torch.tensor([[self.fps - 1, self.motion_bucket, AUGMENTATION]])


Watcher = Callable[[Tensor, Tensor], None]
"""Called after each step with the latents and the estimate of the clean ones."""


def schedule(steps: int) -> Any:
    scheduler = EulerDiscreteScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        prediction_type="v_prediction",
        sigma_max=700.0,
        sigma_min=0.002,
        timestep_spacing="leading",
        timestep_type="continuous",
        use_karras_sigmas=True,
        steps_offset=1,
    )
    scheduler.set_timesteps(steps)
    return scheduler


def predict(
    unet: Any,
    noisy: Tensor,
    timestep: Tensor,
    anchors: Anchors,
    time_ids: Tensor,
    control: Tensor | None,
    weight: float | Tensor,
) -> Tensor:
    """The v-prediction for scaled latents [batch, frames, 4, h, w], with one anchor a clip."""
    dtype = unet.conv_in.weight.dtype
    pictures = anchors.latents[:, None].to(noisy).expand_as(noisy)
    context = anchors.embeddings[:, None].to(noisy.device, dtype)
    with controlled(unet, control, weight):
        ids = time_ids.to(noisy.device).expand(len(noisy), -1)
        return unet(
            torch.cat([noisy, pictures], 2).to(dtype), timestep, context, ids
        ).sample.float()


@torch.no_grad()
def sample(
    runtime: Runtime,
    anchors: Anchors,
    conditions: Tensor | None,
    noise: Tensor,
    settings: Sampling,
    watch: Watcher = lambda latents, clean: None,
) -> Tensor:
    """Latents [frames, 4, h, w] between two anchors. `conditions` is [frames, 3, H, W] in 0..1."""
    unet, controlnext, device = runtime.models.unet, runtime.models.controlnext, runtime.device
    scheduler = schedule(settings.steps)

    def one_pass(x: Tensor, timestep: Tensor, anchor: Anchors, control: Tensor | None) -> Tensor:
        while True:
            try:
                return predict(
                    unet,
                    x[None],
                    timestep,
                    anchor,
                    settings.time_ids,
                    control,
                    settings.control_weight,
                )[0]
            except torch.OutOfMemoryError:
                if not work_in_pieces(unet):
                    raise

    def guided(x: Tensor, timestep: Tensor, key: int, control: Tensor | None) -> Tensor:
        anchor = Anchors(*(part[key, None] for part in anchors))
        v = one_pass(x, timestep, anchor, control)
        if settings.guidance == 1:
            return v
        blank = Anchors(*map(torch.zeros_like, anchor))
        return torch.lerp(one_pass(x, timestep, blank, None), v, settings.guidance)

    with runtime.stage("denoiser", runtime.dtype.itemsize * UNET_MEMORY * noise[:, 0].numel()):
        embedded = []
        if conditions is not None and controlnext is not None and settings.control_weight:
            embedded = [
                controlnext.embedding(part.to(device, runtime.dtype))
                for part in conditions.split(5)
            ]
        latents = noise.to(device) * math.hypot(float(scheduler.sigmas[0]), 1)
        backward_share = torch.linspace(0, 1, len(noise), device=device)[:, None, None, None]
        for timestep in scheduler.timesteps:
            x, now = scheduler.scale_model_input(latents, timestep), timestep.to(device)
            control = (
                torch.cat([controlnext(part, now) for part in embedded])
                if embedded and controlnext
                else None
            )
            forward = guided(x, now, 0, control)
            backward = guided(x.flip(0), now, 1, None if control is None else control.flip(0)).flip(
                0
            )
            step = scheduler.step(
                torch.lerp(forward, backward, backward_share),
                timestep,
                latents,
                generator=torch.Generator(),
            )
            latents = step.prev_sample
            watch(latents, step.pred_original_sample)
    if not latents.isfinite().all():
        raise InputError("Sampling gave NaNs. Lower the guidance, or check the model files.")
    return latents.cpu()
