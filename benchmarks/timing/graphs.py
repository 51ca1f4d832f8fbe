"""Each node in a real ComfyUI on the CPU. What it takes has been run, and cached, before it."""

import tempfile
from pathlib import Path

import numpy as np

from support import comfyui
from support.media import write_video

from .interfaces import INPUTS
from .stopwatch import footage, timed


def nodes(server, size):
    graph, frames = comfyui.Graph(server), footage(size, 6)
    write_video(server.base / "clip.mp4", frames, crf=18, pix_fmt="yuv420p")
    keys, batch = graph.given(np.stack(frames[:2])), graph.given(np.stack(frames))
    video = graph.given({"video": [str(server.base / "clip.mp4"), 0, 0]})
    for given in (keys, batch, video):
        graph.add("TestRun", value=given)
    graph.results()
    found = {}

    def clocked(kind, **inputs):
        node = graph.add(f"Inbetween{kind}", **inputs)
        graph.add("TestRun", value=node[0])
        found[kind], _ = timed(graph.results)
        return node

    clocked("ExampleKeys")
    clocked("ExampleVideo")
    clocked("Keys", **{"keys.key0": keys, "keys.key1": keys})
    timing, matches = (
        clocked("TimingChart", keys_at="1, 25")[0],
        clocked("LineMatcher", keys=keys)[0],
    )
    clocked("Pins", keys=keys, matches=matches)
    clocked("ConditionInterpolator", keys=keys, matches=matches, timing=timing)
    clocked("Draft", keys=keys, matches=matches, timing=timing)
    made = clocked("IAMVFI", frames=batch)
    clocked("MCMViewer", frames=made[0], complexity=made[1])
    clocked("Video", video=video)
    return found


def run(device, options):
    print("Seconds at", *INPUTS, "with 6 frames of footage, or 2 keys and 25 frames")
    with tempfile.TemporaryDirectory() as folder, comfyui.running(Path(folder)) as server:
        small, large = (nodes(server, size) for size in INPUTS)
    for name in small:
        print(f"{small[name]:6.2f} {large[name]:6.2f}  {name}")
