"""Inbetween: the frames between keyframes, for ComfyUI, the command line and Python."""

from typing import Any

WEB_DIRECTORY = "web"


async def comfy_entrypoint() -> Any:
    from .nodes import InbetweenExtension

    return InbetweenExtension()
