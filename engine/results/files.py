"""The names in a run folder. Standard library only: the plugin opens these files too."""

from pathlib import Path

FORMAT = 1
RECORD = "run.json"
"""Written last: a folder that has it holds a finished run."""
PROBABILITY, MASK, CHANGES = "probability.tif", "mask.tif", "changes.gpkg"
LAYERS = {"changes": CHANGES, "mask": MASK, "probability": PROBABILITY}
"""Each result by the name of its layer and of its style, topmost first."""
UNFINISHED = "unfinished"


def style_file(layer: str) -> Path:
    return Path(__file__).parents[2] / "resources" / "styles" / f"{layer}.qml"
