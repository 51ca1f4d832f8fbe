"""Runs the model on keys of any size: pads, picks a working size, and renders in bands."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..timeline.alpha import flattened, premultiplied, straight
from ..timeline.engine import Inbetween
from ..timeline.errors import InputError
from ..timeline.limits import check_size
from . import checkpoint
from .evidence import CELL
from .experts import PyramidExpert
from .mcenet import Attempt, plain_classes
from .model import IAMVFI, Estimate
from .pair import Pair
from .refiner import Refiner
from .synthesis import REACH
from .warp import Size, pool, resize, size_of

MULTIPLE = 2 * CELL
BAND_PIXELS = 2_200_000


@dataclass(frozen=True)
class Preset:
    least: int
    most: int
    """Motion is found on a quarter of the keys' pixels, kept between these two counts."""
    experts: bool
    """All three experts, the map and synthesis; otherwise the medium expert alone."""

    def working_size(self, size: Size) -> Size:
        pixels = math.prod(size)
        scale = math.sqrt(min(max(pixels / 4, self.least), self.most, pixels) / pixels)
        height, width = (CELL * max(1, round(side * scale / CELL)) for side in size)
        return height, width


PRESETS = {
    "quality": Preset(least=640 * 360, most=1280 * 720, experts=True),
    "fast": Preset(least=320 * 180, most=960 * 540, experts=False),
}


def memory_needed(size: Size) -> int:
    """A generous estimate of the bytes that one inbetween takes to make."""
    pixels = math.prod(size)
    return 100 * pixels + 500 * min(pixels, BAND_PIXELS) + 2**27


def padded(picture: Tensor) -> Tensor:
    height, width = size_of(picture)
    picture = picture.float().contiguous()
    if height % MULTIPLE == width % MULTIPLE == 0:
        return picture
    return F.pad(picture, (0, -width % MULTIPLE, 0, -height % MULTIPLE), mode="replicate")


def shrunk(picture: Tensor, size: Size) -> Tensor:
    halves = size_of(picture) == (2 * size[0], 2 * size[1])
    return pool(picture, 2) if halves else resize(picture, size)


def in_bands(render: Callable[[range], Tensor], size: Size, pixels: int = BAND_PIXELS) -> Tensor:
    """Render overlapping bands of rows, so that memory is bounded and no seam can show."""
    height, width = size
    step = MULTIPLE * math.ceil(height / math.ceil(height * width / pixels) / MULTIPLE)
    try:
        bands = []
        for top in range(0, height, step):
            rows = range(max(top - REACH, 0), min(top + step + REACH, height))
            bands.append(render(rows)[..., top - rows.start :, :][..., :step, :])
        return torch.cat(bands, -2) if len(bands) > 1 else bands[0]
    except torch.OutOfMemoryError:
        if step <= MULTIPLE:
            raise
    del bands
    return in_bands(render, size, step * width // 2)


class Interpolator:
    """An `Engine`. It works on its model's device, in its model's precision."""

    def __init__(self, model: IAMVFI, preset: str = "quality") -> None:
        if preset not in PRESETS:
            raise InputError(f"There is no preset {preset!r}. Choose {' or '.join(PRESETS)}.")
        self.model, self.preset = model, PRESETS[preset]

    @property
    def identity(self) -> str:
        """Tells apart interpolators that would give different frames."""
        last = list(self.model.parameters())[-1].half().cpu().numpy()
        return f"{self.preset} {zlib.crc32(last.tobytes())}"

    @property
    def refiner(self) -> Refiner:
        """The hard expert's, which has seen the most motion."""
        return cast(PyramidExpert, self.model.experts[-1]).refiner

    def prepare(self, first: Tensor, last: Tensor) -> tuple[Tensor, Tensor, Pair]:
        """Both keys padded on the model's device, and the pair that motion is found on."""
        device = next(self.model.parameters()).device
        first, last = padded(first.to(device)), padded(last.to(device))
        size = self.preset.working_size(size_of(first))
        return first, last, Pair(flattened(shrunk(first, size)), flattened(shrunk(last, size)))

    def estimate(self, pair: Pair, t: Tensor) -> Estimate:
        if self.preset.experts:
            return self.model.estimate(pair, t)
        motion = self.model.experts[1](pair, t)
        return Estimate(
            [motion], torch.ones_like(motion.share), plain_classes(pair, Attempt.of(pair, motion))
        )

    def finish(
        self, first: Tensor, last: Tensor, t: Tensor, estimate: Estimate, size: Size
    ) -> Inbetween:
        """Render an estimate from prepared keys, and crop it to the keys' own `size`."""

        def render(rows: range) -> Tensor:
            if len(estimate.motions) > 1:
                return self.model.render(first, last, t, estimate, rows).picture
            motion = estimate.motions[0].enlarged(size_of(first), rows)
            return motion.render(first, last, sharp=True, top=rows.start)

        picture = in_bands(render, size_of(first))[..., : size[0], : size[1]]
        kept = zip(size_of(estimate.complexity), size, size_of(first), strict=True)
        height, width = (math.ceil(small * own / whole) for small, own, whole in kept)
        return Inbetween(picture.clamp(0, 1), estimate.complexity[..., :height, :width])

    @torch.no_grad()
    def __call__(self, first: Tensor, last: Tensor, times: Sequence[float]) -> Iterator[Inbetween]:
        size = size_of(first)
        first, last, pair = self.prepare(first, last)
        for time in times:
            t = first.new_full((1, 1, 1, 1), time)
            yield self.finish(first, last, t, self.estimate(pair, t), size)


def precision(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32


@cache
def shipped(device: torch.device) -> IAMVFI:
    """The weights that come with the pack."""
    with torch.inference_mode(False):
        return checkpoint.load().to(device, precision(device))


def interpolate(frame0: Tensor, frame1: Tensor, t: float = 0.5, preset: str = "quality") -> Tensor:
    """The picture at time `t` between two, which stand at 0 and 1.

    The frames are [N, 3, H, W] RGB, or [N, 4, H, W] with straight alpha, in 0..1 and of any size.
    The result has their shape, type and device.
    """
    engine = Interpolator(shipped(frame0.device), preset)
    if frame0.shape != frame1.shape or frame0.ndim != 4 or frame0.shape[1] not in (3, 4):
        raise InputError(
            "The frames must share one shape, [N, 3, H, W] or [N, 4, H, W], but they are "
            f"{list(frame0.shape)} and {list(frame1.shape)}."
        )
    check_size(*size_of(frame0))
    if not all(
        x.is_floating_point() and x.sum(dtype=torch.float32).isfinite() for x in (frame0, frame1)
    ):
        raise InputError("The frames must hold finite floating-point values in 0..1, with no NaNs.")
    if not 0 <= t <= 1:
        raise InputError(f"The time t must lie between 0 and 1, but it is {t}.")
    made = (frame1 if t == 1 else frame0).clone()
    for index, (first, last) in enumerate(zip(frame0[:, None], frame1[:, None], strict=True)):
        if 0 < t < 1 and not torch.equal(first, last):
            (inbetween,) = engine(premultiplied(first), premultiplied(last), [float(t)])
            made[index] = straight(inbetween.picture)[0]
    return made
