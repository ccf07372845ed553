"""Doing runs in worker processes on this machine, one thread each.

The workers are plain subprocesses. Unlike those of `multiprocessing`, they do not import the
caller's script again, and the death of one costs only its own run.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.versions import library_versions
from compolab.studies.plan import Run
from compolab.studies.store import Result

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)

RunProgress = Callable[[Run, int, int, str], None]


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    """A worker process, and a thread that passes its messages on to `inbox`."""

    run: Run

    def __init__(self, inbox: "queue.Queue[tuple[_Worker, dict[str, Any]]]") -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "compolab.studies.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the driver, which then stops the workers
        )
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    def _listen(self, inbox: "queue.Queue[tuple[_Worker, dict[str, Any]]]") -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError):  # a line cut short by the worker's death
                    inbox.put((self, json.loads(line)))
        inbox.put((self, {"exit": self._process.wait()}))

    def begin(self, run: Run, device: str) -> None:
        self.run = run
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # the listener reports the death
            self._process.stdin.write(
                json.dumps({"run": run.content, "device": device}).encode() + b"\n"
            )
            self._process.stdin.flush()

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):
            self._process.stdin.close()


def _failure(message: dict[str, Any]) -> Result:
    reason = message.get("refusal") or f"the worker process ended with status {message['exit']}"
    if message.get("exit") == -9:
        reason = "the worker process was killed, perhaps for lack of memory"
    return {"status": "failed", "error": reason, "versions": library_versions()}


def run_locally(
    runs: Sequence[Run], workers: int, device: str, progress: RunProgress
) -> Generator[tuple[Run, Result], None, None]:
    """Yield each run with its outcome as it finishes. No worker outlives the iterator."""
    waiting = deque(runs)
    inbox: queue.Queue[tuple[_Worker, dict[str, Any]]] = queue.Queue()
    busy: set[_Worker] = set()

    def assign(worker: _Worker) -> None:
        busy.add(worker)
        worker.begin(waiting.popleft(), device)
        progress(worker.run, 0, 0, "starting")

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                assign(_Worker(inbox))
            worker, message = inbox.get()
            if worker not in busy:
                continue
            if "progress" in message:
                progress(worker.run, *message["progress"])
                continue
            # At a later seed, the request is possible and only that seed's data are not.
            if "refusal" in message and worker.run.seed == 0:
                cell = "".join(f", {key} = {value}" for key, value in worker.run.cell.items())
                raise CompolabError(f"{worker.run.label}{cell}: {message['refusal']}")
            yield worker.run, message.get("outcome") or _failure(message)
            if waiting and "exit" not in message:
                assign(worker)
            else:
                busy.remove(worker)
                worker.stop()
    finally:
        for worker in busy:
            worker.stop()
