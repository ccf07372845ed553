"""Composition: one machine that does what two do in turn."""

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens
from compolab.fst.canonical import minimize
from compolab.fst.exploring import MOST_TRANSITIONS
from compolab.fst.transducer import Transducer


def _read(machine: Transducer, state: int, symbols: Tokens) -> tuple[Tokens, int] | None:
    """What it writes for these symbols from `state`, and where it then is."""
    written: list[str] = []
    for symbol in symbols:
        if (arc := machine.leaving(state).get(symbol)) is None:
            return None
        written += arc.output
        state = arc.next_state
    return tuple(written), state


def compose(first: Transducer, second: Transducer) -> Transducer:
    """The minimal machine that applies `first`, and then `second` to its output.

    A state is a pair of theirs. Both are deterministic, so `second` can read each output as it comes.
    """
    if (start := _read(second, 0, first.initial_output)) is None:
        return Transducer([], {})
    pairs, numbers, finals = [(0, start[1])], {(0, start[1]): 0}, {}
    transitions = []
    for number, (state, inner) in enumerate(pairs):  # it grows on the way
        for arc in first.leaving(state).values():
            if step := _read(second, inner, arc.output):
                if (pair := (arc.next_state, step[1])) not in numbers:
                    numbers[pair] = len(pairs)
                    pairs.append(pair)
                transitions.append((number, arc.symbol, step[0], numbers[pair]))
        end = _read(second, inner, first.finals[state]) if state in first.finals else None
        if end and end[1] in second.finals:
            finals[number] = end[0] + second.finals[end[1]]
        if len(transitions) > MOST_TRANSITIONS:
            raise CompolabError(
                f"the composition would pass the limit of {MOST_TRANSITIONS:,} transitions"
            )
    return minimize(Transducer(transitions, finals, second.initial_output + start[0]))
