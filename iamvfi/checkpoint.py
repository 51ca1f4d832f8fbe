"""IAM-VFI files: safetensors whose metadata holds the configuration and a format version."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..timeline.errors import InputError
from ..timeline.files import replacing
from .experts import Search
from .model import IAMVFI, Config

FORMAT, VERSION = "inbetween-iamvfi", 1
SHIPPED = Path(__file__).with_name("weights") / "iamvfi.safetensors"


def save(model: IAMVFI, path: Path) -> None:
    weights = {name: x.detach().cpu().half().contiguous() for name, x in model.state_dict().items()}
    config = json.dumps(asdict(model.config))
    with replacing(path) as scratch:
        save_file(weights, scratch, {"format": FORMAT, "version": str(VERSION), "config": config})
        scratch.chmod(0o644)


def load(path: Path = SHIPPED) -> IAMVFI:
    """The model in float32 on the CPU."""
    try:
        with safe_open(path, "pt") as file:
            about = file.metadata() or {}
            if about.get("format") != FORMAT:
                raise InputError(f"{path} is not an IAM-VFI file. Use one from `inbetween train`.")
            if about.get("version") != str(VERSION):
                raise InputError(
                    f"{path} has format version {about.get('version')}, and this release reads "
                    f"version {VERSION}. Update Inbetween."
                )
            weights = {name: file.get_tensor(name).float() for name in list(file.keys())}
        fields = {name: tuple(value) for name, value in json.loads(about["config"]).items()}
        fields["searches"] = tuple(Search(**search) for search in fields["searches"])
        with torch.random.fork_rng(devices=[]):
            model = IAMVFI(Config(**fields))
        model.load_state_dict(weights)
    except (
        OSError,
        SafetensorError,
        KeyError,
        TypeError,
        RuntimeError,
        json.JSONDecodeError,
    ) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Copy it again.") from error
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return model.eval().requires_grad_(False)
