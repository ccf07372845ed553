"""Keeping one worker process: starting it, holding it to its limits, and replacing it when it dies.

A worker is a plain subprocess. Unlike those of `multiprocessing`, it does not import the caller's
script again, and its death costs only the steps since its run's last checkpoint.
"""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from compolab.learners.base import WORKER_NUMBER
from compolab.learners.checkpoint import last_written
from compolab.studies.execution.messages import (
    Ending,
    Message,
    Retirement,
    RunRequest,
    parse_message,
)
from compolab.studies.records import Outcome, RunFacts

_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "POLARS_MAX_THREADS",
    ),
    "1",
)
_SECONDS_BETWEEN_CHECKS = 0.1
ATTEMPTS = 3
"""How often in a row a run may be killed from outside, with no new checkpoint, before it has failed."""
_SIGNALS_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT")
# Windows has no signals. These are the statuses that taskkill, os.kill and a closed console leave.
_ENDED_ON_WINDOWS = (1, signal.SIGTERM, 0xC000013A)


class _WorkerProcess:
    """A worker, and a thread that passes on its messages. None marks their end."""

    def __init__(self, number: int) -> None:
        watched, self._lifeline = os.pipe()
        passed = [watched] if os.name == "posix" else []
        environment = os.environ | _ONE_THREAD | {WORKER_NUMBER: str(number)}
        # Dask sets this, and glibc then fetches every large array of every step from the system anew.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "compolab.studies.execution.worker", *map(str, passed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            pass_fds=passed,
            # Ctrl-C is for the driver, which then stops the workers.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        os.close(watched)
        self.runs_begun, self.is_retiring = 0, False
        self.messages: queue.Queue[Message | None] = queue.Queue()
        threading.Thread(target=self._read_messages, daemon=True).start()

    def _read_messages(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # a line cut short by the worker's death
                    self.messages.put(parse_message(line))
        self.messages.put(None)

    def begin(self, request: RunRequest) -> None:
        assert self._process.stdin is not None
        self.runs_begun += 1
        with suppress(OSError):  # a closed pipe, whose cause the reading thread reports
            self._process.stdin.write(json.dumps(request.as_json()).encode() + b"\n")
            self._process.stdin.flush()

    def has_ended(self, wait_seconds: float = 0) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(wait_seconds)
        return self._process.returncode is not None

    def megabytes(self) -> float:
        with suppress(psutil.Error):
            worker = psutil.Process(self._process.pid)
            return float(
                sum(
                    process.memory_info().rss
                    for process in (worker, *worker.children(recursive=True))
                )
                / 1e6
            )
        return 0

    def stop(self) -> int:
        """End the worker and whatever it started, and return its exit status."""
        if os.name != "posix":  # no shell watches the lifeline
            with suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    child.kill()
        self._process.kill()
        status = self._process.wait()
        os.close(self._lifeline)
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        return status


class _RetryError(Exception):
    """The attempt ended for a reason that may not be the run's own."""


class Supervisor:
    """The owner of one worker process. `number` tells it from the others on its machine."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._worker: _WorkerProcess | None = None
        self._facts = RunFacts()

    def close(self) -> int:
        """Stop the worker, if there is one, and return its status."""
        worker, self._worker = self._worker, None
        return worker.stop() if worker else 0

    def perform(
        self, request: RunRequest, send: Callable[[Message], None], is_unwanted: Callable[[], bool]
    ) -> Ending | None:
        """Pass on the run's messages and return the last, or None as soon as it is unwanted."""
        self._facts, attempts = RunFacts(), 0
        while True:
            stamp = last_written(request.checkpoint)
            try:
                ending = self._attempt(request, send, is_unwanted)
            except _RetryError as error:
                attempts = attempts + 1 if last_written(request.checkpoint) == stamp else 0
                if attempts < ATTEMPTS:
                    continue
                ending = Outcome.failure(str(error))
            return ending.described(self._facts) if isinstance(ending, Outcome) else ending

    def _outcome_of_death(self, worker: _WorkerProcess) -> Outcome:
        # Its pipe closes first, and our own signal would hide its status.
        worker.has_ended(wait_seconds=5)
        status = self.close()
        name = signal.Signals(-status).name if -status in set(signal.Signals) else None
        if name in _SIGNALS_FROM_OUTSIDE or (os.name == "nt" and status in _ENDED_ON_WINDOWS):
            raise _RetryError(
                f"the worker process was killed {ATTEMPTS} times, perhaps for lack of memory"
            )
        return Outcome.failure(f"the worker process ended with {name or f'status {status}'}")

    def _enforce_limits(
        self, request: RunRequest, worker: _WorkerProcess, seconds: float
    ) -> Outcome | None:
        if request.time_limit and seconds > request.time_limit:
            self.close()
            return Outcome.failure(
                f"it exceeded the time limit of {request.time_limit:g} s", exceeded_limit="time"
            )
        if request.memory_limit and worker.megabytes() > request.memory_limit:
            self.close()
            reason = f"it exceeded the memory limit of {request.memory_limit:,g} MB"
            if worker.runs_begun > 1:  # the memory may be an earlier run's
                raise _RetryError(reason)
            return Outcome.failure(reason, exceeded_limit="memory")
        return None

    def _attempt(
        self, request: RunRequest, send: Callable[[Message], None], is_unwanted: Callable[[], bool]
    ) -> Ending | None:
        worker = self._worker = self._worker or _WorkerProcess(self.number)
        worker.begin(request)
        began, next_check = None, time.monotonic() + _SECONDS_BETWEEN_CHECKS
        while not is_unwanted():
            try:
                message = worker.messages.get(timeout=_SECONDS_BETWEEN_CHECKS)
            except queue.Empty:
                # A process that the learner forked can hold the pipe open after the worker's death.
                if worker.has_ended():
                    return self._outcome_of_death(worker)
            else:
                if message is None:
                    return self._outcome_of_death(worker)
                if isinstance(message, Ending):
                    if worker.is_retiring:
                        self.close()
                    return message
                if isinstance(message, Retirement):
                    worker.is_retiring = True
                elif isinstance(message, RunFacts):
                    self._facts, began = message, time.monotonic()
                else:
                    send(message)
            if (now := time.monotonic()) >= next_check:
                next_check = now + _SECONDS_BETWEEN_CHECKS
                if ending := self._enforce_limits(request, worker, now - (began or now)):
                    return ending
        self.close()
        return None
