"""Seconds for IAM-VFI beside a peer, and for matching, conditions and the draft, in one run.

    python benchmarks/speed.py KEY KEY [PEER.py]

It runs on the GPU if there is one.
"""

import sys
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from measures import peers

from inbetween.cli.common import device_named
from inbetween.fcvg.conditions import conditions, model_positions
from inbetween.fcvg.direction import Direction
from inbetween.fcvg.draft.engine import draft
from inbetween.fcvg.lines.builtin import BuiltInMatcher
from inbetween.fcvg.lines.matches import match_keys
from inbetween.iamvfi.interpolator import PRESETS, Interpolator, interpolate, shipped
from inbetween.timeline.chart import make_chart
from inbetween.timeline.clip import to_tensor
from inbetween.timeline.media.pictures import read_picture


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def keys_at(size):
    return [cv2.resize(read_picture(Path(path))[..., :3], size) for path in sys.argv[1:3]]


device = device_named(None)
methods = {name: partial(interpolate, preset=name) for name in PRESETS} | peers(sys.argv[3:])
print(f"Median seconds a frame on {device}, with {torch.get_num_threads()} threads")
for size, rounds in (((1280, 720), 7), ((1920, 1080), 3), ((3840, 2160), 1)):
    pair = [to_tensor(key).to(device) for key in keys_at(size)]
    # The methods take turns, so that all meet the same conditions. The first round warms up.
    times = [[timed(run, *pair, 0.5)[0] for run in methods.values()] for _ in range(1 + rounds)]
    print(
        size,
        {
            name: round(float(x), 3)
            for name, x in zip(methods, np.median(times[1:], 0), strict=True)
        },
    )

keys, size, engine = keys_at((1024, 576)), (576, 1024), Interpolator(shipped(device))
matching, matches = timed(lambda: match_keys(keys, BuiltInMatcher(engine)))
direction = Direction(make_chart(2), matches)
drawing, _ = timed(
    lambda: list(conditions(direction, model_positions(direction.chart), size, size))
)
drafting, _ = timed(lambda: list(draft(keys, direction, engine)))
print(
    f"1024x576: matching {matching:.2f} s, 25 conditions {drawing:.2f} s, 25-frame draft "
    f"{drafting:.2f} s"
)
