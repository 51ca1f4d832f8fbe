"""Generated pictures, and pairs of them with known motion."""

import cv2
import numpy as np

STYLES = ("photo", "cel", "line")


def texture(height, width, seed=0):
    """Like a photograph: soft shapes, with grain at every scale."""
    rng = np.random.default_rng(seed)
    picture = np.zeros((height, width, 3), np.float32)
    for cell, strength in ((128, 40), (32, 22), (8, 12), (3, 7)):
        noise = rng.normal(0, strength, (height // cell + 2, width // cell + 2, 3))
        noise = 0.7 * noise[..., :1] + 0.5 * noise
        picture += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    shapes = drawing(height, width, seed, ink=False).astype(np.float32)
    return (0.6 * cv2.GaussianBlur(shapes, (0, 0), 0.8) + 50 + picture).clip(0, 255).astype("u1")


def drawing(height, width, seed=0, fill=True, ink=True):
    """A cel, or line art if nothing is filled."""
    rng = np.random.default_rng(seed)
    paper = rng.integers(120, 250, 3).tolist() if fill else [255] * 3
    picture = np.full((height, width, 3), paper, np.uint8)
    for _ in range(6 + height * width // 9000):
        corners = rng.integers(3, 8)
        angles = (np.arange(corners) + rng.random(corners) * 0.8) * 2 * np.pi / corners
        radii = rng.uniform(0.5, 1, (corners, 1)) * rng.uniform(15, 80)
        outline = rng.uniform(0, (width, height)) + radii * np.c_[np.cos(angles), np.sin(angles)]
        outline = [outline.astype(np.int32)]
        colour = rng.integers(30, 255, 3).tolist() if fill else paper
        cv2.fillPoly(picture, outline, colour, cv2.LINE_AA)
        if ink:
            cv2.polylines(picture, outline, True, (15, 15, 20), 2, cv2.LINE_AA)
    return picture


def artwork(style, height, width, seed=0):
    if style == "photo":
        return texture(height, width, seed)
    return drawing(height, width, seed, fill=style == "cel")


def motion(size, shift=(0, 0), turn=0, zoom=1):
    """The map from the first key to the last, about the centre."""
    matrix = cv2.getRotationMatrix2D((size[1] / 2, size[0] / 2), turn, zoom)
    matrix[:, 2] += shift
    return matrix


def seen_at(world, size, matrix, t):
    """The middle of `world`, with every point moved straight along `matrix` to time t."""
    now = np.eye(2, 3) + t * (matrix - np.eye(2, 3))
    now[:, 2] -= now[:, :2] @ ((np.array(world.shape[1::-1]) - size[::-1]) // 2)
    flags, border = cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    return cv2.warpAffine(world, now, size[::-1], flags=flags, borderMode=border)


def figure(size, x, y=None, paper=255):
    """A line figure, standing at x."""
    picture = np.full((*size, 3), paper, np.uint8)
    unit, y = size[0] / 20, size[0] / 2 if y is None else y

    def at(dx, dy):
        return round((x + dx * unit) * 16), round((y + dy * unit) * 16)

    cv2.circle(picture, at(0, -4.5), round(1.5 * unit * 16), (0, 0, 0), 2, cv2.LINE_AA, 4)
    limbs = [(0, -3, 0, 2), (0, -2, -2, 0), (0, -2, 2, -1), (0, 2, -1.5, 6), (0, 2, 2, 5.5)]
    for x0, y0, x1, y1 in limbs:
        cv2.line(picture, at(x0, y0), at(x1, y1), (0, 0, 0), 2, cv2.LINE_AA, 4)
    return picture


def square(x, size=(64, 160), side=24, colour=(230, 60, 40)):
    picture = np.full((*size, 3), 30, np.uint8)
    top = (size[0] - side) // 2
    picture[top : top + side, x : x + side] = colour
    return picture


def centre_of(picture, channel=0):
    """The centre of whatever differs from the top left corner."""
    plane = picture[..., channel].astype(float)
    weight = np.abs(plane - plane[0, 0])
    weight *= weight > 0.25 * weight.max()
    ys, xs = np.indices(weight.shape)
    return np.array([(xs * weight).sum(), (ys * weight).sum()]) / weight.sum()


def outline_error(made, truth, where=None):
    """How far 95% of each picture's edges lie from the other's, in pixels."""
    edges = [cv2.Canny(cv2.GaussianBlur(x, (0, 0), 0.8), 60, 160) > 0 for x in (made, truth)]
    faint = [cv2.Canny(cv2.GaussianBlur(x, (0, 0), 0.8), 20, 50) > 0 for x in (made, truth)]
    away = [cv2.distanceTransform((~e).astype(np.uint8), cv2.DIST_L2, 5) for e in faint]
    where = np.ones_like(edges[0]) if where is None else where
    return max(np.percentile(away[1 - i][edges[i] & where], 95) for i in (0, 1))


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((a.astype(float) - b) ** 2), 1e-6))
