"""Answering requests, in a worker or in the caller's own process."""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

from compolab.core.errors import CompolabError
from compolab.core.progress import Progress
from compolab.core.user_code.scopes import leave_scope
from compolab.learners.base import NoReplyError
from compolab.studies.execution.messages import (
    Ending,
    FatalError,
    Message,
    ProgressUpdate,
    Refusal,
    Retirement,
    RunRequest,
    Timing,
)
from compolab.studies.execution.prepared_run import PreparedRun, failure_of
from compolab.studies.inputs import with_paths
from compolab.tasks import task_of
from compolab.tasks.task_data import TaskData

_SECONDS_BETWEEN_UPDATES = 0.2


class _TrialOver(BaseException):
    """The end of a trial fit, raised from inside code that catches every ordinary error."""


def _time_fit(run: PreparedRun, seconds: float) -> float:
    """The seconds that the fit would take, at the pace that it keeps after its first step."""
    started = time.perf_counter()
    marks: list[tuple[float, float]] = []

    def watch(done: int, total: int, remark: str) -> None:
        if total:
            marks[1:] = [(time.perf_counter() - started, done / total)]
            if marks[-1][0] > seconds and marks[-1][1] > marks[0][1]:
                raise _TrialOver

    try:
        run.fit(watch)
    except _TrialOver:
        (first_time, first_share), (last_time, last_share) = marks
        return last_time + (1 - last_share) * (last_time - first_time) / (last_share - first_share)
    return time.perf_counter() - started


class Server:
    """Does one request at a time, and passes its messages to `send`."""

    def __init__(self, send: Callable[[Message], None]) -> None:
        self._send = send
        self._data: TaskData | None = None

    def _progress(self) -> Progress:
        last = 0.0

        def progress(done: int, total: int, remark: str) -> None:
            nonlocal last
            if not total or time.monotonic() - last > _SECONDS_BETWEEN_UPDATES:
                last = time.monotonic()
                self._send(ProgressUpdate(done=done, total=total, remark=remark))

        return progress

    def _generate(self, request: RunRequest) -> TaskData:
        """The run's data, which are kept because the next run often has the same."""
        task, seed = task_of(request.content["task"]), request.content["task_seed"]
        if self._data is None or (self._data.task, self._data.seed) != (task, seed):
            self._data = None  # so that two data sets are never held at once
            self._data = task.generate(seed)
        return self._data

    def _answer(self, request: RunRequest) -> Ending:
        leave_scope()
        sys.path += [place for place in request.search_path if place not in sys.path]
        try:
            for named in request.inputs.values():
                named.require_unchanged()
        except CompolabError as error:
            return FatalError(reason=f"{error}. Run the command again.")
        request = replace(request, content=with_paths(request.content, request.inputs))
        progress = self._progress()
        try:
            run = PreparedRun(request, self._generate(request), progress)
        except NoReplyError:
            raise
        except CompolabError as error:
            return Refusal(reason=str(error))
        self._send(run.facts())
        if request.trial_seconds and run.makes_calls:
            return Timing(seconds=0, cost=run.cost())
        if request.trial_seconds:
            return Timing(seconds=_time_fit(run, request.trial_seconds))
        return run.finish(progress)

    def answer(self, request: RunRequest) -> Ending:
        """Do the run and return its last message, whatever goes wrong in it."""
        try:
            ending = self._answer(request)
        except NoReplyError as error:  # a failed run would count as an unsolved one
            ending = FatalError(reason=str(error))
        except Exception as error:
            ending = failure_of(error)
        if "torch" in sys.modules:
            from compolab.learners.neural.runtime import release_gpus

            if not release_gpus():
                self._send(Retirement())
        return ending
