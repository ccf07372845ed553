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
from compolab.data.formats.table import Table, filled
from compolab.data.header import named_sides, usual_names
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions
from compolab.data.sidecar import Sidecar
from compolab.data.tokens import guess_units, splitter, tags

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
    return [cell for cell in map(str.strip, cells[:: len(cells) // _GUESSED_FROM + 1]) if cell]


def _guess_units(
    table: Table, layout: Layout, columns: list[list[str]], options: ReadOptions
) -> ReadOptions:
    sources, targets = (_sample(columns[layout.roles[role]]) for role in ("source", "target"))
    guessed = guess_units(sources, targets, is_paradigm=layout.width - table.margin > 2)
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


def _note_columns(data: Dataset, left_out: list[str]) -> None:
    layout = data.layout
    is_plain = not layout.names or None not in named_sides(layout.names)
    if left_out or not is_plain:
        notes.warning(
            "%s: the source is %s and the target %s.%s --source-column, --target-column, "
            "--feature-column and --group-column choose.",
            data.origin,
            *(layout.name(layout.roles[role]) for role in ("source", "target")),
            f" Left out: {', '.join(left_out)}." if left_out else "",
        )


def _note_first_row(data: Dataset, cells: list[str]) -> None:
    """Point out what may be a title, or a header whose names are not known."""
    head = data.pairs[:_GUESSED_FROM]
    if not head[0][1] and 2 * sum(bool(target) for _, target in head) >= len(head):
        notes.warning("%s has no target. If it is a title, remove it.", data.place(0))
        return
    counts = [Counter(chain.from_iterable(side)) for side in zip(*head, strict=True)]
    # A symbol that only one row has is a sign where few rows have one.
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
    """Read a file of pairs. Its `reading` and `layout` say how, so that other files can follow it."""
    options = options or ReadOptions()
    table, sidecar = read_table(path, options), Sidecar(path)
    layout = find_layout(table, options, like, exact=sidecar.is_generated, one_column=False)
    roles, ragged = layout.roles, bool(options.source_column and options.target_column)
    lines, columns = _read_columns(table, layout, ragged=ragged and table.separator == "\t")
    table.require_readable(roles.values())
    if not lines:
        raise CompolabError(f"{table.name} holds no pairs")
    listed = {
        f"{side}_tokens": "words" for side in ("source", "target") if roles[side] in table.listed
    }
    options = _guess_units(
        table,
        layout,
        columns,
        options.over(ReadOptions.parse(sidecar.tokens() | listed, table.name)),
    )
    split = options.model_copy(update=listed)
    sources = map(splitter(split.source_tokens), columns[roles["source"]])
    if "feature" in roles:
        sources = map(tuple.__add__, sources, map(tags, columns[roles["feature"]]))
    used = [column for column, cells in enumerate(columns) if any(map(str.strip, cells))]
    kept = used if len(used) > 2 else []
    data = Dataset(
        tuple(
            zip(sources, map(splitter(split.target_tokens), columns[roles["target"]]), strict=True)
        ),
        table.name,
        tuple(lines),
        groups=tuple(map(str.strip, columns[roles["group"]])) if "group" in roles else None,
        columns={layout.name(column): tuple(map(str.strip, columns[column])) for column in kept},
        reading=options,
        layout=layout,
    )
    if not (
        wanted_columns(options)
        or (like and like.names == layout.names and like.width == layout.width)
    ):
        _note_columns(data, [layout.name(each) for each in used if each not in roles.values()])
    if not (layout.names or options.header == "no"):
        _note_first_row(data, [cells[0] for cells in columns])
    return sidecar.complete(data)


def read_sources(
    path: PathLike, options: ReadOptions | None = None, like: Layout | None = None
) -> list[Tokens]:
    """Read one source from every line but a header, empty ones too. A target on the line is ignored."""
    options = options or ReadOptions()
    table = read_table(
        path, options, one_column=True, usual_separator=like.separator if like else None
    )
    layout = find_layout(table, options, like, exact=Sidecar(path).is_generated, one_column=True)
    rows, source, feature = list(table.rows), layout.roles["source"], layout.roles.get("feature")
    table.require_readable([source])
    split, sources = splitter(None if source in table.listed else options.source_tokens), []
    for line, cells in rows:
        is_too_wide = table.separator not in ("\t", None) and filled(cells) > layout.width
        if is_too_wide or (filled(cells) and feature is not None and len(cells) <= feature):
            check_width(table, layout, line, cells, ragged=False)
        joined = () if feature is None else tags("".join(cells[feature:][:1]))
        sources.append(split("".join(cells[source:][:1])) + joined)
    return sources
