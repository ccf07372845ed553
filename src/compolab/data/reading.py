"""The one reader behind every command: `read_dataset` for pairs, and `read_column` for one side."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.memory import without_collection
from compolab.core.symbols import Tokens
from compolab.data.columns import Layout, find_layout, wanted_columns
from compolab.data.dataset import Dataset
from compolab.data.formats import read_table
from compolab.data.formats.table import Table, filled
from compolab.data.options import ReadOptions, Unit
from compolab.data.sidecar import is_generated, with_sidecar
from compolab.data.tokens import are_labels, guess_unit, splitter, tags

_GUESSED_FROM = 10_000
_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", " ": "space"}


def _check_width(
    table: Table, layout: Layout, line: int, cells: list[str], *, ragged: bool
) -> None:
    """Refuse a row whose cells may have slipped into the wrong columns."""
    mark = _SEPARATORS.get(table.separator or "", repr(table.separator))
    is_exact = table.separator not in ("\t", None) and not ragged
    if len(cells) <= max(layout.roles.values()) or (is_exact and len(cells) < layout.width):
        text = (table.separator or " ").join(cells)[:60]
        missing = (
            f"a {mark} is missing in {text!r}" if table.separator else f"there is only {text!r}"
        )
        raise table.error(line, f"expected {max(2, layout.width)} columns, but {missing}")
    if filled(cells) > layout.width and not ragged:
        raise table.error(
            line,
            f"expected {layout.width} columns, but found {filled(cells)}. Quote a cell that holds a "
            f"{mark}, or choose columns with --source-column and --target-column.",
        )


def _read_columns(
    table: Table, layout: Layout, *, ragged: bool
) -> tuple[list[int], list[list[str]]]:
    """The lines of the rows that are not empty, and their cells column by column."""
    width = max(layout.width, max(layout.roles.values()) + 1)
    lines: list[int] = []
    flat: list[str] = []
    for line, cells in table.rows:
        if cells and (cells[0].strip() or filled(cells)):
            if len(cells) != width:
                _check_width(table, layout, line, cells, ragged=ragged)
                cells = (cells + [""] * width)[:width]  # noqa: PLW2901
            lines.append(line)
            flat += cells
    return lines, [flat[column::width] for column in range(width)]


def _require_readable(table: Table, columns: Sequence[int]) -> None:
    if problems := [table.unreadable[column] for column in columns if column in table.unreadable]:
        raise table.error(*min(problems))


def _sample(cells: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, cells[:: len(cells) // _GUESSED_FROM + 1]) if cell]


def _guess_units(
    table: Table, layout: Layout, columns: list[list[str]], options: ReadOptions
) -> ReadOptions:
    sources, targets = (_sample(columns[layout.roles[role]]) for role in ("source", "target"))
    guessed: dict[str, Unit] = {
        # The lemmas of a paradigm table recur too, and are no labels.
        "source": guess_unit(sources, labels=layout.width == 2 and are_labels(sources, None)),
        "target": guess_unit(targets, labels=are_labels(targets, sources)),
    }
    chosen = options.over(
        ReadOptions(source_tokens=guessed["source"], target_tokens=guessed["target"])
    )
    if any(
        unit != "words" and not getattr(options, f"{side}_tokens") for side, unit in guessed.items()
    ):
        notes.warning(
            "%s: sources were split into %s, and targets into %s. "
            "--source-tokens and --target-tokens overrule that.",
            table.name,
            *(
                {"ipa": "IPA segments"}.get(str(unit), unit)
                for unit in (chosen.source_tokens, chosen.target_tokens)
            ),
        )
    return chosen


def _note_oddities(
    data: Dataset, layout: Layout, left_out: list[str], options: ReadOptions
) -> None:
    if left_out and not wanted_columns(options):
        notes.warning(
            "%s: the source is %s and the target %s. Left out: %s. --source-column, "
            "--target-column, --feature-column and --group-column choose.",
            data.origin,
            *(layout.name(layout.roles[role]) for role in ("source", "target")),
            ", ".join(left_out),
        )
    if layout.names or options.header or len(data) < 2:
        return
    head = data.pairs[:_GUESSED_FROM]
    if not head[0][1] and 2 * sum(bool(target) for _, target in head) >= len(head):
        notes.warning("%s has no target. If it is a title, remove it.", data.place(0))
        return
    counts = Counter(chain.from_iterable(source + target for source, target in head))
    own = [token for token in chain(*head[0]) if counts[token] == 1]
    if len(head) > 20 and len(own) > 1 and 2 * len(own) > list(counts.values()).count(1):
        notes.warning(
            "%s has symbols of its own. If it is a header, pass --header yes.", data.place(0)
        )


@without_collection()
def read_dataset(path: PathLike, options: ReadOptions | None = None) -> Dataset:
    """Read a file of pairs. Its `reading` says how, so that other files can follow it."""
    options, is_ours = options or ReadOptions(), is_generated(path)
    table = read_table(path, options)
    layout = find_layout(table, options, exact=is_ours, one_column=False)
    roles, ragged = layout.roles, bool(options.source_column and options.target_column)
    lines, columns = _read_columns(table, layout, ragged=ragged and table.separator == "\t")
    if not lines:
        raise CompolabError(f"{table.name} holds no pairs")
    _require_readable(table, list(roles.values()))
    settled = [side for side in ("source", "target") if is_ours or roles[side] in table.listed]
    options = options.over(
        ReadOptions.model_validate({f"{side}_tokens": "words" for side in settled})
    )
    options = _guess_units(table, layout, columns, options)
    units: dict[str, Unit] = {
        side: "words" if roles[side] in table.listed else getattr(options, f"{side}_tokens")
        for side in ("source", "target")
    }
    sources, targets = (map(splitter(unit), columns[roles[side]]) for side, unit in units.items())
    if "feature" in roles:
        sources = map(tuple.__add__, sources, map(tags, columns[roles["feature"]]))
    used = [column for column, cells in enumerate(columns) if any(map(str.strip, cells))]
    kept = used if len(used) > 2 else []
    data = Dataset(
        tuple(zip(sources, targets, strict=True)),
        table.name,
        tuple(lines),
        groups=tuple(map(str.strip, columns[roles["group"]])) if "group" in roles else None,
        columns={layout.name(column): tuple(map(str.strip, columns[column])) for column in kept},
        reading=options,
        separator=table.separator,
    )
    _note_oddities(
        data, layout, [layout.name(each) for each in used if each not in roles.values()], options
    )
    return with_sidecar(data, path)


class Column(NamedTuple):
    """One side of a file, with an entry for every row but a header, the empty ones too."""

    lines: list[int]
    texts: dict[str, list[str]]
    """The cells of "source", and of "target" and "feature" where the file has them."""
    listed: set[str]
    """Those of them that the file had already split into tokens."""


def read_column(path: PathLike, options: ReadOptions, usual_separator: str | None = None) -> Column:
    """Read a file that may hold just one side of the pairs."""
    table = read_table(path, options, one_column=True, usual_separator=usual_separator)
    layout = find_layout(table, options, exact=is_generated(path), one_column=True)
    rows = list(table.rows)
    for line, cells in rows:
        if filled(cells) and (
            len(cells) <= layout.roles.get("feature", -1)
            or (table.separator not in ("\t", None) and filled(cells) > layout.width)
        ):
            _check_width(table, layout, line, cells, ragged=False)
    _require_readable(table, [layout.roles["source"]])
    texts = {
        role: ["".join(cells[column : column + 1]) for _, cells in rows]
        for role, column in layout.roles.items()
        if role != "target" or column < layout.width
    }
    listed = {role for role, column in layout.roles.items() if column in table.listed}
    return Column([line for line, _ in rows], texts, listed)


def read_sources(
    path: PathLike, options: ReadOptions | None = None, usual_separator: str | None = None
) -> list[Tokens]:
    """Read one source from every line, empty ones too. A target on the line is ignored."""
    options = options or ReadOptions()
    column = read_column(path, options, usual_separator)
    split = splitter(None if "source" in column.listed else options.source_tokens)
    sources = map(split, column.texts["source"])
    if "feature" in column.texts:
        sources = map(tuple.__add__, sources, map(tags, column.texts["feature"]))
    return list(sources)
