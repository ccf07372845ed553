"""The entry point. Each command is imported only when it is run, so that help comes at once."""

import errno
import logging
import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import cast

from cyclopts import App, CycloptsError, Group, Parameter, Token
from cyclopts.exceptions import UnknownOptionError, UnusedCliTokensError

from compolab.core.errors import CompolabError, notes
from compolab.core.symbols import plain_text

_COMMANDS = {
    "run": ("studies:run", "Run or resume a study, and write its results and report."),
    "report": ("studies:report", "Rebuild a study's report from its stored results."),
    "frontier": ("studies:frontier", "Find the coverage that a learner needs."),
    "generate": ("generate:app", "Write a task's training rows, test rows and rules."),
    "split": ("generate:split", "Split a file of pairs by compounds, depth, length or tokens."),
    "interpret": (
        "interpret:interpret",
        "Print the answer to an expression of an interpreted language.",
    ),
    "train": ("models:train", "Fit one learner on a file of pairs, and score it."),
    "predict": ("models:predict", "Print a saved model's output for each input line."),
    "proofread": (
        "word_lists:proofread",
        "Rank a word list's doubtful lines, each with its likely correction.",
    ),
    "fill": ("word_lists:fill", "Print a table of paradigms with its blank forms filled."),
    "score": ("audits:score", "Score predictions that were made elsewhere."),
    "audit": ("audits:audit", "Say what a split can and cannot show."),
    "export": ("exports:export", "Write a data set for an evaluation harness or for fine-tuning."),
    "extract": ("inspection:extract", "Find the transducer that a saved model computes."),
    "probe": ("inspection:probe", "Read the true state from a saved network's hidden states."),
    "check": ("models:check", "Run the conformance suite on a learner."),
    "fst": ("fst:app", "Inspect, build, minimise, apply, compare and draw transducers."),
    "list": ("catalogue:show", "List the tasks, learners, splits and bundled studies."),
}

_USER_MISTAKE, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141
# Windows calls writing to a closed pipe an invalid argument.
_CLOSED = (errno.EPIPE, errno.EINVAL) if os.name == "nt" else (errno.EPIPE,)
_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def _version() -> str:
    from importlib.metadata import version

    return version("compolab")


def application() -> App:
    """The command line, with every command."""
    app = App(
        name="compolab",
        help="Measure whether sequence learners generalise compositionally.\n\n"
        "Start with `compolab run quickstart --out quickstart`.",
        version=_version,
        group_parameters=Group("Parameters", sort_key=0),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, (name, (command, summary)) in enumerate(_COMMANDS.items()):
        app.command(f"compolab.cli.{command}", name=name, help=summary, sort_key=place)
    return app


def _dispatch(arguments: list[str]) -> int | None:
    app = application()
    try:
        return cast(int | None, app(arguments, exit_on_error=False, print_error=False))
    except UnusedCliTokensError as error:
        # A file may be "-", so an unknown flag is taken for one, and its value is then left over.
        names, apps, words = app.parse_commands(arguments)
        known = apps[-1].assemble_argument_collection()
        flags = {name for argument in known for name in argument.names}
        for word in takewhile("--".__ne__, words):
            if word.startswith("--") and (flag := word.partition("=")[0]) not in flags:
                token = Token(keyword=flag, source="cli")
                raise UnknownOptionError(
                    token=token, argument_collection=known, verbose=False
                ) from error
        extra = ", ".join(map(repr, error.unused_tokens or ()))
        raise CompolabError(
            f"too many arguments: {extra}. See `compolab {' '.join(names)} --help`."
        ) from error


class _Notes(logging.Handler):
    """Prints to whatever standard error is at the time, as a live display replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"note: {plain_text(record.getMessage()).rstrip()}", file=sys.stderr)


def run_command(arguments: Sequence[str]) -> int:
    """Do one command and return its exit status."""
    handler = _Notes()
    notes.addHandler(handler)
    try:
        status = _dispatch(list(arguments))
        sys.stdout.flush()
    except (CompolabError, CycloptsError) as error:
        print("error:", "\n".join(map(plain_text, str(error).split("\n"))), file=sys.stderr)
        return _USER_MISTAKE
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED
    except OSError as error:
        # Our own files' errors have been explained by now, so one without a file is the output's.
        if error.filename or error.errno not in (*_CLOSED, *_FULL):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        if error.errno in _CLOSED:  # the reader, such as `head`, has all it wants
            return _BROKEN_PIPE
        reason = os.strerror(error.errno or 0).lower()
        print(f"error: cannot write to standard output: {reason}", file=sys.stderr)
        return _USER_MISTAKE
    finally:
        notes.removeHandler(handler)
    return int(status or 0)


def main() -> None:
    """The `compolab` command. Its output is UTF-8, like every file that it writes."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run_command(sys.argv[1:]))
