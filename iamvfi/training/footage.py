"""Real triplets and textures from a folder. Videos are decoded once, into a cache on disk."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from ...timeline.clip import converted
from ...timeline.errors import InputError
from ...timeline.files import replacing
from .artwork import Sources
from .sample import Sample

VIDEOS = {".mp4", ".mov", ".mkv", ".webm", ".avi", ".m4v", ".mpg"}
PICTURES = {".png", ".jpg", ".jpeg", ".webp"}
SHORT_SIDE = 540
"""Larger videos are shrunk to this."""
FRAMES_PER_VIDEO = 1000
TEXTURES = 2000
TRIES = 200
GAPS, GAP_ODDS = (2, 3, 4, 6, 8, 12), (0.42, 0.08, 0.2, 0.1, 0.12, 0.08)


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
    return sorted(path for path in found if not path.name.startswith("."))


def shrunk(picture: np.ndarray) -> np.ndarray:
    scale = SHORT_SIDE / min(picture.shape[:2])
    if scale >= 1:
        return picture
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def decoded(video: Path) -> Iterator[np.ndarray]:
    # OpenCV's reader, so that training also runs where PyAV isn't installed.
    capture = cv2.VideoCapture(str(video))
    try:
        for _ in range(FRAMES_PER_VIDEO):
            found, frame = capture.read()
            if not found:
                return
            yield cv2.cvtColor(shrunk(frame), cv2.COLOR_BGR2RGB)
    finally:
        capture.release()


def cached(video: Path, cache: Path) -> Path:
    stat = video.stat()
    name = hashlib.sha256(f"{video.resolve()} {stat.st_size} {stat.st_mtime_ns}".encode())
    path = cache / f"{name.hexdigest()[:16]}.npy"
    if not path.exists():
        frames = list(decoded(video))
        if len(frames) < 3:
            raise InputError(f"{video} gave {len(frames)} frames, and training needs 3. Remove it.")
        with replacing(path) as scratch:
            np.save(scratch, np.stack(frames))
    return path


class Footage:
    """Every video and picture under a folder. It holds paths only, so workers get it cheaply."""

    def __init__(self, folder: Path, cache: Path) -> None:
        videos = files_in(folder, VIDEOS)
        if not videos:
            raise InputError(f"There are no videos in {folder}. Give a folder with some in it.")
        self.videos = [cached(video, cache) for video in videos]
        self.pictures = files_in(folder, PICTURES)[:TEXTURES]

    def clips(self) -> list[np.ndarray]:
        return [np.asarray(np.load(path, mmap_mode="r")) for path in self.videos]

    def sources(self) -> Sources:
        """Pictures with alpha are cut-outs. The others, and some video frames, are surfaces."""
        photographs = [frame for clip in self.clips() for frame in clip[:: len(clip) // 2 + 1]]
        cut_outs = []
        for path in self.pictures:
            picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            if picture is None:
                raise InputError(f"{path} is not a readable picture. Remove it.")
            picture = converted(shrunk(picture), np.uint8)
            if picture.shape[2:] == (4,) and picture[..., 3].min() < 255:
                cut_outs.append(cv2.cvtColor(picture, cv2.COLOR_BGRA2RGBA))
            else:  # Stills are sharper than video, so each counts thrice.
                photographs += [cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)] * 3
        return Sources(photographs, cut_outs)


def patch(clips: list[np.ndarray], rng: Generator, size: int) -> Sample:
    """A random patch of three frames, at a random scale, gap, direction and mirroring."""
    clip = clips[rng.integers(len(clips))]
    gap = min(int(rng.choice(GAPS, p=GAP_ODDS)), len(clip) - 1)
    step = gap // 2 if rng.random() < 0.5 else int(rng.integers(1, gap))
    start = rng.integers(len(clip) - gap)
    side = min(int(size * rng.choice([1, 1, 1.5, 2, 2, 3])), *clip.shape[1:3])
    y, x = (rng.integers(n - side + 1) for n in clip.shape[1:3])
    crops = (clip[start + i, y : y + side, x : x + side] for i in (0, step, gap))
    frames = np.stack([cv2.resize(c, (size, size), interpolation=cv2.INTER_AREA) for c in crops])
    t = step / gap
    if rng.random() < 0.5:
        frames, t = frames[::-1], 1 - t
    frames = frames[:, :, :: rng.choice([1, -1])]
    frames = np.rot90(frames, rng.choice([0, 0, 1, 2, 3]), (1, 2))
    return Sample(frames, t, np.zeros((size, size, 3), np.float32))


def teaches(sample: Sample, rng: Generator) -> bool:
    """Leave out patches that cross a cut or repeat a frame, and most of those that stand still."""
    first, middle, last = np.ascontiguousarray(sample.frames[:, ::4, ::4])
    before, after, across = (
        cv2.norm(a, b, cv2.NORM_L1) / a.size
        for a, b in ((first, middle), (middle, last), (first, last))
    )
    rates = sorted((before / sample.t, after / (1 - sample.t)))
    return rates[1] <= 3 * rates[0] + 2 and rng.random() < across / 8 + 0.02


def triplet(clips: list[np.ndarray], rng: Generator, size: int) -> Sample:
    for _ in range(TRIES):
        if teaches(sample := patch(clips, rng, size), rng):
            break
    order = rng.permutation(3) if rng.random() < 0.5 else np.arange(3)
    return sample._replace(frames=sample.frames[..., order])
