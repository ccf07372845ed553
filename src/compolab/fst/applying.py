"""Applying a machine from either end, and copying symbols that it has no transition for."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from compolab.core.symbols import Tokens
from compolab.fst.transducer import Transducer


class Passage(NamedTuple):
    """Write what the state was holding back, then the symbol itself, and go on."""

    held_back: Tokens
    next_state: int


def unchanged_symbols(machine: Transducer, state: int) -> dict[Passage, list[str]]:
    """The symbols that `state` passes on unchanged, by the way it does so, the commonest first."""
    symbols: dict[Passage, list[str]] = defaultdict(list)
    for arc in machine.leaving(state).values():
        if arc.output[-1:] == (arc.symbol,):
            symbols[Passage(arc.output[:-1], arc.next_state)].append(arc.symbol)
    # In a tie, a way back to the start is the likelier default: a loop may only be a delay.
    return dict(sorted(symbols.items(), key=lambda item: (-len(item[1]), item[0].next_state)))


def _apply_copying(machine: Transducer, sources: Iterable[Tokens]) -> list[Tokens | None]:
    """Apply `machine`, and copy each symbol that it has no transition for.

    A state copies it as it does most other symbols. One that copies none writes its final output
    first, and returns to the start.
    """

    @cache
    def usual(state: int) -> Passage:
        return next(
            iter(unchanged_symbols(machine, state)), Passage(machine.finals.get(state, ()), 0)
        )

    leaving = cache(machine.leaving)
    outputs: list[Tokens | None] = []
    for source in sources:
        state, written = 0, list(machine.initial_output)
        for symbol in source:
            if arc := leaving(state).get(symbol):
                written += arc.output
                state = arc.next_state
            else:
                held_back, state = usual(state)
                written += (*held_back, symbol)
        outputs.append((*written, *machine.finals.get(state, usual(state).held_back)))
    return outputs


def apply_all(
    machine: Transducer, sources: Iterable[Tokens], *, copy_unseen: bool, right_to_left: bool
) -> list[Tokens | None]:
    """Each source's output. With `right_to_left`, the machine reads and writes from the end."""
    step = -1 if right_to_left else 1
    oriented = (source[::step] for source in sources)
    outputs = _apply_copying(machine, oriented) if copy_unseen else map(machine.apply, oriented)
    return [None if output is None else output[::step] for output in outputs]
