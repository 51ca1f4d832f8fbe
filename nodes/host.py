"""Every call into ComfyUI, in one place."""

import logging
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import folder_paths
import torch
from comfy import model_management
from comfy.model_patcher import ModelPatcher
from comfy.utils import ProgressBar
from comfy_api.latest import ComfyExtension, InputImpl, io, ui
from comfy_execution.graph_utils import ExecutionBlocker
from server import PromptServer
from torch import nn

from ..fcvg.model_files import Library

__all__ = ["ComfyExtension", "ExecutionBlocker", "InputImpl", "ProgressBar", "io", "ui"]

CATEGORY = "Inbetween"
FOLDER = "inbetween"


def register_folders() -> None:
    folder_paths.add_model_folder_path(FOLDER, str(Path(folder_paths.models_dir, FOLDER)))


def folders(kind: str) -> list[Path]:
    return [Path(path) for path in folder_paths.get_folder_paths(kind)]


def file_names(kind: str) -> list[str]:
    return [name for name in folder_paths.get_filename_list(kind) if name.endswith(".safetensors")]


def library(download: bool = False) -> Library:
    return Library(folders, "turn on the node's `download`", download, progress)


def output_stem(prefix: str) -> Path:
    """A new name in the output folder, or with no prefix in the temporary one."""
    if not prefix:
        return Path(folder_paths.get_temp_directory(), f"inbetween_{uuid.uuid4().hex}")
    folder, name, number, *_ = folder_paths.get_save_image_path(
        prefix, folder_paths.get_output_directory()
    )
    return Path(folder, f"{name}_{number:05}_")


def saved(path: Path, temporary: bool) -> Any:
    """How the frontend is told of a file."""
    root = folder_paths.get_temp_directory() if temporary else folder_paths.get_output_directory()
    subfolder = path.parent.resolve().relative_to(Path(root).resolve()).as_posix()
    return ui.SavedResult(
        path.name,
        "" if subfolder == "." else subfolder,
        io.FolderType.temp if temporary else io.FolderType.output,
    )


def trim_of(video: Any) -> tuple[float, float]:
    """A VIDEO's start and duration in seconds. ComfyUI 0.18 has no public way to ask."""
    if hasattr(video, "get_active_trim_window"):
        return video.get_active_trim_window()
    start, duration = (
        getattr(video, f"_VideoFromFile__{name}", 0) for name in ("start_time", "duration")
    )
    return max(video._get_raw_duration() + start, 0) if start < 0 else start, duration


def device() -> torch.device:
    return model_management.get_torch_device()


def precision() -> torch.dtype:
    return torch.float16 if model_management.should_use_fp16(device()) else torch.float32


def svd_precision() -> torch.dtype:
    dtype = model_management.unet_dtype(
        device(), supported_dtypes=[torch.float16, torch.bfloat16, torch.float32]
    )
    return dtype if dtype.itemsize > 1 else precision()


def managed(model: nn.Module) -> Any:
    """Hand a model to the memory manager, which unloads it when it needs the room."""
    return ModelPatcher(model, device(), model_management.unet_offload_device())


def load(patcher: Any, memory: int) -> None:
    """Bring a whole model to the device, with `memory` bytes free beside it."""
    model_management.load_models_gpu([patcher], memory_required=memory, force_full_load=True)


def check_cancelled() -> None:
    model_management.throw_exception_if_processing_interrupted()


def progress(items: Iterable[Any], total: int, label: str) -> Iterator[Any]:
    bar = ProgressBar(max(total, 1))
    for item in items:
        check_cancelled()
        yield item
        bar.update(1)


def tell(node: Any, text: str) -> None:
    """Show text on a running node, and in the log."""
    logging.log(logging.WARNING if "WARNING" in text else logging.INFO, "Inbetween: %s", text)
    PromptServer.instance.send_progress_text(text, node.hidden.unique_id)
