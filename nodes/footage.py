"""Smoother footage: a batch of frames, or a video of any length."""

from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from ..iamvfi.map_picture import ComplexityMaps, packed
from ..iamvfi.warp import Size
from ..timeline.clip import Frame
from ..timeline.engine import Engine
from ..timeline.errors import InputError
from ..timeline.job import HOLDS, Job, Settings
from ..timeline.limits import MAX_FACTOR, MAX_RATE
from ..timeline.media.delivery import Delivery, soundtrack
from ..timeline.media.video_in import open_video
from ..timeline.numbers import frame_rate
from ..timeline.retiming import ENDINGS, Retiming, parse_speeds
from . import engines, host, sockets
from .host import io
from .images import Collector, Frames

FORMATS = {
    "mp4": ".mp4",
    "webm": ".webm",
    "prores 4444": ".mov",
    "gif": ".gif",
    "webp": ".webp",
    "png sequence": "",
}
SLOWEST_ON_A_CURVE = 0.02


def retiming_inputs() -> list[Any]:
    return [
        io.Float.Input(
            "factor",
            default=2.0,
            min=0.01,
            max=MAX_FACTOR,
            step=0.01,
            tooltip="Multiplies the frame rate: 2 puts one new frame after each old one.",
        ),
        io.Float.Input(
            "target_fps",
            default=0.0,
            min=0,
            max=MAX_RATE,
            step=0.001,
            tooltip="A frame rate to reach, in place of the factor. 0 uses the factor.",
        ),
        sockets.preset(),
        io.Combo.Input(
            "ending",
            list(ENDINGS),
            tooltip="Hold the last frame so that the length stays, stop on it, or go round to the "
            "first.",
        ),
        io.Combo.Input(
            "holds",
            list(HOLDS),
            tooltip="For animation on twos and threes: keep the held drawings, or move evenly "
            "through them.",
        ),
        io.String.Input(
            "speed",
            default="1",
            tooltip="0.25 is slow motion. A list such as 1, 0.25, 1 ramps through those speeds.",
        ),
        io.String.Input(
            "cuts",
            default="auto",
            advanced=True,
            tooltip="auto, none, or the frames (from 1) that start a new shot. Nothing morphs "
            "across a cut.",
        ),
        io.String.Input(
            "repeats",
            default="auto",
            advanced=True,
            tooltip="auto, none, or the frames (from 1) that repeat the one before.",
        ),
        io.Combo.Input(
            "weights",
            [engines.SHIPPED, *host.file_names(host.FOLDER)],
            advanced=True,
            tooltip="IAM-VFI weights that you trained, from models/inbetween.",
        ),
        sockets.curve(
            "speed_curve",
            "A ramp over the whole clip, which multiplies the speed. The top is full speed.",
        ),
        io.Custom("INTERP_MODEL").Input(
            "interp_model",
            optional=True,
            tooltip="RIFE or FILM, from Load Frame Interpolation Model, in place of IAM-VFI.",
        ),
    ]


@dataclass(frozen=True)
class Request:
    """The values of `retiming_inputs`."""

    factor: float
    target_fps: float
    preset: str
    ending: str
    holds: str
    speed: str
    cuts: str
    repeats: str
    weights: str
    speed_curve: Any = None
    interp_model: Any = None

    def settings(self) -> Settings:
        speeds = parse_speeds(self.speed)
        if self.speed_curve is not None:
            along = np.linspace(0, 1, 129)
            typed = np.interp(along, np.linspace(0, 1, len(speeds)), np.array(speeds, float))
            drawn = np.nan_to_num([self.speed_curve.interp(x) for x in along]).clip(
                SLOWEST_ON_A_CURVE
            )
            speeds = tuple(Fraction(x).limit_denominator(10**6) for x in typed * drawn)
        rate = frame_rate(f"{self.target_fps:.6f}") if self.target_fps else None
        retiming = Retiming(
            Fraction(self.factor).limit_denominator(10_000), rate, speeds, self.ending
        )
        return Settings(retiming, self.holds, self.cuts, self.repeats)

    def engine(self, size: Size) -> Engine:
        if self.interp_model is not None:
            return engines.host_engine(self.interp_model, size)
        return engines.interpolator(size, self.preset, self.weights)


class IAMVFI(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="InbetweenIAMVFI",
            display_name="Interpolate Frames (IAM-VFI)",
            category=host.CATEGORY,
            description="Makes more frames from a batch, at any factor or rate. It minds cuts, "
            "holds and alpha.",
            search_aliases=["frame interpolation", "vfi", "slow motion", "rife", "fps"],
            inputs=[
                io.Image.Input("frames", tooltip="Two or more frames, in order. RGBA is welcome."),
                io.Float.Input(
                    "source_fps",
                    default=24.0,
                    min=0.001,
                    max=MAX_RATE,
                    step=0.001,
                    tooltip="The rate that the frames play at now.",
                ),
                *retiming_inputs(),
                sockets.transparency(),
            ],
            outputs=[
                io.Image.Output("frames"),
                sockets.Complexity.Output(
                    "complexity", tooltip="For the Motion Complexity Viewer."
                ),
                sockets.pictures_out()[1],
                io.Float.Output("fps", tooltip="The rate to play the new frames at."),
                io.String.Output("report", tooltip="The cuts and repeats that were used."),
            ],
            hidden=[io.Hidden.unique_id],
        )

    @classmethod
    def execute(
        cls, frames: Tensor, source_fps: float, mask: Tensor | None = None, **inputs: Any
    ) -> Any:
        request, source = Request(**inputs), Frames(frames, mask)
        job = Job(replace(source.clip, rate=frame_rate(f"{source_fps:.6f}")), request.settings())
        wanted, maps = range(job.schedule.count), []
        collector = Collector(
            source,
            len(wanted),
            "Use Interpolate Video (InbetweenVideo), which streams a clip of any length.",
        )
        events = job.find_events(wanted, host.progress)
        host.tell(cls, job.report(events))

        def keep_map(frame: Frame, complexity: Tensor | None) -> Frame:
            if request.interp_model is None:
                maps.append(packed(complexity, source.size))
            return frame

        outputs = host.progress(
            job.outputs(events, wanted, request.engine(source.size)), len(wanted), ""
        )
        made = collector.fill(keep_map(*output) for output in outputs)
        return io.NodeOutput(
            made.images,
            ComplexityMaps(tuple(maps)),
            made.mask,
            float(job.schedule.rate),
            job.report(events),
        )


class RetimeVideo(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="InbetweenVideo",
            display_name="Interpolate Video (IAM-VFI)",
            category=host.CATEGORY,
            description="Changes a video's frame rate or speed, with its sound, in the same "
            "memory whatever its length.",
            search_aliases=["frame interpolation", "60 fps", "slow motion", "retime", "speed ramp"],
            inputs=[
                io.Video.Input(
                    "video", tooltip="Its sound, rotation, colour, depth and trim are honoured."
                ),
                io.Combo.Input(
                    "format",
                    list(FORMATS),
                    tooltip="All but mp4 keep alpha. Only mp4 can go on to Save Video unchanged.",
                ),
                io.String.Input(
                    "filename_prefix",
                    default="",
                    tooltip="Saves the result in the output folder under this name. Empty makes a "
                    "temporary file.",
                ),
                *retiming_inputs(),
            ],
            outputs=[
                io.Video.Output("video"),
                io.String.Output("report", tooltip="The cuts and repeats that were used."),
            ],
            hidden=[io.Hidden.unique_id],
            is_output_node=True,
        )

    @classmethod
    def execute(cls, video: Any, format: str, filename_prefix: str, **inputs: Any) -> Any:
        request, source = Request(**inputs), video.get_stream_source()
        settings, suffix = request.settings(), FORMATS[format]
        if not suffix and not filename_prefix:
            raise InputError("A PNG sequence needs a name. Fill in `filename_prefix`.")
        clip = open_video(Path(source) if isinstance(source, str) else source, *host.trim_of(video))
        job, path = Job(clip, settings), Path(f"{host.output_stem(filename_prefix)}{suffix}")
        delivery = Delivery(path, clip, job.schedule.count, job.schedule.rate, settings)
        events = job.find_events(delivery.wanted, host.progress)
        host.tell(cls, job.report(events))
        with closing(
            job.outputs(events, delivery.wanted, request.engine(video.get_dimensions()[::-1]))
        ) as outputs:
            delivery.write(
                (output.frame for output in host.progress(outputs, len(delivery.wanted), "")),
                soundtrack(job),
            )

        playable = suffix not in ("", ".webp")
        result = (
            host.InputImpl.VideoFromFile(str(path))
            if playable
            else host.ExecutionBlocker(
                f"The {format} is saved, but isn't a VIDEO. Choose mp4 to pass one on."
            )
        )
        shown = (
            host.ui.PreviewVideo([host.saved(path, not filename_prefix)])
            if suffix not in ("", ".mov")
            else None
        )
        return io.NodeOutput(result, job.report(events), ui=shown)
