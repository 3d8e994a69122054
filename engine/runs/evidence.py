"""The bands of a heatmap of change that follow its first, and how each is drawn. Standard library only."""

from __future__ import annotations

from string import Template

from ...i18n import tr
from .layers import stock_style

EVIDENCE = {"for, before": "#00e676", "for, after": "#ff6d00"}
EVIDENCE_AT_A_PLACE = {**EVIDENCE, "against, before": "#00b0ff", "against, after": "#d500f9"}


def evidence_styles(bands: int) -> dict[str, str]:
    """By its title, the style of each of those bands that a heatmap has."""
    titles = (
        tr("Before: for change"),
        tr("After: for change"),
        tr("Before: against change"),
        tr("After: against change"),
    )
    style, colours = Template(stock_style("evidence")), list(EVIDENCE_AT_A_PLACE.values())
    return {titles[index]: style.substitute(band=index + 2, colour=colours[index]) for index in range(bands - 1)}
