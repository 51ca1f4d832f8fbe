import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support.browser import CHROMIUM, frontend
from support.media import click_time, read_video

pytestmark = [
    pytest.mark.host,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed."),
]
TEMPLATES = Path(__file__).parent.parent.parent / "workflows"
FCVG = {
    "seed": 0,
    "takes": "1",
    "steps": 25,
    "control_weight": 1,
    "guidance": 3,
    "finish": True,
    "model_frames": 25,
}
EXPECTED = {
    "Draft between two keys": (
        13,
        "InbetweenTimingChart",
        {"keys_at": "1, 13", "timing": "ease-in-out", "on": "1"},
    ),
    "Keys with timing and pins": (
        21,
        "InbetweenTimingChart",
        {"timing": "ease-in\nease-out", "loop": False},
    ),
    "Cels with alpha on twos": (
        16,
        "InbetweenTimingChart",
        {"keys_at": "1, 9, 17", "on": "2", "loop": True},
    ),
    "FCVG with lines and pose": (25, "InbetweenFCVGSampler", FCVG),
    "FCVG then IAM-VFI": (49, "InbetweenFCVGSampler", FCVG),
    "Video to 60 fps": (
        75,
        "InbetweenVideo",
        {"format": "mp4", "target_fps": 60, "preset": "quality", "cuts": "auto"},
    ),
    "Motion complexity map": (
        0,
        "InbetweenIAMVFI",
        {"source_fps": 12, "factor": 2, "ending": "last frame"},
    ),
}
"""Each template's number of saved frames, and some of its widgets."""
RUN = """() => new Promise((resolve) => {
  for (const event of ["execution_success", "execution_error"])
    app.api.addEventListener(event, ({ detail }) => resolve(detail.prompt_id), { once: true });
  app.queuePrompt(0, 1);
})"""


@pytest.fixture(scope="module")
def page(server):
    with frontend(server) as opened:
        yield opened


def template(name):
    return json.loads((TEMPLATES / f"{name}.json").read_text())


def load(page, workflow):
    page.evaluate("(workflow) => app.loadGraphData(workflow, true, true)", workflow)


def inputs_of(page, kind):
    prompt = page.evaluate("async () => (await app.graphToPrompt()).output")
    return next(node["inputs"] for node in prompt.values() if node["class_type"] == kind)


def set_widgets(page, kind, **values):
    script = (
        "([kind, values]) => app.graph.findNodesByType(kind)[0]?.widgets.forEach((w) => "
        "w.name in values && (w.value = values[w.name]))"
    )
    page.evaluate(script, [kind, values])


def run(page, server):
    """The files that the graph saves."""
    outputs = server.wait(page.evaluate(RUN)).values()
    files = [
        file for output in outputs for file in output.get("images", []) if file["type"] == "output"
    ]
    return [server.base / "output" / file["subfolder"] / file["filename"] for file in files]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_template_loads_as_meant_and_runs(page, server, request, name):
    count, kind, widgets = EXPECTED[name]
    assert {node["type"] for node in template(name)["nodes"]} <= {*server.info, "MarkdownNote"}
    load(page, template(name))
    assert widgets.items() <= inputs_of(page, kind).items()
    if "FCVG" in name:
        request.getfixturevalue("fcvg_installed")
        set_widgets(page, kind, steps=1, megapixels=0.008, model_frames=3, finish=False)
        set_widgets(page, "InbetweenIAMVFI", preset="fast")
    files = run(page, server)
    if files and files[0].suffix == ".mp4":
        assert len(read_video(files[0])[0]) == count
        assert "Video" not in name or click_time(files[0]) < 0.05
    else:
        assert [Image.open(file).mode for file in files] == ["RGBA"] * count


@pytest.mark.parametrize("vue", [False, True], ids=["classic canvas", "nodes 2.0"])
def test_a_dragged_pin_changes_the_output_and_survives_saving(page, server, vue):
    page.evaluate("(on) => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', on)", vue)
    load(page, template("Keys with timing and pins"))
    set_widgets(page, "InbetweenPins", pins="")
    set_widgets(page, "InbetweenTimingChart", keys_at=f"{1 + vue}, {3 + vue}, {4 + vue}", timing="")
    before = read_video(run(page, server)[0])[0][1]
    editor = page.locator(".inbetween-pins:visible")
    editor.get_by_text("Drag from a point").wait_for()

    def drag(start, end):
        box = editor.locator("canvas").bounding_box()
        for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
            page.mouse.move(
                box["x"] + box["width"] * x / 640, box["y"] + box["height"] * y / 360, steps=3
            )
            then()

    drag((150, 190), (330, 105))
    drag((240, 147), (240, 75))
    drag((500, 250), (600, 250))
    editor.get_by_text("Delete pin").click()
    text = inputs_of(page, "InbetweenPins")["pins"]
    (pin,) = json.loads(text)["pins"]
    assert [*pin["from"], *pin["via"], *pin["to"]] == pytest.approx(
        [150, 190, 240, 75, 330, 105], abs=3
    )

    load(page, json.loads(page.evaluate("JSON.stringify(app.graph.serialize())")))
    assert inputs_of(page, "InbetweenPins")["pins"] == text
    after = read_video(run(page, server)[0])[0][1]
    heights = [
        np.nonzero((frame[:, :400, 0] > 220) & (frame[:, :400, 1] < 90))[0].mean()
        for frame in (before, after)
    ]
    assert heights[0] - heights[1] == pytest.approx(72, abs=8)
