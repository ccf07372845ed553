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
    running_answer: Callable[[_Memory], str] | None = None,
) -> Transducer | None:
    """The minimal machine that follows `moves` and ends by writing its `answer`, if it has one.

    With `running_answer`, it writes that after every symbol instead, and ends where it has an answer.
    None where it would need more than `MOST_TRANSITIONS` before minimisation.
    """
    memories, numbers = [start], {start: 0}
    transitions: list[tuple[int, str, list[str], int]] = []
    for state, memory in enumerate(memories):
        for symbol, following in moves(memory):
            if following not in numbers:
                numbers[following] = len(memories)
                memories.append(following)
            written = [running_answer(following)] if running_answer else []
            transitions.append((state, symbol, written, numbers[following]))
        if len(transitions) > MOST_TRANSITIONS:
            return None
    answers = (
        (state, word) for state, word in enumerate(map(answer, memories)) if word is not None
    )
    return minimize(
        Transducer(
            transitions, {state: [] if running_answer else [word] for state, word in answers}
        )
    )
