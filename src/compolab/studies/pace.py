"""How long the rest of a study will take, from its pace so far."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from compolab.studies.run import Run


class Pace:
    """Counts a study's runs as they go, and extrapolates from each learner's own."""

    def __init__(self, pending: Sequence[Run], slots: int) -> None:
        self._slots, self._unfinished = slots, Counter(run.label for run in pending)
        self._seconds, self._timed = defaultdict[str, float](float), Counter[str]()
        self._running: dict[str, tuple[str, float, float]] = {}
        """Each one's learner, when it started, and the share of it that is done."""
        self.finished = self.failed = 0

    @property
    def running(self) -> int:
        """How many runs are going on."""
        return len(self._running)

    def advance(self, run: Run, share: float) -> None:
        """A run has started, or has got this far."""
        _, started, before = self._running.get(run.run_id, ("", time.monotonic(), 0.0))
        self._running[run.run_id] = run.label, started, max(before, share)

    def finish(self, run: Run, *, failed: bool) -> None:
        """A run has ended."""
        _, started, _ = self._running.pop(run.run_id, ("", time.monotonic(), 0.0))
        self._unfinished[run.label] -= 1
        self._seconds[run.label] += time.monotonic() - started
        self._timed[run.label] += 1
        self.finished, self.failed = self.finished + 1, self.failed + failed

    def seconds_left(self) -> float | None:
        """None until some run has shown its pace."""
        now = time.monotonic()
        each = {
            label: (now - started) / share
            for label, started, share in self._running.values()
            if share > 0.02
        }
        each |= {label: seconds / self._timed[label] for label, seconds in self._seconds.items()}
        if not each:
            return None
        usual = fmean(each.values())
        spent = [
            min(now - started, each.get(label, usual))
            for label, started, _ in self._running.values()
        ]
        work = sum(
            count * each.get(label, usual) for label, count in self._unfinished.items()
        ) - sum(spent)
        return work / max(1, min(max(self._slots, self.running), self._unfinished.total()))
