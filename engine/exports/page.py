"""The report: one HTML page that needs no other file and no network."""

import base64
import io
from html import escape
from pathlib import Path
from string import Template

from ...i18n import tr
from ..events import PageTable
from ..runs.transition_chart import draw_transitions
from .captions import credits_text, default_title, method_text, picture_captions
from .overview import Overview
from .summary import Summary
from .transition_totals import reviewed_transitions
from .wording import accuracy_texts
from .zone_pages import zone_tables

TEMPLATE = Path(__file__).parents[2] / "resources" / "report" / "page.html"


def report_page(summary: Summary) -> str:
    run, findings, overview = summary.run, summary.findings, Overview(summary)
    sections = [_table_section(table) for table in summary.totals()]
    measured = "\n".join(accuracy_texts(run, summary.unit)) or tr("Not measured on this imagery.")
    sections.append(_section(tr("Accuracy"), "".join(map(_paragraph, measured.splitlines()))))
    if summary.largest:
        sections.append(_table_section(summary.largest_table(), wide=True))
    if summary.by_zone:
        sections += [_table_section(table, wide=True) for table in zone_tables(summary.by_zone, summary.unit)]
    if findings.notes:
        sections.append(_section(tr("Notes"), "".join(map(_paragraph, findings.notes)), wide=True))
    if chart := _transitions(summary):
        sections.append(_section(tr("From what to what"), chart, wide=True))
    sections.append(_section(tr("Method"), _paragraph(method_text(findings))))
    sections.append(_section(tr("Credits"), _paragraph(credits_text(run))))
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=escape(findings.handover.title or default_title(run)),
        subtitle=escape(summary.subtitle()),
        pictures="".join(map(_figure, overview.pictures(), picture_captions(run))),
        legend="".join(_legend_entry(text, colour) for text, colour in overview.legend()),
        sections="".join(sections),
    )


def _transitions(summary: Summary) -> str:
    if not (table := reviewed_transitions(summary.run, summary.batches)):
        return ""
    draw_transitions(table, summary.run.labelled_dates(), file := io.BytesIO(), summary.unit)
    return _picture(file.getvalue(), "png", tr("Areas by transition"))


def _section(title: str, body: str, wide: bool = False) -> str:
    opening = '<section class="wide">' if wide else "<section>"
    return f"{opening}<h2>{escape(title)}</h2>{body}</section>"


def _paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table_section(table: PageTable, wide: bool = False) -> str:
    def line(cells: list[str], tag: str) -> str:
        kinds = (' class="number"' * (place in table.numeric) for place in range(len(cells)))
        return (
            "<tr>"
            + "".join(f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))
            + "</tr>"
        )

    rows = "".join(line(row, "td") for row in table.rows)
    body = f"<table><thead>{line(table.heads, 'th')}</thead><tbody>{rows}</tbody></table>"
    return _section(table.title, body, wide)


def _legend_entry(text: str, colour: str) -> str:
    return f'<span><i style="background: {escape(colour)}"></i>{escape(text)}</span>'


def _figure(jpeg: bytes, caption: str) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{_picture(jpeg, 'jpeg', caption)}</figure>"


def _picture(data: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'
