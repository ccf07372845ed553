"""Reading AT&T text that is deterministic once its chains of input-free arcs are folded."""

import math
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import EPSILONS, Tokens, unescape
from compolab.core.text import name_of, read_lines
from compolab.fst.transducer import Transducer

# Flag diacritics and wildcards mean something to HFST and foma that a plain symbol does not.
_SPECIAL = re.compile(r"@[PNRDCU]\..+@|@_(IDENTITY|UNKNOWN)_SYMBOL_@")


class _Arc(NamedTuple):
    state: int
    next_state: int
    symbol: str | None
    output: Tokens
    line: int


@dataclass
class _Graph:
    """A file's states and arcs as they are written."""

    name: str
    start: int = 0
    arcs: dict[int, list[_Arc]] = field(default_factory=dict)
    finals: set[int] = field(default_factory=set)

    def error(self, line: int, problem: str) -> CompolabError:
        return CompolabError(f"{self.name}, line {line}: {problem}")

    def is_link(self, state: int) -> bool:
        """Whether the only way on from `state` is one arc that reads nothing."""
        arcs = self.arcs[state]
        return len(arcs) == 1 and arcs[0].symbol is None and state not in self.finals

    def follow(self, arc: _Arc, through: Container[int]) -> tuple[Tokens, int]:
        """The output and the end of the chain that starts with `arc` and passes these states."""
        output, seen = list(arc.output), set()
        while arc.next_state in through:
            arc = self.arcs[arc.next_state][0]
            if arc in seen:
                raise self.error(arc.line, "arcs that read nothing form a loop here")
            seen.add(arc)
            output += arc.output
        return tuple(output), arc.next_state

    def is_bare_final(self, state: int) -> bool:
        return state in self.finals and not self.arcs[state]


def _parse_line(graph: _Graph, line: int, fields: list[str]) -> float:
    """Add one arc or final state to `graph`, and return its weight."""

    def state(text: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise graph.error(line, f"expected a state number, found {text[:40]!r}")
        if not graph.arcs:
            graph.start = int(text)
        graph.arcs.setdefault(int(text), [])
        return int(text)

    def label(text: str) -> Tokens:
        if _SPECIAL.fullmatch(text):
            raise graph.error(line, f"the special symbol {text} is not supported")
        return () if text in EPSILONS else (unescape(text),)

    source = state(fields[0])
    if len(fields) > 5:
        raise graph.error(line, f"expected at most 5 fields, found {len(fields)}")
    try:
        weight = float(fields[-1]) if len(fields) in (2, 5) else 0.0
    except ValueError:
        raise graph.error(line, f"expected a weight, found {fields[-1][:40]!r}") from None
    if weight == math.inf:
        return 0.0  # OpenFst's weight for what is not there
    if len(fields) <= 2:
        graph.finals.add(source)
    else:
        # An acceptor's arc has one label, which it copies.
        symbol, output = label(fields[2]), label(fields[min(3, len(fields) - 1)])
        graph.arcs[source].append(
            _Arc(source, state(fields[1]), next(iter(symbol), None), output, line)
        )
    return weight


def _parse(lines: Iterable[str], name: str) -> _Graph:
    graph, weighted = _Graph(name), False
    for line, text in enumerate(lines, 1):
        cells = [cell.strip() for cell in text.split("\t")]
        fields = list(filter(None, cells)) if len(cells) > 2 else text.split()
        # Leaving out a blank label would turn an arc into an acceptor's arc, or into a final state.
        if len(cells) > 2 and len(fields) > 1 and not all(cells[:4]):
            raise graph.error(
                line, "a field is empty. Write @0@ for no symbol, @_SPACE_@ for a space"
            )
        if fields:
            weighted |= _parse_line(graph, line, fields) != 0
    if not graph.arcs:
        raise CompolabError(f"{name} holds no transducer: it is empty")
    if weighted:
        notes.warning("%s has weights, which were ignored.", name)
    return graph


def _endings(graph: _Graph, links: set[int]) -> set[int]:
    """The states from which nothing is left to do but write a final output.

    A chain into a final state with no arcs may be a long output or a final one: the function is
    the same. As `format_att` writes them, it is a final output where its numbers count upwards.
    """
    endings: set[int] = set()
    for state in sorted(graph.arcs, reverse=True):
        continues = state in links and graph.arcs[state][0].next_state in endings
        if continues or graph.is_bare_final(state):
            endings.add(state)
    return endings


def _final_output(graph: _Graph, state: int, links: set[int]) -> Tokens | None:
    output: Tokens | None = () if state in graph.finals else None
    for arc in graph.arcs[state]:
        if arc.symbol is None:
            written, end = graph.follow(arc, links)
            if not graph.is_bare_final(end) or output not in (None, written):
                raise graph.error(
                    arc.line,
                    f"the machine is not deterministic: state {state} has a choice "
                    "between this arc, which reads nothing, and another way on",
                )
            output = written
    return output


def _symbol_arcs(graph: _Graph, state: int) -> Iterable[_Arc]:
    arcs: dict[str, _Arc] = {}
    for arc in graph.arcs[state]:
        if arc.symbol is not None:
            first = arcs.setdefault(arc.symbol, arc)
            if (first.output, first.next_state) != (arc.output, arc.next_state):
                raise graph.error(
                    arc.line,
                    f"the machine is not deterministic: state {state} already has an arc "
                    f"for {arc.symbol!r}, on line {first.line}",
                )
    return arcs.values()


def _fold(graph: _Graph) -> Transducer:
    links = set(filter(graph.is_link, graph.arcs))
    endings = _endings(graph, links)
    passing = links - endings
    initial_output, start = graph.follow(_Arc(graph.start, graph.start, None, (), 0), passing)
    transitions = [
        (state, str(arc.symbol), *graph.follow(arc, passing))
        for state in graph.arcs
        for arc in _symbol_arcs(graph, state)
    ]
    entered = {arc.next_state for arcs in graph.arcs.values() for arc in arcs}
    only_spell_output = (endings & entered) - {end for *_, end in transitions}
    states = [start, *sorted(graph.arcs.keys() - passing - only_spell_output - {start})]
    numbers = {state: number for number, state in enumerate(states)}
    finals = {numbers[state]: _final_output(graph, state, links) for state in states}
    return Transducer(
        (
            (numbers[state], symbol, output, numbers[end])
            for state, symbol, output, end in transitions
        ),
        {state: output for state, output in finals.items() if output is not None},
        initial_output,
        len(states),
    )


def parse_att(lines: Iterable[str], name: str) -> Transducer:
    """The machine in these lines of AT&T text. Messages call them `name`."""
    return _fold(_parse(lines, name))


def read_att(path: PathLike) -> Transducer:
    """Read a machine from AT&T text. The first line's state is the start."""
    return parse_att(read_lines(path), name_of(path))
