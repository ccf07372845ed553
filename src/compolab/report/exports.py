"""Tables as CSV, Markdown and LaTeX, in each of which users' words stay text."""

import csv
import io
import re
from collections.abc import Callable

from compolab.core.spelling import TextTable
from compolab.core.symbols import plain_text
from compolab.report.results_csv import inert

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "–": "--",
    "−": "$-$",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}


def as_csv(table: TextTable) -> str:
    """The entries as they are shown. `results.csv` has the unrounded figures."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        map(inert, row) for row in (table.headings, *table.rows)
    )
    return text.getvalue()


def as_markdown(table: TextTable) -> str:
    """A pipe table."""

    def line(row: list[str]) -> str:
        cells = (re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", plain_text(cell)) for cell in row)
        return f"| {' | '.join(cells)} |\n"

    rule = ["---" if place < table.text_columns else "---:" for place in range(len(table.headings))]
    return "".join(map(line, (table.headings, rule, *table.rows)))


def as_latex(table: TextTable) -> str:
    """A `tabular` with the rules of the package booktabs."""
    head, *rows = (
        " & ".join(plain_text(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in (table.headings, *table.rows)
    )
    columns = "l" * table.text_columns + "r" * (len(table.headings) - table.text_columns)
    lines = (
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        head,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    )
    return "".join(f"{line}\n" for line in lines)


FORMATS: dict[str, Callable[[TextTable], str]] = {"csv": as_csv, "md": as_markdown, "tex": as_latex}
