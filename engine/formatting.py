"""Sizes, times and tables as text. Standard library only."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..i18n import tr


@dataclass(frozen=True)
class AreaUnit:
    name: str
    """As it is asked for, and as the names of columns end."""
    size: float
    """In square metres, or in pixels."""

    @property
    def symbol(self) -> str:
        return {"m2": "m²", "km2": "km²", "acres": tr("acres"), "px": tr("pixels")}.get(self.name, self.name)

    @property
    def decimals(self) -> int:
        """Enough for a hundredth of a square metre."""
        return 2 + round(math.log10(self.size))

    def number(self, size: float, scale: float | None = None) -> str:
        """With the decimals that show two figures of `scale`, so that a table's numbers line up."""
        value, scale = size / self.size, (scale or size) / self.size
        figures = 1 - math.floor(math.log10(scale)) if scale > 0 else 0
        return f"{value:,.{0 if self.size == 1 else min(max(figures, 1), self.decimals - 2)}f}"

    def text(self, size: float) -> str:
        return f"{self.number(size)} {self.symbol}"


UNITS = {name: AreaUnit(name, size) for name, size in (("m2", 1), ("ha", 1e4), ("km2", 1e6), ("acres", 4046.8564224))}
PIXELS = AreaUnit("px", 1)


def unit_for(size: float, pixel_size: float | None, most_hectares: float = 100) -> AreaUnit:
    """The unit that suits an area, or a table in which that is the largest."""
    hectares = size / UNITS["ha"].size
    return (
        PIXELS if pixel_size is None else UNITS["m2" if hectares < 1 else "ha" if hectares < most_hectares else "km2"]
    )


def size_text(size: float, pixel_size: float | None) -> str:
    """An area in the unit that suits it."""
    return unit_for(size, pixel_size).text(size)


def two_figures(value: float) -> float:
    """Rounded as a number, for as text 250 would become 2.5e+02."""
    return float(f"{value:.2g}")


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def markdown_table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, ["---"] * len(heads), *rows))
