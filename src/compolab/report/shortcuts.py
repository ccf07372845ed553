"""The warning that a task can be solved without tracking state."""

from collections.abc import Iterator
from typing import Self

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import percent


def success_level(of_constant: float | None) -> float:
    """The score that counts as success: 90%, with at most half the errors of the commonest output."""
    return max(SOLVED, (1 + (of_constant or 0)) / 2)


class Shortcut(str):
    """A sentence, with the name of the lookup that it is about."""

    lookup: str

    @classmethod
    def of(cls, lookup: str, sentence: str) -> Self:
        """The `sentence`, marked as being about `lookup`."""
        shortcut = cls(sentence)
        shortcut.lookup = lookup
        return shortcut


def shortcut(
    of_constant: float | None,
    of_inputs: float | None,
    with_outputs: float | None,
    *,
    seeing_outputs: str = "a learner that sees earlier outputs",
) -> Iterator[Shortcut]:
    """A sentence if a lookup gets nearly all of the test tokens, or one output gets most."""
    level = success_level(of_constant)
    if (of_inputs or 0) >= level:
        yield Shortcut.of(
            "inputs",
            f"A lookup of the last three inputs gets {percent(of_inputs)} of the test tokens, so "
            "hardly any state has to be tracked.",
        )
    elif (with_outputs or 0) >= level:
        yield Shortcut.of(
            "inputs and outputs",
            f"A lookup of the last three inputs and two outputs gets {percent(with_outputs)} of the "
            f"test tokens, against {percent(of_inputs)} from the inputs alone. So {seeing_outputs} "
            "need not track the state.",
        )
    elif level > SOLVED:
        yield Shortcut.of(
            "nothing",
            f"Always writing the most frequent output gets {percent(of_constant)} of the test tokens, "
            f"so a score says little under {percent(level)}.",
        )
