import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "timeline": set(),
    "iamvfi": {"timeline"},
    "fcvg": {"iamvfi", "timeline"},
    "cli": {"fcvg", "iamvfi", "timeline"},
    "nodes": {"fcvg", "iamvfi", "timeline"},
}
HOST = {"comfy", "comfy_api", "comfy_execution", "folder_paths", "server"}
SOURCES = [path.relative_to(ROOT) for name in MAY_IMPORT for path in (ROOT / name).rglob("*.py")]


def imports(path):
    """Each import as (whether it is ours, the parts of its name)."""
    for node in ast.walk(ast.parse((ROOT / path).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = list(path.parts[: -node.level]) if node.level else []
            yield bool(node.level), base + (node.module.split(".") if node.module else [])


def test_imports_run_one_way():
    for path in SOURCES:
        for ours, name in imports(path):
            if ours:
                assert name[0] in {path.parts[0], *MAY_IMPORT[path.parts[0]]}, path
                assert "training" not in name or "training" in path.parts or path.name == "train.py"
            else:
                assert name[0] not in {"inbetween", *MAY_IMPORT}, path
                assert name[0] not in HOST or path == Path("nodes/host.py"), path


def test_every_package_is_listed_for_the_wheel():
    listed = (ROOT / "pyproject.toml").read_text()
    for path in SOURCES:
        assert f'"{".".join(["inbetween", *path.parent.parts])}"' in listed


@pytest.mark.parametrize("module", ["iamvfi.training.recipe", "fcvg.draft.engine", "cli.train"])
def test_networks_and_training_import_without_pyav(module):
    program = f"import sys; sys.modules['av'] = None; import inbetween.{module}"
    assert subprocess.run([sys.executable, "-c", program], cwd=os.sep).returncode == 0
