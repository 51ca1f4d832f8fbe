"""IAM-VFI: three flow experts, blended by a motion complexity map."""

from .interpolator import Interpolator, interpolate

__all__ = ["Interpolator", "interpolate"]
