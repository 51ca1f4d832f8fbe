"""`inbetween keys`"""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from tqdm import tqdm

from ..fcvg.conditions import conditions, model_positions, model_size
from ..fcvg.direction import Direction
from ..fcvg.draft.engine import draft
from ..fcvg.lines.matches import match_keys
from ..fcvg.model_files import CONTROLNEXT, TUNED_UNET
from ..fcvg.pictures import shape_of
from ..fcvg.pin_file import parse_pins
from ..fcvg.pins import Pins
from ..fcvg.poses.people import Poses
from ..iamvfi.interpolator import Interpolator, precision
from ..timeline.chart import make_chart
from ..timeline.clip import Frame, opaque
from ..timeline.media.delivery import Delivery
from ..timeline.media.pictures import open_folder, open_pictures, read_picture
from ..timeline.numbers import frame_rate
from .common import device_named, interpolator_for, progress, say
from .guidance import matcher_for, pose_finder_for, svd_and

Renderer = Callable[[Sequence[Frame], Direction], Iterator[Frame]]
UNSEEN = ("output", "overwrite", "keys", "guides", "device", "models", "download")
"""Options that leave the frames as they are, or whose files are compared instead."""


def fcvg(arguments: Namespace, interpolator: Interpolator) -> Renderer:
    paths = svd_and(arguments, TUNED_UNET, CONTROLNEXT)
    from ..fcvg.diffusion.engine import Film, Shot  # diffusers takes seconds to import.
    from ..fcvg.diffusion.models import Runtime, load_models
    from ..fcvg.diffusion.sampler import Sampling

    sampling = Sampling(
        arguments.steps,
        arguments.control_weight,
        arguments.guidance,
        arguments.motion_bucket,
        arguments.model_fps,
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
                model_positions(chart, shot.length),
                model_size(size, shot.megapixels),
                size,
                shot.seed,
            )
        )
        with tqdm(
            desc="Sampling", total=sampling.steps * len(chart.curves), leave=False, delay=0.5
        ) as bar:

            def watch(clean: object) -> None:
                bar.update(clean is not None)

            yield from Film(runtime, lambda: interpolator, shot, watch).frames(keys, chart, drawn)

    return render


def run(arguments: Namespace) -> None:
    paths, rate = arguments.keys, frame_rate(arguments.fps)
    clip = (
        open_folder(paths[0], rate)
        if len(paths) == 1 and paths[0].is_dir()
        else open_pictures(paths, rate)
    )
    options = {
        name: getattr(arguments, name) for name in ("at", "frames", "timing", "on", "hold", "loop")
    }
    chart = make_chart(len(clip), **options)
    pins = parse_pins(arguments.guides.read_bytes()) if arguments.guides else Pins()
    direction = Direction(chart, pins=pins, arcs=arguments.paths == "arcs")
    interpolator = interpolator_for(arguments)
    settings = (
        {name: value for name, value in vars(arguments).items() if name not in UNSEEN},
        pins,
        interpolator.identity,
    )
    delivery = Delivery(
        arguments.output,
        clip,
        len(chart.cells),
        rate,
        settings,
        overwrite=arguments.overwrite,
        first_number=chart.key_frames[0],
    )
    render: Renderer = (
        fcvg(arguments, interpolator)
        if arguments.engine == "fcvg"
        else partial(draft, interpolator=interpolator)
    )
    matcher, find_people = matcher_for(arguments, interpolator), pose_finder_for(arguments)

    keys = list(clip.read(0))
    for gap in range(len(chart.curves)):
        pins.placed(gap, shape_of(keys[0]))
    masks = (
        [opaque(read_picture(arguments.mask), (0, 0, 0)).mean(2) > 127] if arguments.mask else []
    )
    matches = match_keys(keys, matcher, loop=chart.loop, masks=masks, progress=progress)
    print(matches.report(), file=sys.stderr if any(matches.warnings) else sys.stdout)
    poses = (
        Poses(shape_of(keys[0]), tuple(find_people(opaque(key)) for key in keys))
        if find_people
        else None
    )

    frames, wanted = (
        render(keys, replace(direction, matches=matches, poses=poses)),
        set(delivery.wanted),
    )
    delivery.write(
        frame for i, frame in enumerate(progress(frames, len(chart.cells), "Frames")) if i in wanted
    )
    say(f"Wrote {len(wanted):,} frames to {arguments.output} with the {arguments.engine} engine")
