"""A gap's guided motion: where it overrules IAM-VFI's own, and what it shows at each time."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ...iamvfi.experts import Motion
from ...iamvfi.mcenet import speed
from ...iamvfi.model import Estimate
from ...iamvfi.pair import Pair
from ...iamvfi.refiner import Refiner
from ...iamvfi.travel import CERTAIN, Carried, Travellers
from ...iamvfi.warp import blurred, positions, size_of, smooth, warp
from ..direction import Guide
from ..paths import along_arc
from ..pins import Placed, bulges
from ..poses.people import LIMBS, SURE
from .field import HIDDEN, Field, contrast, cost, costs, dense_field, outside
from .layers import Layer, find_layers

LEAD = 0.2
"""By how much the guide must match the keys better than IAM-VFI does, to take over."""
CLOSE = 0.4
"""With less of a lead than this over the whole picture, the guide must give way when in doubt."""


def guide_layers(guide: Guide) -> list[Layer]:
    limbs = guide.people[:, :, LIMBS].swapaxes(1, 2).reshape(-1, 2, 2, 3)
    limbs = limbs[(limbs[..., 2] > SURE).all((1, 2))][..., :2]
    return [*find_layers(guide.lines, 2), *find_layers(limbs, 1, slide=1)]


def own_flow(pair: Pair, carried: Carried, t: float) -> Tensor:
    """IAM-VFI's unguided flow from the key at time 0 or 1, by whichever expert fits best."""
    motions = carried.at(t).motions
    flows = torch.stack([motion.to_first if t else motion.to_last for motion in motions], 1)
    best = costs(pair, flows, 4).min(1, keepdim=True).indices
    return flows.gather(1, best[:, :, None].expand_as(flows[:, :1]))[:, 0]


def bulge_of(guide: Guide, field: Field, starts: Tensor, moves: Tensor, sign: int) -> Tensor:
    """How far each pixel's path stands off the straight one, halfway."""
    if not guide.arcs and not any(pin.bulge.any() for pin in guide.pins):
        return torch.zeros_like(moves)
    start, move = (x[0].permute(1, 2, 0).cpu().numpy() for x in (starts, moves))
    own = along_arc(move, sign * guide.arcs * field.angle[0, 0].cpu().numpy(), 0.5) - move / 2
    return moves.new_tensor(bulges(guide.pins, start, move, own)).permute(2, 0, 1)[None]


class Side:
    """One key's pixels under the guide. `sign` is 1 for the first key and -1 for the last."""

    def __init__(
        self,
        refiner: Refiner,
        pair: Pair,
        guide: Guide,
        layers: Sequence[Layer],
        carried: Carried,
        sign: int,
    ) -> None:
        pins: Sequence[Placed] = guide.pins
        if sign < 0:
            pair, layers = Pair(pair.last, pair.first), [layer.reversed() for layer in layers]
            pins = [replace(pin, start=pin.end, end=pin.start) for pin in pins]
        own = own_flow(pair, carried, (1 - sign) / 2)
        field = dense_field(refiner, pair, layers, pins, own)
        pinned = (field.pinned > 0.1).float()
        self.move = sign * field.flow
        start = positions(field.flow) + (field.flow if sign < 0 else 0 * field.flow)
        bulge = bulge_of(guide, field, start, self.move, sign)

        guided, unguided = cost(pair, field.flow), cost(pair, own)
        inside = ~outside(field.flow)
        lead = (unguided - guided) * inside
        # Among many layers some always fit a small spot by chance, so the lead must be broad.
        wins = (blurred(lead, 3) > LEAD) & (blurred(lead, 14) > LEAD / 2) & (guided < HIDDEN)
        self.lead = float(lead.mean() / ((guided * inside).mean() + 1e-3))
        self.wins, self.told = wins.float(), (speed(bulge) > 0.75).float().maximum(pinned)
        self.own, self.unguided = own, unguided

        matched = (guided < HIDDEN).float().maximum(pinned)
        apart = (speed(field.flow - field.backdrop) > 1.5).float()
        gain = (cost(pair, field.backdrop) - guided).relu()
        # Where both keys' pixels are spoken for, ink outweighs paper and a figure its ground.
        detail = (30 * contrast(pair.first)).clamp(max=1)
        self.claimed = matched.maximum(apart) * (0.3 + detail) + field.in_front * apart
        front = 0.02 + gain + 2 * field.pinned
        priority = (
            matched * (1 + torch.lerp(4 * contrast(pair.first).clamp(max=0.05), front, apart))
            + 0.1 * apart
        )
        self.priority = priority.flatten(1)
        self.paths = torch.cat([start, self.move, bulge], 1)
        self.behind = torch.cat([sign * field.backdrop, bulge * (1 - apart)], 1)

    def concede(self, other: "Side") -> None:
        """Settle where the guide wins, now that the other key's side is known."""
        if self.lead < CLOSE:
            # Ground that IAM-VFI rightly sees covered up has no match, whatever the guide found.
            covered = warp(other.unguided, self.own) < HIDDEN
            self.wins = self.wins * ~covered * (blurred(self.wins * ~covered, 8) > 0.12)
        self.wins = self.wins.maximum(self.told)

    def hides(self, flow: Tensor, move: Tensor) -> Tensor:
        """1 where the pixel that `flow` reads belongs to something that moves another way."""
        read = warp(torch.cat([self.move, self.claimed], 1), flow)
        unlike = (speed(read[:, :2] - move) / (2 + 0.03 * speed(move)) - 1).clamp(0, 1)
        return (unlike * read[:, 2:]).maximum(4.0 * outside(flow))


class Steering:
    def __init__(self, refiner: Refiner, pair: Pair, guide: Guide, carried: Carried) -> None:
        layers = guide_layers(guide)
        self.sides = [Side(refiner, pair, guide, layers, carried, sign) for sign in (1, -1)]
        first, last = self.sides
        first.concede(last)
        last.concede(first)
        # A guide that nearly halves the mismatch of the whole picture is better off alone.
        self.alone = first.lead + last.lead > 1.5
        rest = torch.zeros_like(first.move)
        self.hidden_at_rest = torch.cat([side.hides(rest, rest) for side in self.sides], 1)
        self.idle = not self.alone and not any(side.wins.any() for side in self.sides)
        paths = torch.cat(
            [torch.cat([side.paths, side.wins], 1).flatten(2) for side in self.sides], 2
        )
        priority = torch.cat([first.priority, last.priority], 1)
        self.travellers = Travellers(
            paths, priority, size_of(pair.first), (first.behind + last.behind) / 2
        )

    def at(self, t: float, carried: Carried) -> Estimate:
        if self.idle:
            return carried.at(t)
        first, last = self.sides
        here = self.travellers.at(t)
        ways, move = torch.cat([here.to_first, here.to_last], 1), here.to_last - here.to_first
        hidden = torch.cat([first.hides(here.to_first, move), last.hides(here.to_last, move)], 1)
        # A gap that neither key shows on the background's path is better filled from where it is.
        rests = ~here.reached & (
            self.hidden_at_rest.amin(1, True) + 0.5 < hidden.amin(1, True).clamp(max=1.3)
        )
        ways, hidden = ways * ~rests, self.hidden_at_rest.where(rests, hidden)
        # A figure's fringe is often labelled as ground, so what it hides is widened a little.
        hidden = F.max_pool2d(
            hidden.contiguous(memory_format=torch.channels_last), 5, 1, 2
        ).contiguous()
        preference = smooth(CERTAIN * hidden.diff(dim=1)) - math.log(t / (1 - t))
        guided = Motion(ways[:, :2], ways[:, 2:], preference.sigmoid())
        if self.alone:
            return Estimate([guided], torch.ones_like(guided.share), carried.middle.complexity)

        # The guide takes over where its pixels are, and wherever IAM-VFI would have put them.
        own, taken = carried.at(t), here.cargo
        for motion in own.motions:
            taken = taken.maximum(warp(first.wins, motion.to_first)).maximum(
                warp(last.wins, motion.to_last)
            )
        weight = (3 * blurred(taken, 3)).clamp(max=1)
        return Estimate(
            [*own.motions, guided],
            torch.cat([own.weights * (1 - weight), weight], 1),
            own.complexity,
        )
