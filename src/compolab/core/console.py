"""The console that tables and progress are printed on."""

import sys

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console that prints text as it is. Into a file or a pipe, it does not wrap."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if is_terminal else 200,
    )
