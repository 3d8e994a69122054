"""Which layers a run has, and how QGIS draws them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

from ...i18n import tr
from ...models.legends import rgb_of
from ..kinds import COLOURS as KIND_COLOURS
from ..kinds import OTHER, kind_text
from ..plan import DNBR, KIND, MAGNITUDE
from . import severity
from .date_colours import date_colours
from .files import CHANGES, ERRORS, GRADCAM, LABEL_POLYGONS, LABELS, MASK, PROBABILITY, REVIEW
from .run import Run
from .verdicts import verdict_text

STYLES = Path(__file__).parents[2] / "resources" / "styles"
ERROR_KINDS = {
    "Unchanged, and not marked": "#000000",
    "False alarm": "#ff0000",
    "Missed": "#00ff00",
    "Found": "#ffffff",
}
"""The LDGNet paper's four colours, by the value 2 x truth + marked."""
VERDICT_COLOURS = {"accepted": "#00e676", "rejected": "#9e9e9e", "missed": "#00b0ff", "checked": "#ffffff"}
ERRORS_ON_MAP = {"False alarm": "#ff1744", "Missed": VERDICT_COLOURS["missed"], "Found": VERDICT_COLOURS["accepted"]}
"""From the value 1 on, so that the imagery shows where nothing changed."""
REVIEWED_COLOURS = {"unreviewed": KIND_COLOURS[OTHER]} | {
    name: VERDICT_COLOURS[name] for name in ("accepted", "missed", "rejected")
}
FAINT_FILL = 20
"""The opacity inside an outline, of 255."""
VEIL, VEIL_OPACITY = "#d9d9d9", 0.7
"""Over the ground on a page that was outside the area, or hidden."""


@dataclass(frozen=True)
class Layer:
    name: str
    """Of its table in an export."""
    file: Path
    style: str
    """QML."""
    table: str | None = None
    """A vector layer's name in its file."""
    shown: bool = True


def layers_of(run: Run) -> list[Layer]:
    """Those whose files are there, topmost first."""
    folder = run.folder
    layers = [Layer("gradcam", folder / GRADCAM, stock_style("gradcam"))]
    if run.kind == "change":
        layers = [
            Layer("review", folder / REVIEW, review_style(), "verdicts"),
            Layer(
                "changes",
                folder / CHANGES,
                dated_style(run) if run.plan.series else changes_style(run.plan.kinds),
                "changes",
            ),
            Layer("errors", folder / ERRORS, paletted(ERRORS_ON_MAP, 1, opacity=0.65)),
            *layers,
            *_measured_layers(run),
            # Severity and magnitude cover the same ground, and say more.
            Layer(
                "mask",
                folder / MASK,
                stock_style("mask"),
                shown=not run.plan.series and (bool(run.plan.members) or not run.plan.measures),
            ),
            Layer("probability", folder / PROBABILITY, stock_style("probability"), shown=False),
        ]
        others = (output.name for output in run.plan.outputs[1:] if not output.span)
        for name in (name for name in others if name != KIND):
            layers.append(Layer(name, folder / f"{name}.tif", stock_style("probability"), shown=False))
        for date, cover in reversed(run.labelled_dates().items()):
            layers.append(Layer(f"labels_{date}", cover.folder / LABELS, paletted(cover.classes, 1), shown=False))
    else:
        polygons = categorised("class", run.classes, fill=180, line=0)
        layers.append(Layer("label_polygons", folder / LABEL_POLYGONS, polygons, "labels", shown=False))
        layers.append(Layer("labels", folder / LABELS, paletted(run.classes, 1)))
    strangers = [folder / name for name in (ERRORS, GRADCAM) if not run.has(name)]
    return [layer for layer in layers if layer.file.is_file() and layer.file not in strangers]


def _measured_layers(run: Run) -> list[Layer]:
    layers = []
    for name in (output.name for output in run.plan.measures):
        if name == DNBR:
            classes = {severity.severity_text(name): colour for name, colour in severity.COLOURS.items()}
            layers.append(Layer(severity.SEVERITY, run.folder / severity.RASTER, paletted(classes, 1, opacity=0.8)))
        style = stock_style(name if name in (DNBR, MAGNITUDE) else "probability")
        layers.append(Layer(name, run.folder / f"{name}.tif", style, shown=name == MAGNITUDE))
    return layers


def stock_style(name: str) -> str:
    return (STYLES / f"{name}.qml").read_text(encoding="utf-8")


def veil() -> dict[str, str]:
    return {tr("Not examined"): VEIL}


def review_style() -> str:
    return categorised("verdict", VERDICT_COLOURS, fill=25, line=255)


def changes_style(kinds: Sequence[str] = (OTHER,)) -> str:
    if list(kinds) == [OTHER]:
        return Template(stock_style("changes")).substitute(symbols=_outline(0, KIND_COLOURS[OTHER]))
    return _outlines("kind", {kind: (kind_text(kind), KIND_COLOURS[kind]) for kind in kinds})


def dated_style(run: Run, field: str = "first_seen", others: dict[str, str] | None = None) -> str:
    """A series' changes by the day on which they were first seen."""
    colours = date_colours(run.plan.periods) | (others or {})
    symbols = [_outline(index, colour, fill=60, hatched=True) for index, colour in enumerate(colours.values())]
    return _categories(field, {day: day for day in colours}, symbols, "dated")


def reviewed_legend(run: Run) -> dict[str, tuple[str, str]]:
    """Text and colour for changes that carry verdicts: by kind unless rejected, or by verdict if kinds are unknown."""
    if run.plan.kinds == [OTHER]:
        return {verdict: (verdict_text(verdict), colour) for verdict, colour in REVIEWED_COLOURS.items()}
    kinds = {kind: (kind_text(kind), KIND_COLOURS[kind]) for kind in (*run.plan.kinds, OTHER)}
    return kinds | {"rejected": (verdict_text("rejected").capitalize(), VERDICT_COLOURS["rejected"])}


def reviewed_changes_style(run: Run) -> str:
    """For an export, where the changes carry their verdicts."""
    if run.plan.series:
        others = {verdict: VERDICT_COLOURS[verdict] for verdict in ("missed", "rejected")}
        return dated_style(run, "if(verdict IN ('missed', 'rejected'), verdict, first_seen)", others)
    legend = reviewed_legend(run)
    return _outlines("if(verdict = 'rejected', verdict, kind)" if OTHER in legend else "verdict", legend)


def _outline(name: int, colour: str, fill: int = FAINT_FILL, hatched: bool = False) -> str:
    """Where the colour does not tell the kind, `hatched` sets regrowth and the like apart."""
    rgb = ",".join(map(str, rgb_of(colour)))
    return Template(stock_style("outline")).substitute(name=name, fill=fill, rgb=rgb, hatched=str(hatched).lower())


def _outlines(field: str, legend: dict[str, tuple[str, str]]) -> str:
    symbols = [_outline(index, colour) for index, (_, colour) in enumerate(legend.values())]
    return _categories(field, {value: text for value, (text, _) in legend.items()}, symbols)


def paletted(classes: dict[str, str], first: int, opacity: float = 0.7) -> str:
    entries = (
        f'<paletteEntry value="{value}" color="{colour}" alpha="255" label="{escape(name)}"/>'
        for value, (name, colour) in enumerate(classes.items(), first)
    )
    return Template(stock_style("paletted")).substitute(opacity=opacity, entries="".join(entries))


def categorised(field: str, classes: dict[str, str], fill: int, line: int) -> str:
    """`fill` and `line` are opacities from 0 to 255."""
    symbols = []
    for index, colour in enumerate(classes.values()):
        rgb = ",".join(map(str, rgb_of(colour)))
        symbols.append(Template(stock_style("fill")).substitute(name=index, fill=f"{rgb},{fill}", line=f"{rgb},{line}"))
    return _categories(field, {name: name for name in classes}, symbols)


def _categories(field: str, texts: dict[str, str], symbols: list[str], template: str = "categorised") -> str:
    categories = (
        f'<category symbol="{index}" value="{escape(value)}" label="{escape(text)}" render="true"/>'
        for index, (value, text) in enumerate(texts.items())
    )
    parts = {"field": escape(field), "categories": "".join(categories), "symbols": "".join(symbols)}
    return Template(stock_style(template)).substitute(parts)
