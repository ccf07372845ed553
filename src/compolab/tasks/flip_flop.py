"""The flip-flop, a memory of one bit (Liu et al. 2023)."""

from collections.abc import Iterator

from pydantic import Field

from compolab.core.symbols import UNSCORED
from compolab.tasks.state_tracking import TrackingTask

_State = tuple[str, bool]
"""The bit that was last written, and whether it has just been read."""


class FlipFlop(TrackingTask):
    """Instructions to write a bit, to ignore one or to read, with the last written bit at each read.

    `write1 ignore0 read write0 ignore1 read` → `-100 -100 1 -100 -100 0`. The first instruction is a
    write and the last a read. Only the reads are scored.
    """

    kind, redefinitions = "flip-flop", 1

    ignore_share: float = Field(0.8, gt=0, lt=1)
    """The share of instructions that are to be ignored. Writes and reads halve the rest."""

    def start(self, seed: int) -> _State:
        """No bit."""
        return "", False

    def moves(self, state: _State) -> Iterator[tuple[str, _State]]:
        """A write keeps its bit, and must come first."""
        yield from ((f"write{bit}", (bit, False)) for bit in "01")
        if kept := state[0]:
            yield from ((f"ignore{bit}", (kept, False)) for bit in "01")
            yield "read", (kept, True)

    def label(self, state: _State) -> str:
        """The bit, after a read."""
        return state[0] if state[1] else UNSCORED

    def is_final(self, state: _State) -> bool:
        """A row ends with a read."""
        return state[1]

    def weights(self) -> dict[str, float]:
        """Against 1 for each of the two writes."""
        ignoring = 2 * self.ignore_share / (1 - self.ignore_share)
        return {"read": 2, "ignore0": ignoring, "ignore1": ignoring}
