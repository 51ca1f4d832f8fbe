"""From keys to frames with the matcher and the engine that a command's options ask for."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from ..fcvg.conditions import conditions, model_positions, model_size
from ..fcvg.diffusion.schedule import schedule
from ..fcvg.diffusion.settings import Sampling, Shot
from ..fcvg.direction import Direction
from ..fcvg.draft.engine import draft
from ..fcvg.lines.matches import match_keys
from ..fcvg.model_files import CONTROLNEXT, TUNED_UNET
from ..fcvg.pictures import shape_of
from ..fcvg.poses.people import Poses
from ..iamvfi.interpolator import Interpolator, precision
from ..timeline.clip import Frame, opaque
from .common import device_named, progress
from .guidance import matcher_for, pose_finder_for, svd_and

Renderer = Callable[[Sequence[Frame], Direction], Iterator[Frame]]


def fcvg(arguments: Namespace, interpolator: Interpolator) -> Renderer:
    paths = svd_and(arguments, TUNED_UNET, CONTROLNEXT)
    from ..fcvg.diffusion.engine import Film  # diffusers takes seconds to import.
    from ..fcvg.diffusion.models import Runtime, load_models

    sampling = Sampling(
        arguments.steps,
        arguments.control_weight,
        arguments.guidance,
        arguments.motion_bucket,
        arguments.model_fps,
        arguments.preset == "fast",
    )
    shot = Shot(
        sampling,
        arguments.seed,
        arguments.takes,
        not arguments.no_finish,
        arguments.megapixels,
        arguments.model_frames,
    )
    device = device_named(arguments.device)
    runtime = Runtime(load_models(*paths), device, precision(device))

    def render(keys: Sequence[Frame], direction: Direction) -> Iterator[Frame]:
        chart, size = direction.chart, shape_of(keys[0])
        drawn = list(
            conditions(
                direction,
                model_positions(chart, shot.model_frames),
                model_size(size, shot.megapixels),
                size,
                shot.seed,
            )
        )
        with tqdm(
            desc="Sampling",
            total=len(schedule(sampling).guided) * len(chart.curves),
            leave=False,
            delay=0.5,
        ) as bar:

            def watch(clean: object) -> None:
                bar.update(clean is not None)

            yield from Film(runtime, lambda: interpolator, shot, watch).frames(keys, chart, drawn)

    return render


class Animator:
    def __init__(self, arguments: Namespace, interpolator: Interpolator) -> None:
        self.render: Renderer = (
            fcvg(arguments, interpolator)
            if arguments.engine == "fcvg"
            else partial(draft, interpolator=interpolator)
        )
        self.matcher = matcher_for(arguments, interpolator)
        self.find_people = pose_finder_for(arguments)

    def guided(
        self, keys: Sequence[Frame], direction: Direction, masks: Sequence[np.ndarray] = ()
    ) -> Direction:
        """The direction with the keys' matches and poses."""
        loop = direction.chart.loop
        matches = match_keys(keys, self.matcher, loop=loop, masks=masks, progress=progress)
        if self.find_people is None:
            return replace(direction, matches=matches)
        people = tuple(self.find_people(opaque(key)) for key in keys)
        return replace(direction, matches=matches, poses=Poses(shape_of(keys[0]), people))
