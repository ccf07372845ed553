"""Building a machine from a description of what it remembers."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from compolab.fst.canonical import minimize
from compolab.fst.transducer import Transducer

_Memory = TypeVar("_Memory", bound=Hashable)

MOST_TRANSITIONS = 300_000


def machine_of_answers(
    start: _Memory,
    moves: Callable[[_Memory], Iterable[tuple[str, _Memory]]],
    answer: Callable[[_Memory], str | None],
) -> Transducer | None:
    """The minimal machine that follows `moves` and ends by writing its `answer`, if it has one.

    None where it would need more than `MOST_TRANSITIONS` before minimisation.
    """
    memories, numbers = [start], {start: 0}
    transitions: list[tuple[int, str, tuple[()], int]] = []
    for state, memory in enumerate(memories):
        for symbol, following in moves(memory):
            if following not in numbers:
                numbers[following] = len(memories)
                memories.append(following)
            transitions.append((state, symbol, (), numbers[following]))
        if len(transitions) > MOST_TRANSITIONS:
            return None
    answers = enumerate(map(answer, memories))
    return minimize(
        Transducer(transitions, {state: [word] for state, word in answers if word is not None})
    )
