"""The golden vectors: outputs of the authors' code on stand-in weights."""

import json
from pathlib import Path

import numpy as np
import torch

from .standin import standin

FOLDER = Path(__file__).parent.parent / "golden"


def manifest(name):
    return json.loads((FOLDER / "manifests" / name).read_text())


def weights(entry):
    made = standin(manifest(entry["manifest"]), entry["gains"])
    return {key: torch.from_numpy(value) for key, value in made.items()}


class Golden:
    def __init__(self, name):
        self.about = json.loads((FOLDER / f"{name}.json").read_text())
        self.arrays = dict(np.load(FOLDER / f"{name}.npz"))

    def __getitem__(self, name):
        return self.arrays[name]

    def tensor(self, name):
        return torch.from_numpy(self[name])

    def pictures(self, name):
        return self.tensor(name).movedim(-1, -3) / 255

    def check(self, made, expected):
        """`expected` is an array, or the name of one."""
        made, truth = np.asarray(made), self[expected] if isinstance(expected, str) else expected
        assert made.shape == truth.shape
        if truth.dtype.kind == "i":
            assert np.array_equal(made, truth)
        else:
            assert np.abs(made - truth).max() / np.abs(truth).max() <= self.about["tolerance"]
