"""The one reader behind every command: `read_dataset` for pairs, and `read_sources` for one side."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.memory import without_collection
from compolab.core.symbols import Tokens
from compolab.data.columns import check_width, find_layout, wanted_columns
from compolab.data.dataset import Dataset
from compolab.data.formats import read_table
from compolab.data.formats.table import Table, cell_at, filled
from compolab.data.header import SIDES, named_sides, usual_names
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions
from compolab.data.sidecar import Sidecar
from compolab.data.tokens import are_unspaced, guess_units, splitter, tags

_GUESSED_FROM = 10_000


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
                check_width(table, layout, line, cells, ragged=ragged)
                cells = (cells + [""] * width)[:width]  # noqa: PLW2901
            lines.append(line)
            flat += cells
    return lines, [flat[column::width] for column in range(width)]


def _sample(cells: Sequence[str]) -> list[str]:
    """An evenly spaced sample of the cells that are not empty."""
    return [cell for cell in map(str.strip, cells[:: len(cells) // _GUESSED_FROM + 1]) if cell]


def _choose_units(
    table: Table, layout: Layout, columns: list[list[str]], options: ReadOptions
) -> ReadOptions:
    """The options with a unit for each side. A guess is announced unless spaces show the tokens."""
    samples = [_sample(columns[layout.roles[side]]) for side in SIDES]
    guessed = guess_units(*samples, is_paradigm=layout.width - table.margin > 2)
    chosen = options.over(ReadOptions.parse(guessed, table.name))
    if any(
        not getattr(options, key) and (unit != "words" or are_unspaced(sample))
        for (key, unit), sample in zip(guessed.items(), samples, strict=True)
    ):
        notes.warning(
            "%s: sources were split into %s, and targets into %s. "
            "--source-tokens and --target-tokens overrule that.",
            table.name,
            *(unit.replace("ipa", "IPA segments") for unit in chosen.units().values()),
        )
    return chosen


def _note_columns(data: Dataset, left_out: list[str]) -> None:
    """Announce the columns that were chosen, unless there was no choice."""
    layout = data.layout
    is_plain = not layout.names or None not in named_sides(layout.names)
    if left_out or not is_plain:
        notes.warning(
            "%s: the source is %s and the target %s.%s --source-column, --target-column, "
            "--feature-column and --group-column choose.",
            data.origin,
            *(layout.name(layout.roles[side]) for side in SIDES),
            f" Left out: {', '.join(left_out)}." if left_out else "",
        )


def _note_first_row(data: Dataset, cells: list[str]) -> None:
    """Point out what may be a title, or a header whose names are not known."""
    head = data.pairs[:_GUESSED_FROM]
    if not head[0][1] and 2 * sum(bool(target) for _, target in head) >= len(head):
        notes.warning("%s has no target. If it is a title, remove it.", data.place(0))
        return
    counts = [Counter(chain.from_iterable(side)) for side in zip(*head, strict=True)]
    # A hapax marks the first row out only where few other rows have one.
    stands_out = all(
        any(side[token] == tokens.count(token) for token in tokens)
        and 20 * list(side.values()).count(1) <= len(head) + 20
        for side, tokens in zip(counts, head[0], strict=True)
    )
    if len(head) > 20 and (stands_out or usual_names(cells)):
        notes.warning("%s was read as a pair. If it is a header, pass --header yes.", data.place(0))


@without_collection()
def read_dataset(
    path: PathLike, options: ReadOptions | None = None, like: Layout | None = None
) -> Dataset:
    """The data set in a file. Its `reading` and `layout` say how it was read, for others to follow."""
    options = options or ReadOptions()
    table, sidecar = read_table(path, options), Sidecar(path)
    layout = find_layout(table, options, like, is_generated=sidecar.is_generated, one_column=False)
    roles, ragged = layout.roles, bool(options.source_column and options.target_column)
    lines, columns = _read_columns(table, layout, ragged=ragged and table.separator == "\t")
    table.require_readable(roles.values())
    if not lines:
        raise CompolabError(f"{table.name} holds no pairs")
    listed = {f"{side}_tokens": "words" for side in SIDES if roles[side] in table.listed}
    options = options.over(ReadOptions.parse(sidecar.tokens() | listed, table.name))
    options = _choose_units(table, layout, columns, options)
    split = options.model_copy(update=listed)
    sources = map(splitter(split.source_tokens), columns[roles["source"]])
    targets = map(splitter(split.target_tokens), columns[roles["target"]])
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
        layout=layout,
    )
    is_alike = like and (like.names, like.width) == (layout.names, layout.width)
    if not (wanted_columns(options) or is_alike):
        _note_columns(data, [layout.name(each) for each in used if each not in roles.values()])
    if not (layout.names or options.header == "no"):
        _note_first_row(data, [cells[0] for cells in columns])
    return sidecar.complete(data)


def read_sources(
    path: PathLike, options: ReadOptions | None = None, like: Layout | None = None
) -> list[Tokens]:
    """The source on every line but a header, empty ones too. A target on the line is ignored."""
    options = options or ReadOptions()
    separator, is_generated = like.separator if like else None, Sidecar(path).is_generated
    table = read_table(path, options, one_column=True, usual_separator=separator)
    layout = find_layout(table, options, like, is_generated=is_generated, one_column=True)
    rows, source, feature = list(table.rows), layout.roles["source"], layout.roles.get("feature")
    table.require_readable([source])
    split, sources = splitter(None if source in table.listed else options.source_tokens), []
    for line, cells in rows:
        is_too_wide = table.separator not in ("\t", None) and filled(cells) > layout.width
        if is_too_wide or (filled(cells) and feature is not None and len(cells) <= feature):
            check_width(table, layout, line, cells, ragged=False)
        joined = () if feature is None else tags(cell_at(cells, feature))
        sources.append(split(cell_at(cells, source)) + joined)
    return sources
