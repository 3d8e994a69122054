"""Charts, drawn with matplotlib, which is slow to import and so is loaded only here, when needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def chart(target: Path | IO[bytes], width: float, height: float, dpi: int = 110, kind: str = "png") -> Iterator[Any]:
    """A figure of this size in inches, saved on leaving. Names in it stay text, dollar signs too."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        figure.savefig(target, dpi=dpi, format=kind)
