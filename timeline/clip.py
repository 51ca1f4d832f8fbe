"""Frames that can be read in order, wherever they come from."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import torch
from torch import Tensor

from .alpha import BACKDROP, flattened, premultiplied, straight
from .errors import InputError
from .limits import check_count, check_size

Frame = np.ndarray
"""[H, W, 3 or 4]: RGB, or RGBA with straight alpha, as uint8, uint16 or float32 in 0..1."""
DEFAULT_RATE = Fraction(24)


@dataclass(frozen=True)
class Signal:
    """How a clip's numbers stand for a picture, in FFmpeg's codes. The defaults suit sRGB."""

    matrix: int = 1
    range: int = 1
    primaries: int = 1
    transfer: int = 1
    pixel_aspect: Fraction = Fraction(1)
    profile: bytes = b""
    """The ICC profile of still pictures, which goes on into PNGs."""


@dataclass(frozen=True)
class Sound:
    source: Path | BinaryIO
    start: Fraction
    """The time in the source, in seconds, at which the clip's first frame shows."""


@dataclass(frozen=True)
class Clip:
    times: Sequence[int | Fraction]
    """When each frame starts, counted in frames of `rate`. At a constant rate this is a range."""
    read: Callable[[int], Generator[Frame, None, None]]
    """The frames from an index on. All have one shape and type."""
    rate: Fraction = DEFAULT_RATE
    signal: Signal = Signal()
    sound: Sound | None = None
    files: Sequence[Path] = ()
    tail: Fraction = Fraction(1)
    """How many frames the last is shown for."""

    @classmethod
    def of(cls, frames: Sequence[Frame], rate: Fraction = DEFAULT_RATE) -> "Clip":
        check_count(len(frames), "The input")
        for index, frame in enumerate(frames):
            check_size(*frame.shape[:2])
            if frame.dtype.kind == "f" and not np.isfinite(frame.sum()):
                raise InputError(
                    f"Frame {index + 1} holds NaN or infinite values. Mend the step that made it."
                )
        return cls(
            range(len(frames)), lambda start: (frames[i] for i in range(start, len(frames))), rate
        )

    def __len__(self) -> int:
        return len(self.times)


def full_scale(dtype: np.dtype) -> int:
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def converted(frame: Frame, dtype: type | np.dtype) -> Frame:
    """The same picture at another depth."""
    dtype = np.dtype(dtype)
    if frame.dtype == dtype:
        return frame
    if dtype.kind == "f":
        return np.divide(frame, full_scale(frame.dtype), dtype=dtype)
    depth = cv2.CV_8U if dtype == np.uint8 else cv2.CV_16U
    scale = full_scale(dtype) / full_scale(frame.dtype)
    return cv2.addWeighted(frame, scale, frame, 0, 0, dtype=depth).reshape(frame.shape)


def with_opaque_alpha(frame: Frame) -> Frame:
    return frame if frame.shape[2] == 4 else cv2.cvtColor(frame, cv2.COLOR_RGB2RGBA)


def to_tensor(frame: Frame, device: torch.device | None = None) -> Tensor:
    """What an engine takes: [1, C, H, W], premultiplied. It is unpacked on the device."""
    pixels = np.require(frame, np.uint8 if frame.dtype == np.uint8 else np.float32, ["C", "W"])
    planes = torch.empty(1, frame.shape[2], *frame.shape[:2], device=device)
    planes.copy_(torch.from_numpy(pixels).to(device).permute(2, 0, 1))
    return premultiplied(planes.div_(full_scale(frame.dtype)))


def to_pixels(picture: Tensor, dtype: type | np.dtype) -> Tensor:
    """A frame's values, still on the device. Not every device has 16 bits, so those are floats."""
    planes, scale = straight(picture.float().clamp(0, 1))[0], full_scale(np.dtype(dtype))
    if scale > 1:
        planes = planes.mul_(scale).round_()
    return torch.stack(list(planes.byte() if scale == 255 else planes), 2)


def to_frame(picture: Tensor, dtype: type | np.dtype) -> Frame:
    return to_pixels(picture, dtype).cpu().numpy().astype(dtype, copy=False)


def opaque(
    frame: Frame, backdrop: tuple[float, float, float] = BACKDROP, dtype: type | np.dtype = np.uint8
) -> Frame:
    """RGB, with any transparency shown over a flat colour."""
    if frame.shape[2] == 4:
        return to_frame(flattened(to_tensor(frame), backdrop), dtype)
    return converted(frame, dtype)
