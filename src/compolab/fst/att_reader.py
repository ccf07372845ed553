"""Reading AT&T text as OpenFst, pynini, HFST and foma write it."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from compolab.core import limits
from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import unescape
from compolab.core.text import name_of, read_lines
from compolab.fst.att_labels import (
    AttOptions,
    meanings,
    read_symbol_table,
    table_files,
    zero_is_epsilon,
)
from compolab.fst.determinising import determinise
from compolab.fst.folding import NotDeterministicError, fold
from compolab.fst.graph import Arc, Graph
from compolab.fst.transducer import Transducer

_FLAG = re.compile(r"@[PNRDCUE]\..+@")
_IDENTITY, _UNKNOWN = "@_IDENTITY_SYMBOL_@", "@_UNKNOWN_SYMBOL_@"
_WEIGHT = re.compile(r"-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?|Infinity")

_Fields = list[tuple[int, list[str]]]
_Tables = Sequence[dict[str, int] | None]


class _Line(NamedTuple):
    """An arc with its labels as they are spelled."""

    number: int
    state: int
    next_state: int
    labels: tuple[str, str]


def _error(name: str, line: int, problem: str) -> CompolabError:
    return CompolabError(f"{name}, line {line}: {problem}")


def _split(text: str, line: int, name: str) -> list[str]:
    cells = text.split("\t")
    if len(cells) <= 2 or not text.strip():
        return text.split()
    # foma writes the space symbol as it is.
    fields = [
        cell if cell == " " and place in (2, 3) else cell.strip()
        for place, cell in enumerate(cells)
    ]
    present = list(filter(None, fields))
    # Leaving out a blank label would turn an arc into an acceptor's arc, or into a final state.
    if len(present) > 1 and not all(fields[:4]):
        raise _error(name, line, "a field is empty. Write @0@ for no symbol, @_SPACE_@ for a space")
    return present


def _choose_machine(lines: Iterable[str], name: str, index: int | None) -> _Fields:
    """The fields of each line of one machine. HFST puts `--` between machines."""
    machines: list[_Fields] = [[]]
    for line, text in enumerate(lines, 1):
        if line > limits.MOST_ARCS:
            raise CompolabError(f"{name} has more than the limit of {limits.MOST_ARCS:,} arcs")
        if text.strip() == "--":
            machines.append([])
        elif fields := _split(text, line, name):
            machines[-1].append((line, fields))
    if not (machines := list(filter(None, machines))):
        raise CompolabError(f"{name} holds no transducer: it is empty")
    if (index or 1) > len(machines):
        raise CompolabError(f"{name} has no machine {index}: it holds {len(machines)}")
    if index is None and len(machines) > 1:
        notes.warning(
            "%s holds %d machines, and the first was read. --index picks another.",
            name,
            len(machines),
        )
    return machines[(index or 1) - 1]


def _is_weighted_acceptor(rows: _Fields, outputs: dict[str, int] | None) -> bool:
    """Whether fourth fields are all weights: beside arcs that have none, or else with fractions."""
    widths = {len(fields) for _, fields in rows}
    fourths = {fields[3] for _, fields in rows if len(fields) == 4}
    thirds = {fields[2] for _, fields in rows if len(fields) > 2}
    if 5 in widths or not all(map(_WEIGHT.fullmatch, fourths)) or (outputs or {}).keys() >= fourths:
        return False
    return 3 in widths or (
        all("." in each for each in fourths) and not all(map(_WEIGHT.fullmatch, thirds))
    )


def _parse(rows: _Fields, graph: Graph, *, acceptor: bool) -> Iterator[_Line]:
    """Enter the states in `graph`, and yield the arcs."""

    def state(text: str, line: int) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise _error(graph.name, line, f"expected a state number, found {text[:40]!r}")
        graph.arcs.setdefault(int(text), [])
        return int(text)

    graph.start, weighted, most = state(rows[0][1][0], rows[0][0]), False, 4 if acceptor else 5
    for line, fields in rows:
        source = state(fields[0], line)
        if len(fields) > most:
            raise _error(graph.name, line, f"expected at most {most} fields, found {len(fields)}")
        try:
            weight = float(fields[-1]) if len(fields) in (2, most) else 0.0
        except ValueError:
            raise _error(
                graph.name, line, f"expected a weight, found {fields[-1][:40]!r}"
            ) from None
        if weight == math.inf:
            continue  # OpenFst's weight for what is not there
        weighted |= weight != 0
        if len(fields) <= 2:
            graph.finals.add(source)
        else:
            # An acceptor's arc has one label, which it copies.
            labels = fields[2], fields[2 if acceptor or len(fields) == 3 else 3]
            yield _Line(line, source, state(fields[1], line), labels)
    if weighted:
        notes.warning("%s has weights, which were ignored.", graph.name)


def _require_plain(labels: dict[str, int], name: str, options: AttOptions) -> None:
    for label, line in labels.items():
        if _FLAG.fullmatch(label):
            raise _error(
                name,
                line,
                f"the special symbol {label} is not supported. "
                "Flag diacritics can be compiled away, with `eliminate flags` in foma or hfst-xfst.",
            )
        if label in (_IDENTITY, _UNKNOWN) and not options.alphabet:
            raise _error(
                name,
                line,
                f"the special symbol {label} stands for any symbol that the machine does not name. "
                "List those with --alphabet.",
            )


def _add_arcs(graph: Graph, arcs: list[_Line], tables: _Tables, options: AttOptions) -> None:
    firsts = [{arc.labels[side]: arc.number for arc in reversed(arcs)} for side in (0, 1)]
    _require_plain(
        dict(sorted((firsts[1] | firsts[0]).items(), key=lambda item: item[1])), graph.name, options
    )
    if not any(tables) and zero_is_epsilon(firsts[0] | firsts[1], graph.name, options):
        options = options.model_copy(update={"epsilon": "0"})
    sides = [meanings(*side, graph.name, options) for side in zip(firsts, tables, strict=True)]
    named = {*sides[0].values(), *sides[1].values()}
    others = [
        symbol for symbol in dict.fromkeys(map(unescape, options.alphabet)) if symbol not in named
    ]
    for arc in arcs:
        reads, writes = (
            others if label in (_IDENTITY, _UNKNOWN) else [side[label]]
            for label, side in zip(arc.labels, sides, strict=True)
        )
        if arc.labels[0] == _IDENTITY:
            pairs = list(zip(reads, reads, strict=True))
        else:
            is_change = arc.labels == (_UNKNOWN, _UNKNOWN)
            pairs = [
                (read, write)
                for read in reads
                for write in writes
                if read != write or not is_change
            ]
        graph.arcs[arc.state] += [
            Arc(arc.next_state, read, () if write is None else (write,), arc.number)
            for read, write in pairs
        ]


def parse_att(
    lines: Iterable[str],
    name: str,
    options: AttOptions | None = None,
    tables: _Tables = (None, None),
) -> Transducer:
    """The machine in these lines of AT&T text, with these input and output symbol tables."""
    options, graph = options or AttOptions(), Graph(name)
    rows = _choose_machine(lines, name, options.index)
    acceptor = options.acceptor == "yes"
    if options.acceptor is None and (acceptor := _is_weighted_acceptor(rows, tables[1])):
        notes.warning(
            "%s was read as an acceptor with weights. If those are outputs, pass --acceptor no.",
            name,
        )
    _add_arcs(graph, list(_parse(rows, graph, acceptor=acceptor)), tables, options)
    try:
        return fold(graph)
    except NotDeterministicError:
        pass
    return determinise(graph)


def read_att(path: PathLike, **options: Any) -> Transducer:
    """Read a machine from AT&T text. The first line's state is the start.

    A deterministic machine keeps its states, and any other is made deterministic and minimal.
    `options` are `index`, `alphabet`, `isymbols`, `osymbols`, `numbered`, `epsilon`, `acceptor` and
    `character_codes`, as on the command line.
    """
    chosen, lines = AttOptions.parse(options, name_of(path)), read_lines(path)
    files = table_files(Path(path), chosen)
    tables = [None if file is None else read_symbol_table(file) for file in files]
    return parse_att(lines, name_of(path), chosen, tables)
