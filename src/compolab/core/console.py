"""The console that tables and progress are printed on."""

import errno
import sys

from rich.console import Console


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Leave a closed pipe to the caller. Rich would exit with status 1, which means a failed run."""
        raise BrokenPipeError(errno.EPIPE, "the reader has gone")


def console(*, stderr: bool = False) -> Console:
    """A console that prints text as it is. Into a file or a pipe, it does not wrap."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return _Console(
        stderr=stderr,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if is_terminal else 200,
    )
