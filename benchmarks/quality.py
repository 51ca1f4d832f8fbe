"""IAM-VFI and its parts on real frames, and what its map calls still and fast regions.

    python benchmarks/quality.py FOLDER [PEER.py]

FOLDER holds clips and a triplets.json, which maps each clip's name to {gap: [[0, 1, 2], ...]}.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from measures import peers, scores

from inbetween.iamvfi.complexity import CLASSES
from inbetween.iamvfi.interpolator import Interpolator, interpolate, shipped
from inbetween.iamvfi.warp import resize
from inbetween.timeline.clip import to_frame, to_tensor

torch.set_grad_enabled(False)
folder, others = Path(sys.argv[1]), peers(sys.argv[2:])
engine, half = Interpolator(shipped(torch.device("cpu"))), torch.full((1, 1, 1, 1), 0.5)
found, counts = defaultdict(lambda: defaultdict(list)), defaultdict(lambda: np.zeros(3))


def judge(name, gap, before, truth, after):
    height, width = truth.shape[:2]
    keys = to_tensor(before), to_tensor(after)
    first, last, pair = engine.prepare(*keys)
    estimate = engine.estimate(pair, half)
    parts = engine.model.render(first, last, half, estimate, range(first.shape[2]))
    made = dict(zip(CLASSES, parts.frames, strict=True)) | {
        "blend": parts.blend,
        "quality": parts.picture,
    }
    made["fast"] = interpolate(*keys, preset="fast")
    for method, picture in (
        made | {label: run(*keys, 0.5) for label, run in others.items()}
    ).items():
        found[gap, method][name].append(
            scores(to_frame(picture[..., :height, :width], np.uint8), truth)
        )

    # Still and fast are judged without the model: by the frames' difference, and by OpenCV's flow.
    classes = resize(estimate.complexity, first.shape[2:])[0, :, :height, :width].argmax(0).numpy()
    change = cv2.blur(
        np.maximum(cv2.absdiff(before, truth), cv2.absdiff(after, truth)).max(2), (9, 9)
    )
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (truth, after))
    speed = 2 * np.linalg.norm(cv2.DISOpticalFlow.create(2).calc(*greys, None), axis=2)
    for region, where in (("still", change < 3), ("fast", (change > 10) & (speed > width / 60))):
        counts[region] += np.bincount(classes[where], minlength=3)


for name, gaps in json.loads((folder / "triplets.json").read_text()).items():
    with av.open(str(folder / name)) as file:
        frames = list(file.decode(video=0))
    for gap, triplets in gaps.items():
        for triplet in triplets:
            judge(name, gap, *(frames[index].to_ndarray(format="rgb24") for index in triplet))
for (gap, method), clips in found.items():
    psnr, detail = np.mean([np.mean(clip, 0) for clip in clips.values()], 0)
    print(f"gap {gap} {method:14} PSNR {psnr:.2f}  DETAIL {detail:.3f}")
for region, count in counts.items():
    print(
        region,
        *(f"{name} {share:.0%}" for name, share in zip(CLASSES, count / count.sum(), strict=True)),
    )
