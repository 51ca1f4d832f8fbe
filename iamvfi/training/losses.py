"""What each stage minimises."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..experts import Motion, PyramidExpert
from ..mcenet import Attempt, plain_classes
from ..model import IAMVFI
from ..pair import Pair, pyramid
from ..refiner import State
from ..warp import blurred, pool, resize, size_of, smooth
from .sample import Batch

SQUARES = 5.0
SHARPNESS = 1.5
PLAINNESS = 0.008


def per_sample(x: Tensor) -> Tensor:
    return x.flatten(1).mean(1)


def tempered(errors: Tensor, floor: float) -> Tensor:
    """The mean of the samples' root errors, so that hopeless samples don't drown the others."""
    return (errors + floor).sqrt().mean()


def slopes(x: Tensor) -> Tensor:
    """How much `x` changes towards the next pixel across and down."""
    corner = x[..., :-1, :-1]
    return ((x[..., :-1, 1:] - corner).abs() + (x[..., 1:, :-1] - corner).abs()).mean(1, True)


def photometric(made: Tensor, truth: Tensor, state: State) -> Tensor:
    """Mostly L1, which prefers one sharp guess to a blur of several.

    False edges cost extra, and so does rough motion where the picture is wrong anyway: an expert
    that can't find the motion should bend the picture, not shatter it.
    """
    error = made - truth
    root_mean_square = (per_sample(error.square()) + 1e-6).sqrt()
    wrongness = blurred(error.detach().abs().mean(1, True), 4)[..., :-1, :-1]
    roughness = 3 * (slopes(state.velocity) / 3).log1p() + slopes(state.preference).clamp(max=2)
    tears = 0.4 * slopes(error) + 0.15 * wrongness * roughness
    return tempered(per_sample(error.abs()) + per_sample(tears) + 0.6 * root_mean_square, 4e-3)


def expert_loss(expert: PyramidExpert, batch: Batch, flow_weight: float) -> Tensor:
    """Stage one. Every step answers for the picture at its level, and for the flow if known."""
    pair, middles = Pair(batch.first, batch.last), pyramid(batch.middle)
    certainties = pyramid(batch.certainty)
    sums = pyramid(batch.velocity * batch.certainty)
    total, weights = batch.t.new_zeros(()), 0.0
    for level, state in expert.states(pair, batch.t):
        middle, certainty = middles[level], certainties[level]
        made = Motion.of(state, batch.t, size_of(middle)).render(*pair.levels[level])
        velocity = sums[level] / (certainty + 1e-6) * (middle.shape[-1] / batch.middle.shape[-1])
        distance = ((state.velocity - velocity).square().sum(1, keepdim=True) + 0.01).sqrt()
        flow_error = per_sample(((distance + 0.5).sqrt() - 0.77) * certainty) / (
            per_sample(certainty) + 1e-6
        )
        weight = 0.6**level
        total = total + weight * (
            photometric(made, middle, state) + flow_weight * flow_error.mean()
        )
        weights += weight
    return total / weights


def best_blend(frames: Sequence[Tensor], truth: Tensor) -> Tensor:
    """Eq. 10 and 11: at each pixel, the frame of the expert that errs least."""
    stacked = torch.stack(list(frames))
    best = (stacked - truth).abs().sum(2, keepdim=True).min(0, keepdim=True).indices
    return stacked.gather(0, best.expand(1, *truth.shape))[0]


def complexity_loss(blend: Tensor, frames: Sequence[Tensor], truth: Tensor) -> Tensor:
    """Eq. 12, for each sample."""
    return per_sample((blend - best_blend(frames, truth)).abs())


def edge_energy(picture: Tensor) -> Tensor:
    dx, dy = (
        picture.diff(dim=-1, append=picture[..., -1:]),
        picture.diff(dim=-2, append=picture[..., -1:, :]),
    )
    return smooth(pool((dx.square() + dy.square() + 1e-6).sqrt(), 4))


def fusion_loss(model: IAMVFI, batch: Batch, motions: Sequence[Motion]) -> Tensor:
    """Stage two, Eq. 13, with two additions.

    The reconstruction term includes local edge energy, which a blurred picture lacks. A faint pull
    towards `plain_classes` settles the map where the experts tie and Eq. 12 has no gradient. It is
    soft where there is motion: unless one expert is clearly best, a mix errs and tears less.
    """
    working = size_of(motions[0].share)
    pair = Pair(resize(batch.first, working), resize(batch.last, working))
    estimate = model.weigh(pair, motions)
    made = model.render(batch.first, batch.last, batch.t, estimate, range(batch.first.shape[-2]))

    error = made.picture - batch.middle
    blur = per_sample((edge_energy(made.picture) - edge_energy(batch.middle)).abs())
    root_mean_square = (per_sample(error.square()) + 1e-6).sqrt()
    reconstruction = (
        per_sample(error.abs())
        + 0.4 * per_sample(slopes(error))
        + SQUARES * root_mean_square
        + SHARPNESS * blur
    )
    total = 0.5 * reconstruction + 0.5 * complexity_loss(made.blend, made.frames, batch.middle)

    plain = plain_classes(pair, Attempt.of(pair, estimate.motions[-1]))
    aim = torch.lerp(plain, torch.full_like(plain, 1 / 3), 0.78 - 0.5 * plain[:, :1])
    surprise = -(aim * (estimate.complexity + 1e-4).log()).sum(1).mean()
    return tempered(total, 0.05) + PLAINNESS * surprise
