"""A long fit's state on disk, from which it carries on after an interruption."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, write_file
from compolab.core.versions import library_versions


def last_written(path: PathLike | None) -> int:
    """A number that changes whenever this checkpoint does, and is 0 while there is none."""
    return Path(path).stat().st_mtime_ns if path and Path(path).exists() else 0


class Checkpoint:
    """One file: a line of JSON, and then the learner's own bytes.

    A file that is damaged, or from other versions, is ignored: the fit then starts again, and ends
    the same. So the clock decides when a checkpoint is written, but never what the result is.
    """

    def __init__(self, path: Path, seconds_between: float) -> None:
        self._path, self._seconds_between = path, seconds_between
        self._started = self._saved = time.monotonic()
        self.earlier_seconds = 0.0
        """What the fit had taken before it was interrupted."""
        self.finished: list[Any] = []
        """For a run of several fits, what each of those before this one gave."""
        self.state: bytes | None = None
        with suppress(OSError, ValueError, KeyError, TypeError):
            line, _, state = path.read_bytes().partition(b"\n")
            head = json.loads(line)
            is_whole = head["sha256"] == hashlib.sha256(state).hexdigest()
            if is_whole and head["versions"] == library_versions():
                self.earlier_seconds = head["seconds"]
                self.finished = head["finished"]
                self.state = state or None

    def offer(self, state: Callable[[], bytes]) -> None:
        """Store `state()` if it is time to."""
        if time.monotonic() - self._saved < self._seconds_between:
            return
        content = state()
        head = {
            "versions": library_versions(),
            "sha256": hashlib.sha256(content).hexdigest(),
            "seconds": self.earlier_seconds + time.monotonic() - self._started,
            "finished": self.finished,
        }
        try:
            write_file(self._path, json.dumps(head).encode() + b"\n" + content)
        except CompolabError as error:  # a full disk is no fault of the run
            notes.warning("Training goes on without a checkpoint: %s", error)
        self._saved = time.monotonic()

    def finish_fit(self, outcome: Any) -> None:
        """One of several fits has ended, and the next starts afresh."""
        self.finished.append(outcome)
        self.state = None
        self.offer(bytes)
