"""Every command's options."""

from argparse import ArgumentParser
from pathlib import Path
from typing import NoReturn

from ..fcvg.diffusion.settings import Sampling, Shot

OUTPUT = (
    "a .mp4, .mkv, .webm, .mov (ProRes 4444), .gif or .webp file; any other name is a folder "
    "of PNGs"
)


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def add_device(command: ArgumentParser) -> None:
    command.add_argument("--device", help="cpu, cuda, cuda:1 or mps (default: the best at hand)")


def add_interpolator(command: ArgumentParser) -> None:
    command.add_argument("--preset", choices=("quality", "fast"), default="quality")
    command.add_argument(
        "--weights",
        type=Path,
        metavar="PATH",
        help="IAM-VFI weights of your own, or the folder with its authors' three experts",
    )
    add_device(command)


def add_rendering(command: ArgumentParser) -> None:
    command.add_argument("-o", "--output", required=True, type=Path, metavar="OUT", help=OUTPUT)
    command.add_argument("--overwrite", action="store_true", help="replace an output that exists")
    add_interpolator(command)


def add_library(command: ArgumentParser) -> None:
    command.add_argument(
        "--models",
        type=Path,
        metavar="FOLDER",
        help="where model files are (default: $INBETWEEN_MODELS, or ~/.cache/inbetween/models)",
    )


def add_guidance(command: ArgumentParser) -> None:
    group = command.add_argument_group("matching")
    group.add_argument("--matcher", choices=("built-in", "gluestick"), default="built-in")
    group.add_argument(
        "--pose", action="store_true", help="find people with DWPose, and move their limbs"
    )
    group.add_argument(
        "--whole-frame",
        action="store_true",
        help="take a key in which nobody is found as one person",
    )
    group.add_argument(
        "--download", action="store_true", help="fetch missing model files from their makers"
    )
    group.add_argument(
        "--svd",
        type=Path,
        metavar="PATH",
        help="SVD's single file or diffusers folder, if it isn't among the models",
    )
    add_library(command)


def add_sampling(command: ArgumentParser) -> None:
    fcvg = command.add_argument_group("--engine fcvg")
    fcvg.add_argument("--seed", type=int, default=Shot.seed)
    fcvg.add_argument(
        "--takes", default="1", metavar="1,2,1", help="change a gap's number to redo that gap alone"
    )
    fcvg.add_argument("--steps", type=int, default=Sampling.steps)
    fcvg.add_argument("--control-weight", type=float, default=Sampling.control_weight)
    fcvg.add_argument("--guidance", type=float, default=Sampling.guidance)
    fcvg.add_argument("--motion-bucket", type=int, default=Sampling.motion_bucket)
    fcvg.add_argument(
        "--model-fps", type=int, default=Sampling.fps, help="the frame rate that SVD is told"
    )
    fcvg.add_argument(
        "--model-frames", type=int, default=Shot.model_frames, help="frames sampled in each gap"
    )
    fcvg.add_argument(
        "--megapixels", type=float, default=Shot.megapixels, help="the size sampled at"
    )
    fcvg.add_argument(
        "--no-finish", action="store_true", help="leave the sampled colour and detail as they are"
    )


def add_keys(command: ArgumentParser) -> None:
    command.add_argument(
        "keys",
        nargs="+",
        type=Path,
        metavar="KEY",
        help="two or more pictures, or a folder of them",
    )
    add_rendering(command)
    command.add_argument("--engine", choices=("draft", "fcvg"), default="draft")
    command.add_argument("--guides", type=Path, metavar="FILE", help="pins, as JSON")
    command.add_argument("--paths", choices=("straight", "arcs"), default="straight")
    command.add_argument(
        "--mask", type=Path, metavar="PICTURE", help="white where matches are to be dropped"
    )
    timing = command.add_argument_group("timing")
    timing.add_argument(
        "--frames", type=int, metavar="N", help="frames in all, keys included (default: 24 a gap)"
    )
    timing.add_argument("--at", default="", metavar="1,7,19", help="each key's frame number")
    timing.add_argument(
        "--timing",
        default="",
        help="linear, ease-in, ease-out, ease-in-out, hold, bezier(a,b,c,d) or positions like "
        "0,1/8,0.4,1; for all gaps, or one for each",
    )
    timing.add_argument(
        "--on",
        default="1",
        metavar="N",
        help="show each drawing for N frames; for all gaps, or one for each",
    )
    timing.add_argument(
        "--hold",
        default="1",
        metavar="N",
        help="show each key for N frames; for all keys, or one for each",
    )
    timing.add_argument("--loop", action="store_true", help="go on from the last key to the first")
    timing.add_argument(
        "--fps", default="24", metavar="R", help="the rate of a video output (default: 24)"
    )
    add_guidance(command)
    add_sampling(command)


def add_video(command: ArgumentParser) -> None:
    command.add_argument("input", type=Path, metavar="IN", help="a video or a folder of frames")
    add_rendering(command)
    rate = command.add_mutually_exclusive_group()
    rate.add_argument("--factor", metavar="X", help="multiply the frame rate: 2, 2.5, 5/4")
    rate.add_argument("--fps", metavar="R", help="the new frame rate: 60, 23.976, 30000/1001")
    command.add_argument(
        "--speed", metavar="S", help="0.25 is slow motion; a list such as 1,0.25,1 is a ramp"
    )
    ending = command.add_mutually_exclusive_group()
    ending.add_argument(
        "--loop", action="store_true", help="go on from the last frame to the first"
    )
    ending.add_argument(
        "--end-on-last", action="store_true", help="end on the last frame, not at the same duration"
    )
    command.add_argument(
        "--holds",
        choices=("keep", "smooth"),
        default="keep",
        help="what becomes of repeated frames",
    )
    command.add_argument(
        "--cuts",
        default="auto",
        metavar="auto|none|LIST",
        help="the frames, from 1, that start a new shot",
    )
    command.add_argument(
        "--repeats",
        default="auto",
        metavar="auto|none|LIST",
        help="the frames that repeat the one before",
    )
    command.add_argument(
        "--input-fps", metavar="R", help="the rate of a folder of frames (default: 24)"
    )
    command.add_argument(
        "--range", metavar="101-200", help="make only these output frames, as PNGs"
    )


def add_train(command: ArgumentParser) -> None:
    command.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="videos; for IAM-VFI also pictures to use as textures, or else Vimeo-90K",
    )
    command.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="OUT",
        help="IAM-VFI's .safetensors file, or a folder for FCVG's two",
    )
    command.add_argument("--engine", choices=("iamvfi", "fcvg"), default="iamvfi")
    command.add_argument(
        "--overwrite", action="store_true", help="replace weights that another run wrote"
    )
    command.add_argument("--seed", type=int, default=0)
    add_device(command)
    iamvfi = command.add_argument_group("--engine iamvfi")
    iamvfi.add_argument("--length", type=float, default=1.0, help="multiplies every phase's steps")
    iamvfi.add_argument(
        "--start",
        metavar="PATH|shipped",
        help="weights to fine-tune, as for --weights (default: from scratch)",
    )
    iamvfi.add_argument(
        "--backbone",
        choices=("pyramid", "ifnet"),
        help="from scratch: our networks (the default), or the paper's",
    )
    iamvfi.add_argument(
        "--stage", type=int, choices=(1, 2), help="only the experts, or only the map and synthesis"
    )
    fcvg = command.add_argument_group("--engine fcvg")
    fcvg.add_argument("--steps", type=int, default=70_000)
    fcvg.add_argument("--rate", type=float, default=1e-6, help="the learning rate")
    fcvg.add_argument("--size", type=int, nargs=2, default=(512, 320), metavar=("W", "H"))
    fcvg.add_argument("--model-frames", type=int, default=Shot.model_frames)
    fcvg.add_argument(
        "--from-svd", action="store_true", help="start from SVD alone, not from FCVG's weights"
    )
    add_guidance(command)


def add_evaluate(command: ArgumentParser) -> None:
    command.add_argument(
        "folder",
        type=Path,
        metavar="FOLDER",
        help="videos and folders of frames, or Vimeo-90K, or SNU-FILM",
    )
    command.add_argument("--engine", choices=("iamvfi", "draft", "fcvg"), default="iamvfi")
    command.add_argument(
        "--gaps",
        default="",
        metavar="2,8",
        help="how many frames apart the keys are (default: 2,8)",
    )
    command.add_argument(
        "--at", default="0.5", metavar="1/4,1/2", help="where in each gap to score (default: 0.5)"
    )
    command.add_argument(
        "--count", type=int, metavar="N", help="gaps from each clip (default: 5), or from each list"
    )
    command.add_argument(
        "--lpips", action="store_true", help="add LPIPS; needs `pip install lpips`"
    )
    command.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("evaluation"),
        metavar="OUT",
        help="a folder for scores.csv and worst.png (default: evaluation)",
    )
    command.add_argument("--overwrite", action="store_true", help="replace those two files")
    add_interpolator(command)
    add_guidance(command)
    add_sampling(command)


def parser() -> ArgumentParser:
    root = Parser(
        prog="inbetween", description="The frames between keyframes, and smoother footage."
    )
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    add_keys(commands.add_parser("keys", help="make the frames between keys"))
    add_video(commands.add_parser("video", help="change the frame rate or the speed of footage"))
    add_train(commands.add_parser("train", help="train IAM-VFI, or fine-tune FCVG"))
    add_evaluate(commands.add_parser("evaluate", help="score an engine against real frames"))
    models = commands.add_parser(
        "models", help="list the model files, with their sources and terms"
    )
    add_library(models)
    models.add_argument(
        "--download",
        nargs="+",
        default=[],
        metavar="NAME",
        help="fetch these files from their makers",
    )
    return root
