"""Generated scenes, whose motion is known exactly: figures that move and bend over a backdrop."""

import cv2
import numpy as np
from numpy.random import Generator

from .artwork import SIDE, STYLES, Artwork, over
from .sample import Sample


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def turning(angle: float, zoom: float) -> np.ndarray:
    return zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def streaked(picture: np.ndarray, travel: np.ndarray) -> np.ndarray:
    """Motion blur along `travel`, in pixels."""
    reach = int(min(np.abs(travel).max() / 2, 4))
    if reach == 0:
        return picture
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    dx, dy = (travel / np.abs(travel).max() * reach).round().astype(int).tolist()
    cv2.line(kernel, (reach - dx, reach - dy), (reach + dx, reach + dy), 1)
    return cv2.filter2D(picture, -1, kernel / kernel.sum())


class Stage:
    """Three frames that are built up layer by layer, from the back."""

    def __init__(self, rng: Generator, size: int, t: float) -> None:
        self.rng, self.size, self.offsets = rng, size, (-t, 0.0, 1 - t)
        self.grid = np.ascontiguousarray(
            np.indices((size, size), np.float32)[::-1].transpose(1, 2, 0)
        )
        self.frames: list[np.ndarray] = []
        self.velocity = np.zeros((size, size, 2), np.float32)
        self.figures = np.zeros((size, size), bool)
        self.shutter = rng.uniform(0.1, 0.5) * (rng.random() < 0.3)

    def add(
        self, art: np.ndarray, zoom: float, centre: np.ndarray, shift: np.ndarray, strain: float
    ) -> None:
        """Lay `art` over the rest. It moves by `shift`, and turns and bends by about `strain`."""
        rng, backdrop = self.rng, not self.frames
        # Art that is shrunk and then enlarged is out of focus, and can take a longer streak.
        defocus = rng.uniform(1.5, 5) if rng.random() < 0.15 and zoom > 0.15 else 1.0
        if zoom < 0.7 * defocus:
            side = max(4, round(SIDE * zoom / defocus))
            art, zoom = cv2.resize(art, (side, side), interpolation=cv2.INTER_AREA), defocus
        angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
        to_art = turning(angle, 1 / zoom)
        art = streaked(art, to_art @ shift * self.shutter)
        to_art = np.c_[to_art, len(art) / 2 + rng.random(2) - to_art @ centre]

        spin, growth = rng.normal(0, strain, 2) * (1, 0.5)
        linear = np.array([[growth, -spin], [spin, growth]]) + rng.normal(0, strain / 3, (2, 2))
        affine = np.c_[linear, shift - linear @ centre]
        velocity = cv2.transform(self.grid, affine)
        bend = None
        if strain and rng.random() < 0.5:
            knots = 4 if backdrop else int(rng.choice([4, 8, 14]))
            bend = self._ripple(knots, strain * self.size / knots / 1.5)
            velocity += bend

        # Living things and drawings change shape from key to key, and never match exactly.
        wobble = (
            min(0.12 * np.linalg.norm(shift), 4)
            * rng.random()
            * (not backdrop and rng.random() < 0.6)
        )
        light = rng.normal(0, strain) * (not backdrop and rng.random() < 0.25)
        border = cv2.BORDER_REFLECT if backdrop else cv2.BORDER_CONSTANT
        for index, offset in enumerate(self.offsets):
            origins = self._origins(affine, bend, offset)
            if offset and wobble:
                origins = origins + self._ripple(10, 2 * abs(offset) * wobble)
            where = cv2.transform(origins, to_art)
            layer = cv2.remap(art, where, None, cv2.INTER_CUBIC, borderMode=border)  # type: ignore[call-overload]
            if offset and light:
                layer = cv2.multiply(layer, (1 + light * offset,) * 3 + (1,))  # type: ignore[call-overload]
            if backdrop:
                self.frames.append(layer)
            else:
                self.frames[index] = over(layer, self.frames[index])
            if offset == 0:
                solid = layer[..., 3] > 127
                cv2.copyTo(velocity, solid.view(np.uint8), self.velocity)
                self.figures |= solid & (not backdrop)

    def _ripple(self, knots: int, amplitude: float) -> np.ndarray:
        coarse = self.rng.normal(0, amplitude, (knots, knots, 2)).astype(np.float32)
        return cv2.resize(coarse, (self.size, self.size), interpolation=cv2.INTER_CUBIC)

    def _origins(self, affine: np.ndarray, bend: np.ndarray | None, offset: float) -> np.ndarray:
        """Where the points that a frame shows stand in the inbetween."""
        if offset == 0:
            return self.grid
        back = cv2.invertAffineTransform(np.eye(2, 3) + offset * affine)
        origins = cv2.transform(self.grid, back)
        if bend is None:
            return origins
        for _ in range(3):
            bent = cv2.remap(bend, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
            origins = cv2.transform(self.grid - np.float32(offset) * bent, back)
        return origins


def filmed(rng: Generator, frames: list[np.ndarray], t: float) -> np.ndarray:
    """Add a camera's faults. Noise and compression spare the inbetween, which is the target."""
    softness = rng.uniform(0.4, 1.5) * (rng.random() < 0.3)
    contrast = rng.uniform(0.25, 1) if rng.random() < 0.3 else 1.0
    lift = (1 - contrast) * rng.uniform(0, 255)
    fade = rng.normal(0, 0.04) * (rng.random() < 0.3)
    noise = rng.uniform(0, 4) * (rng.random() < 0.4)
    quality = int(rng.integers(40, 95)) * (rng.random() < 0.15)
    made = []
    for frame, offset in zip(frames, (-t, 0, 1 - t), strict=True):
        frame = cv2.cvtColor(frame, cv2.COLOR_RGBA2RGB)
        frame = cv2.GaussianBlur(frame, (0, 0), softness) if softness else frame
        frame = cv2.convertScaleAbs(frame, alpha=contrast * (1 + fade * offset), beta=lift)
        if offset and noise:
            grain = (rng.random(frame.shape, np.float32) - 0.5) * np.float32(3.5 * noise)
            frame = cv2.add(frame, grain, dtype=cv2.CV_8U)
        if offset and quality:
            encoded = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            frame = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        made.append(frame)
    return np.stack(made)


def scene(artwork: Artwork, size: int) -> Sample:
    rng = artwork.rng
    t = 0.5 if rng.random() < 0.5 else float(rng.uniform(0.04, 0.96))
    style = str(rng.choice(STYLES, p=(0.62, 0.26, 0.12)))
    speed = log_uniform(rng, 2, size / 3)
    strain = min(speed * 0.01, 0.15)
    middle, at_rest = np.full(2, size / 2), np.zeros(2)
    panning = rng.random() < 0.5
    camera = rng.normal(0, 0.5 * speed * rng.random() ** 0.5, 2) * panning

    stage = Stage(rng, size, t)
    scenery = "photo" if style == "cel" and rng.random() < 0.4 else style
    zoom = log_uniform(rng, 0.5, 1.4)
    stage.add(artwork.backdrop(scenery), zoom, middle, camera, 0.3 * strain * panning)
    centre, shift = middle, camera
    for _ in range(rng.integers(1, 5)):
        zoom = log_uniform(rng, 0.12 if style == "line" else 0.05, 0.8) * size / 96
        if rng.random() < 0.3:  # a limb of the figure before
            centre, shift = centre + rng.normal(0, size / 7, 2), shift + rng.normal(0, speed / 4, 2)
        else:
            centre, shift = (
                rng.uniform(0.05, 0.95, 2) * size,
                camera + rng.normal(0, 0.7 * speed, 2),
            )
        stage.add(artwork.figure(style), zoom, centre, shift, strain)
    for _ in range(rng.choice([0, 0, 1, 2])):  # small things that outrun their own width
        shift = camera + turning(rng.uniform(0, 2 * np.pi), log_uniform(rng, 6, size / 2))[0]
        zoom = log_uniform(rng, 0.1 if style == "line" else 0.05, 0.25)
        stage.add(artwork.figure(style), zoom, rng.uniform(0.2, 0.8, 2) * size, shift, 0.12)
    if rng.random() < 0.08:  # something large that is in one key only
        shift = turning(rng.uniform(0, 2 * np.pi), rng.uniform(0.8, 2) * size)[0]
        stage.add(
            artwork.figure(style),
            rng.uniform(0.4, 1),
            middle + shift * (t - rng.integers(2)),
            shift,
            0.05,
        )
    if rng.random() < 0.08:
        drift = rng.normal(0, speed / 4, 2) if rng.random() < 0.4 else at_rest
        stage.add(artwork.overlay(), log_uniform(rng, 0.5, 1.2), middle, drift, 0)

    frames = filmed(rng, stage.frames, t)[..., rng.permutation(3)]
    # Motion shows only at edges, and on blank paper it isn't defined at all.
    grey = cv2.cvtColor(stage.frames[1], cv2.COLOR_RGBA2GRAY)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    certainty = np.minimum(edges / np.float32(24), 1) + np.float32(
        0.02 if style == "line" else 0.25
    )
    certainty += np.float32(0.1 if style == "line" else 0.6) * stage.figures
    return Sample(frames, t, np.dstack([stage.velocity, certainty]))
