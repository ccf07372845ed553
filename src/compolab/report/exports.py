"""The files of tables and figures, in each of which users' words stay text."""

import csv
import io
import re

import polars as pl

from compolab.core.spelling import TextTable
from compolab.core.symbols import plain_text
from compolab.report.blocks import Chart, TableBlock
from compolab.report.latex import as_latex
from compolab.report.links import is_best
from compolab.report.results_csv import format_csv, inert
from compolab.report.style import encode, paper_style


def as_csv(table: TextTable) -> str:
    """The entries as they are shown. `results.csv` has the unrounded figures."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        map(inert, row) for row in (table.headings, *table.rows)
    )
    return text.getvalue()


def as_markdown(table: TextTable) -> str:
    """The table in Markdown, with pipes between its columns."""

    def spelled(entry: str) -> str:
        escaped = re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", plain_text(entry))
        return f"**{escaped}**" if is_best(entry) else escaped

    def line(row: list[str]) -> str:
        return f"| {' | '.join(map(spelled, row))} |\n"

    rule = ["---" if place < table.text_columns else "---:" for place in range(len(table.headings))]
    return "".join(map(line, (table.headings, rule, *table.rows)))


def table_files(table: TableBlock) -> dict[str, str]:
    """The table's text for each suffix."""
    latex = as_latex(table.content, has_panels=table.has_panels, note=table.note)
    return {"csv": as_csv(table.content), "md": as_markdown(table.content), "tex": latex}


def chart_files(chart: Chart) -> dict[str, bytes]:
    """The figure as SVG and PDF, and its unrounded numbers as CSV."""
    numbers = format_csv(pl.DataFrame(chart.data, strict=False, infer_schema_length=None))
    with paper_style():
        return encode(chart.draw()) | {"csv": numbers.encode()}
