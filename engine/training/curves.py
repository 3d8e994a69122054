"""A training run's history, as a table and a plot."""

import csv
from importlib.util import find_spec
from pathlib import Path

from ..charts import chart

History = list[dict[str, float]]


def write_curves(history: History, folder: Path) -> None:
    """Write history.csv and, unless this is a bare machine without matplotlib, curves.png."""
    with (folder / "history.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, history[0])
        table.writeheader()
        table.writerows(history)
    if find_spec("matplotlib") is None:
        return
    panels = {"Training loss": ["loss"], "Validation, %": ["precision", "recall", "f1"]}
    with chart(folder / "curves.png", 9, 3.4) as figure:
        for axes, (title, names) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for name in names:
                axes.plot([row["step"] for row in history], [row[name] for row in history], marker=".", label=name)
            axes.set(title=title, xlabel="step")
            axes.grid(alpha=0.3)
            axes.legend()
