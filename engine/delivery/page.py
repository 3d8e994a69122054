"""The report: one HTML page that needs no other file and no network."""

import base64
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from ..records.files import TRANSITION_CHART
from ..records.run import Run
from ..records.transitions import read_transitions
from ..records.verdicts import REJECTED
from ..records.wording import accuracy_texts, size_text
from .overview import draw_overview
from .tally import Tally, tally

TEMPLATE = Path(__file__).parents[2] / "resources" / "report" / "page.html"


def report_page(run: Run) -> str:
    record, model = run.record, run.record["model"]
    if run.kind == "change":
        total = tally(run)
        title, sections = f"Changes from {run.names[0]} to {run.names[1]}", _change_sections(run, total)
        settings = "threshold {threshold:g}, minimum area {min_area:g}".format(**record["job"])
        method = f"{model['name']}, {settings} {'m²' if run.pixel_size else 'pixels'}. {model['change']}"
    else:
        total, title, method = Tally(), f"Land cover of {run.names[0]}", f"{model['name']}."
        areas = sorted(record["result"]["areas"].items(), key=lambda item: -item[1])
        rows = [(name, size_text(area, run.pixel_size)) for name, area in areas if area]
        sections = {"Totals": _table(("Class", "Area"), rows)}
    unobserved = f"{record['result']['unobserved']:.1%} of the area was not observed."
    made = f"TerraDelta {record['terradelta']}, {record['finished'][:10]}."
    sections["Method"] = _paragraph(
        " ".join([method, *record["notes"], unobserved, f"Model terms: {model['terms']}", made])
    )
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=escape(title),
        map=_picture(draw_overview(run, [change["shape"] for change in total.largest]), "jpeg", "Map of the results"),
        sections="".join(f"<section><h2>{name}</h2>{body}</section>" for name, body in sections.items()),
    )


def _change_sections(run: Run, total: Tally) -> dict[str, str]:
    def size(value: float) -> str:
        return size_text(value, run.pixel_size)

    standing = [verdict for verdict in total.counts if verdict != REJECTED]
    rows = [
        (verdict.capitalize(), f"{count:,}", size(total.sizes[verdict]))
        for verdict, count in sorted(total.counts.items())
    ]
    rows.append(
        ("All but rejected", f"{sum(total.counts[v] for v in standing):,}", size(sum(total.sizes[v] for v in standing)))
    )
    measured = accuracy_texts(run) or ["Not measured on this imagery."]
    sections = {"Totals": _table(("Changes", "Number", "Area"), rows), "Accuracy": "".join(map(_paragraph, measured))}
    if total.largest:
        largest = [(n, size(c["size"]), c["verdict"], _story(c)) for n, c in enumerate(total.largest, 1)]
        sections["Largest changes"] = _table(("", "Area", "Verdict", "Notes"), largest)
    if read_transitions(run.folder):
        chart = (run.folder / TRANSITION_CHART).read_bytes()
        sections["From what to what, before review"] = _picture(chart, "png", "Areas by transition")
    return sections


def _story(change: dict[str, Any]) -> str:
    before, after = change.get("class_before"), change.get("class_after")
    return ". ".join(filter(None, [before and after and f"{before} → {after}", change["note"]]))


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(heads: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(heads, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _picture(data: bytes, kind: str, description: str) -> str:
    return f'<img alt="{description}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'
