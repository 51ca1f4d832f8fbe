"""Other interpolators to compare with."""

import runpy


def peers(path=None):
    """From a Python file whose `rife(ensemble)` gives a function like `interpolate`."""
    if not path:
        return {}
    rife = runpy.run_path(path)["rife"]
    return {"RIFE": rife(False), "RIFE ensemble": rife(True)}
