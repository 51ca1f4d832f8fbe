"""What the benchmarks share."""

import runpy

import cv2
import numpy as np


def edge_energy(picture):
    slopes = (cv2.Scharr(picture, cv2.CV_32F, *axes) for axes in ((1, 0), (0, 1)))
    return cv2.GaussianBlur(cv2.magnitude(*slopes), (0, 0), 6)


def scores(made, truth):
    """PSNR up to 60 dB, and DETAIL: the error in local edge energy, as a share of the truth's."""
    energy = edge_energy(truth)
    return min(cv2.PSNR(made, truth), 60), np.abs(edge_energy(made) - energy).mean() / energy.mean()


def peers(path):
    """From a Python file whose `rife(ensemble)` gives a function like `interpolate`."""
    if not path:
        return {}
    rife = runpy.run_path(path[0])["rife"]
    return {"RIFE": rife(False), "RIFE ensemble": rife(True)}
