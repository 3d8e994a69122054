"""How QGIS shades the zones: by the share of each that changed, or by its main class."""

from html import escape
from itertools import pairwise
from string import Template

import numpy as np
from numpy.typing import NDArray

from ...i18n import tr
from ...models.legends import rgb_of
from ..formatting import two_figures
from ..runs.layers import stock_style

SHADES = ("#fed976", "#feb24c", "#fd8d3c", "#f03b20", "#bd0026")
OPACITY = 170

Rule = tuple[str, str, str | None]
"""A filter, its text in the legend, and a colour or none."""


def shaded_by_change(percent: NDArray[np.float64]) -> str:
    """About as many changed zones get each shade. The limits are round numbers."""
    changed = percent[percent > 0]
    quantiles = np.quantile(changed, np.linspace(0, 1, len(SHADES) + 1)[1:-1]) if len(changed) else changed
    limits = sorted({limit for value in quantiles if (limit := two_figures(value)) < changed.max()})
    shades = [SHADES[round(place)] for place in np.linspace(len(SHADES) - 1, 0, len(limits) + 1)][::-1]
    rules: list[Rule] = [
        ("changed_pct = 0 AND unobserved_pct < 100", tr("No change"), None),
        ("changed_pct = 0 AND unobserved_pct = 100", tr("Not observed"), "#9e9e9e"),
    ]
    for (least, most), shade in zip(pairwise([0, *limits, 100]), shades, strict=True):
        text = tr("over {least:g} % changed", least=least) if most == 100 else tr("up to {most:g} % changed", most=most)
        rules.append((f"changed_pct > {least} AND changed_pct <= {most}", text, shade))
    return _style(rules)


def shaded_by_class(classes: dict[str, str]) -> str:
    quoted = {name: name.replace("\\", "\\\\").replace("'", "''") for name in classes}
    rules: list[Rule] = [(f"main_class = '{quoted[name]}'", name, colour) for name, colour in classes.items()]
    return _style([*rules, ("main_class IS NULL", tr("Not observed"), None)])


def _style(rules: list[Rule]) -> str:
    entries, symbols = [], []
    for index, (condition, text, colour) in enumerate(rules):
        entries.append(f'<rule key="{index}" symbol="{index}" filter="{escape(condition)}" label="{escape(text)}"/>')
        fill = ",".join(map(str, (*rgb_of(colour), OPACITY))) if colour else "0,0,0,0"
        symbols.append(Template(stock_style("zone")).substitute(name=index, fill=fill, line="235,235,235,200"))
    return Template(stock_style("rules")).substitute(rules="".join(entries), symbols="".join(symbols))
