"""The chart of changed area by transition."""

from pathlib import Path
from typing import IO

from ...i18n import tr
from ..charts import chart
from ..formatting import AreaUnit, unit_for
from .run import Run
from .transition_table import UNLABELLED, Transition, bar_colours

MOST_BARS = 10


def draw_transitions(
    table: list[Transition], covers: dict[str, Run], target: Path | IO[bytes], unit: AreaUnit | None = None
) -> None:
    """A bar for each of the largest transitions, in the colour of what the ground became."""
    rows = [(row.before, row.after, row.area_m2) for row in table[:MOST_BARS]]
    unit = unit or unit_for(max((area for *_, area in rows), default=0), 1.0)
    with chart(target, 7, 0.9 + 0.32 * max(len(rows), 1)) as figure:
        axes = figure.subplots()
        names = [
            tr("Unlabelled: small, unsure or drawn") if before == after == UNLABELLED else f"{before:.28} → {after:.28}"
            for before, after, _ in rows
        ]
        sizes, fills = [area / unit.size for *_, area in rows], bar_colours(table[:MOST_BARS], covers)
        bars = axes.barh(range(len(rows)), sizes, color=fills, tick_label=names)
        axes.bar_label(bars, [unit.text(area) for *_, area in rows], padding=3)
        axes.set(xlabel=unit.symbol)
        axes.margins(x=0.18)
        axes.invert_yaxis()
