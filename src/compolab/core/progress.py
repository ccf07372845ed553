"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]
"""Called with the work done, the total, and a few words on the state of things."""


def silent(done: int, total: int, remark: str) -> None:
    """The `Progress` that shows nothing."""
