"""Printing results. Users' own words are never read as markup."""

import json
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from compolab.core.symbols import Tokens, plain_text
from compolab.data.options import Unit
from compolab.data.tokens import spell


def console(*, stderr: bool = False) -> Console:
    """A console that prints text as it is. Into a file or a pipe, it does not wrap."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if is_terminal else 200,
    )


def print_json(document: Mapping[str, Any]) -> None:
    """The whole output of a command under `--json`."""
    print(json.dumps(document, indent=1))


def print_facts(facts: Mapping[str, object]) -> None:
    """Names and values in two columns. A value of None is left out."""
    shown = {name: value for name, value in facts.items() if value is not None}
    width = max(map(len, shown))
    for name, value in shown.items():
        print(f"{name:<{width}}  {f'{value:,}' if type(value) is int else value}")


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    """A table whose first columns hold words, and the others numbers."""
    if not (rows := [list(map(plain_text, row)) for row in rows]):
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        # In a narrow terminal the headings wrap, and the entries stay whole.
        width = max(map(cell_len, [*heading.split(), *(row[place] for row in rows)]), default=0)
        table.add_column(
            heading,
            justify="left" if place < text_columns else "right",
            width=width,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*row)
    console().print(table)


def print_paragraphs(paragraphs: Iterable[str]) -> None:
    """Sentences for people, each paragraph after an empty line."""
    for paragraph in paragraphs:
        print(f"\n{textwrap.fill(plain_text(paragraph), 80, break_on_hyphens=False)}")


def print_outputs(outputs: Iterable[Tokens | None], unit: Unit | None = None) -> None:
    """One line for each output of a model or a machine."""
    sys.stdout.writelines(f"{spell(output, unit)}\n" for output in outputs)
