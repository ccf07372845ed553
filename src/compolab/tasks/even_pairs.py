"""Even pairs, a regular task of Delétang et al. (2023)."""

from collections.abc import Iterator

from compolab.tasks.state_tracking import TrackingTask


class EvenPairs(TrackingTask):
    """Bits, with whether the pairs `0 1` and `1 0` so far are even in number.

    `0 0 1 1 0` → `0 0 1 1 0`, where 0 is even. That is so exactly when the latest bit equals
    the first.
    """

    kind, redefinitions = "even-pairs", 1

    def start(self, seed: int) -> str:
        """The state holds the first bit and the latest."""
        return ""

    def moves(self, state: str) -> Iterator[tuple[str, str]]:
        """A bit replaces the latest."""
        return ((bit, (state[:1] or bit) + bit) for bit in "01")

    def label(self, state: str) -> str:
        """0 for even, as published."""
        return str(int(state[:1] != state[1:]))
