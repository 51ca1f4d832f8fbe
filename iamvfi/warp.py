"""Resampling of pictures and motion fields. Fields are [N, 2, H, W]: x then y, in pixels."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

Size = tuple[int, int]


def size_of(x: Tensor) -> Size:
    return x.shape[-2], x.shape[-1]


def positions(like: Tensor) -> Tensor:
    """The coordinates of every pixel of `like`, as [2, H, W]."""
    ys, xs = (torch.arange(n, device=like.device, dtype=torch.float32) for n in size_of(like))
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"))


def warp(picture: Tensor, flow: Tensor, *, sharp: bool = False, top: int = 0) -> Tensor:
    """Read `picture` at each pixel's own position plus `flow`, repeating the edge outside it.

    A flow of shape [N, K, 2, H, W] gives K readings, [N, C, K, H, W]. A flow with fewer rows than
    the picture covers those from `top` down. `sharp` reads bicubically.
    """
    height, width = size_of(picture)
    # Apple's GPUs have neither bicubic sampling nor border padding. Clamping replaces the second,
    # with a margin for the bicubic filter's outer taps.
    sharp = sharp and picture.device.type != "mps"
    picture = F.pad(picture, (1, 1, 1, 1), mode="replicate") if sharp else picture
    grid = flow.movedim(-3, 0).clone(memory_format=torch.contiguous_format)
    for axis, (side, first) in enumerate(((width, 0), (height, top))):
        step = 2 / max(side - 1 + 2 * sharp, 1)
        edge = step * (side - 1) / 2
        places = torch.linspace(-edge, edge, side, device=flow.device)
        places = places[first : first + flow.shape[-1 - axis]]
        grid[axis].mul_(step).add_(places[:, None] if axis else places).clamp_(-edge, edge)
    read = sampled(picture, grid.flatten(2, -2).movedim(0, -1), "bicubic" if sharp else "bilinear")
    return read.unflatten(2, grid.shape[2:-1])


def sampled(picture: Tensor, grid: Tensor, mode: str) -> Tensor:
    """A CPU gives each picture of a batch one thread, so a lone picture is read in strips."""
    strips = math.gcd(grid.shape[1], 8) if len(grid) == 1 and grid.is_cpu else 1
    if strips == 1 or torch.get_num_threads() == 1:
        return F.grid_sample(picture, grid, mode, align_corners=True)
    read = F.grid_sample(
        picture.expand(strips, -1, -1, -1),
        grid[0].unflatten(0, (strips, -1)),
        mode,
        align_corners=True,
    )
    return read.transpose(0, 1).flatten(1, 2)[None]


def resize(x: Tensor, size: Size) -> Tensor:
    if size_of(x) == size:
        return x
    shrinking = size[0] < x.shape[-2] or size[1] < x.shape[-1]
    return F.interpolate(x, size, mode="bilinear", antialias=shrinking)


def padded(x: Tensor, multiple: int) -> Tensor:
    """Repeat the last row and column until the sides are multiples."""
    height, width = size_of(x)
    if height % multiple == width % multiple == 0:
        return x
    return F.pad(x, (0, -width % multiple, 0, -height % multiple), mode="replicate")


def shrunk(picture: Tensor, size: Size) -> Tensor:
    """Like `resize`, but by block means where they fit, which are sharper and faster."""
    factor = picture.shape[-1] // size[1]
    if factor > 1 and size_of(picture) == (factor * size[0], factor * size[1]):
        return pool(picture, factor)
    return resize(picture, size)


def enlarged_rows(x: Tensor, size: Size, rows: range) -> Tensor:
    """Some rows of `x` as it would be at another size, without making the others."""
    x = shrunk(x, size) if x.shape[-2] > size[0] else x
    height = x.shape[-2]
    if size_of(x) == size:
        return x[..., rows.start : rows.stop, :]
    # Widening is the slow direction, so it is done first, on the few rows that are needed.
    ratio = height / size[0]
    top, bottom = max(int(rows.start * ratio) - 1, 0), min(int(rows.stop * ratio) + 2, height)
    wide = resize(x[..., top:bottom, :], (bottom - top, size[1]))
    centres = torch.arange(rows.start, rows.stop, device=x.device) + 0.5
    source = (centres * ratio - 0.5).clamp(0, height - 1) - top
    above, below = (wide.index_select(-2, row.long()) for row in (source.floor(), source.ceil()))
    return torch.lerp(above, below, source.frac()[:, None])


def rescale(flow: Tensor, old: Size, new: Size) -> Tensor:
    """Convert a field's values from the pixels of one picture size to those of another."""
    return torch.stack([flow[:, 0] * (new[1] / old[1]), flow[:, 1] * (new[0] / old[0])], 1)


def resize_flow(flow: Tensor, size: Size) -> Tensor:
    return flow if size_of(flow) == size else resize(rescale(flow, size_of(flow), size), size)


def distance(a: Tensor, b: Tensor) -> Tensor:
    """The difference in colour at each pixel, as [N, 1, H, W]."""
    return (a - b).abs().mean(1, keepdim=True)


def smooth(x: Tensor, step: int = 1) -> Tensor:
    """The mean of each pixel's 3x3 neighbourhood, `step` apart, repeating the edge."""
    x, far = F.pad(x, (step,) * 4, mode="replicate"), 2 * step
    x = (x[..., :-far, :] + x[..., step:-step, :]).add_(x[..., far:, :])
    return (x[..., :-far] + x[..., step:-step]).add_(x[..., far:]).div_(9)


def pool(x: Tensor, factor: int) -> Tensor:
    """Block means over the last two axes. On a CPU this is several times faster than avg_pool2d."""
    rows = x.unflatten(-2, (-1, factor)).sum(-2)
    return sum((rows[..., i::factor] for i in range(1, factor)), rows[..., ::factor]) / factor**2


def ranked(values: Tensor, priority: Tensor) -> Tensor:
    """Values [N, C, M] in rising order of priority [N, M], ready to `splat`."""
    return values.gather(2, priority.argsort(dim=1, stable=True)[:, None].expand_as(values))


def blurred(x: Tensor, reach: int) -> Tensor:
    """A cheap blur over about `reach` pixels each way."""
    height, width = size_of(x)
    return resize(smooth(resize(x, (-(-height // reach), -(-width // reach)))), (height, width))


def splat(values: Tensor, targets: Tensor, size: Size) -> tuple[Tensor, Tensor]:
    """Put each of M values [N, C, M] on the four pixels round its target [N, 2, M].

    Where several land on a pixel the last wins. Returns the picture
    [N, C, H, W] and a mask [N, 1, H, W] of the pixels that anything reached.
    """
    height, width = size
    rank = torch.arange(values.shape[2], device=values.device, dtype=torch.int32).expand(
        len(values), -1
    )
    winner = rank.new_full((len(rank), height * width + 1), -1)
    for x in (targets[:, 0].floor().long(), targets[:, 0].ceil().long()):
        for y in (targets[:, 1].floor().long(), targets[:, 1].ceil().long()):
            inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            winner.scatter_reduce_(1, (y * width + x).where(inside, height * width), rank, "amax")
    chosen = winner[:, None, :-1].long()
    picture = values.gather(2, chosen.clamp(min=0).expand(-1, values.shape[1], -1))
    return picture.unflatten(2, size), (chosen >= 0).unflatten(2, size)
