"""The warning that a task can be solved without tracking state."""

from collections.abc import Iterator

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import percent


def shortcut(of_inputs: float | None, with_outputs: float | None) -> Iterator[str]:
    """A sentence if either lookup gets nearly all of the test tokens."""
    if (of_inputs or 0) >= SOLVED:
        yield (
            f"A lookup of the last three inputs gets {percent(of_inputs)} of the test tokens, so "
            "hardly any state has to be tracked."
        )
    elif (with_outputs or 0) >= SOLVED:
        yield (
            f"A lookup of the last three inputs and two outputs gets {percent(with_outputs)} of the "
            f"test tokens, against {percent(of_inputs)} from the inputs alone. So only a learner that "
            "never sees outputs, such as tagger, has to track the state."
        )
