"""Doing runs on Dask distributed. Inputs, checkpoints, models and results all travel through it."""

import logging
import os
import queue
import time
import uuid
import warnings
from collections.abc import Collection, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import distributed

from compolab.core.digests import MODEL_FILE
from compolab.core.errors import CompolabError, notes
from compolab.core.files import explain_os_errors, write_file
from compolab.core.folders import drafting
from compolab.core.inputs import Input
from compolab.studies.execution import remote
from compolab.studies.execution.heartbeat import WorkerMonitor, ask, in_background
from compolab.studies.execution.messages import Message, RunRequest
from compolab.studies.execution.supervisor import ATTEMPTS
from compolab.studies.records import Outcome

_SECONDS_TO_CONNECT, _SECONDS_BETWEEN_POLLS = 4, 1.0
# Enough waiting tasks to keep the workers busy, and for an adaptive cluster to see that it should grow.
_LEAST_SUBMITTED = 32
_NOISY = ("distributed", "distributed.client", "asyncio", "tornado", "tornado.application")


@dataclass
class _SubmittedRun:
    run_id: str
    request: RunRequest
    future: Any = None
    result: Future[Any] = field(default_factory=Future)
    worker: str | None = None
    """The worker that last reported the run's progress."""
    fetching: Future[Any] | None = None
    """A checkpoint that is on its way from that worker."""
    losses: int = 0
    """How often in a row it was lost with no new checkpoint."""
    has_newer_checkpoint: bool = False
    """Whether a checkpoint has come that is newer than the one it was sent with."""


def _connect(cluster: Any) -> Any:
    """A client of our own, whose end cancels our tasks and leaves the user's objects open."""
    if isinstance(cluster, distributed.Client):
        if cluster.status != "running":
            raise CompolabError("the Dask client that was given as the cluster is closed")
        address = cluster.scheduler.address
        place = {"address": address, "security": cluster.security}
    elif isinstance(cluster, str | os.PathLike):
        address = os.fspath(cluster)
        is_file = address.endswith(".json")
        if not address.strip() or (is_file and not Path(address).is_file()):
            raise CompolabError(
                f"--cluster needs a scheduler's address or its JSON file, and {address!r} is neither"
            )
        place = {"scheduler_file" if is_file else "address": address}
    elif hasattr(cluster, "scheduler_address"):
        address, place = cluster.scheduler_address, {"address": cluster}
    else:
        raise CompolabError(f"cluster is {cluster!r:.60}, and no address, Dask cluster or client")
    try:
        return distributed.Client(**place, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except Exception as error:  # Dask has no error class of its own for a bad address
        raise CompolabError(
            f"cannot reach a Dask scheduler at {address}: {error}. Is `dask scheduler` running there?"
        ) from error


class ClusterExecutor:
    """A client of a scheduler that someone else has started. It listens on no port."""

    def __init__(self, cluster: Any, most_at_once: int | None) -> None:
        self._client, self._most_at_once = _connect(cluster), most_at_once
        self._address = address = self._client.scheduler.address
        self._monitor = WorkerMonitor(self._client)
        self._allowed: list[str] | None = None
        """While some worker hangs, the workers that still answer."""
        # Dask and the libraries under it would each print a traceback for what we report once.
        self._levels = {logger: logger.level for logger in map(logging.getLogger, _NOISY)}
        for logger in self._levels:
            logger.setLevel(logging.CRITICAL)
        self._command = uuid.uuid4().hex
        self._tasks: dict[str, _SubmittedRun] = {}
        self._carried: dict[Input, Any] = {}
        self._ended: queue.Queue[str] = queue.Queue()
        self._threads = sum(self._client.nthreads().values())
        if not self._threads:
            notes.warning("The scheduler at %s has no workers yet. Runs wait for them.", address)

    def slots(self) -> int:
        """How many runs can go on at once."""
        return int(max(1, min(self._threads, self._most_at_once or self._threads)))

    def _send(self, function: Any, *arguments: Any, key: str) -> Any:
        # Dask warns of a large graph, which an input or a checkpoint makes on purpose.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return self._client.submit(function, *arguments, key=key, workers=self._allowed)

    def _carry(self, named: Input) -> Any:
        if named not in self._carried or self._carried[named].status in ("error", "cancelled"):
            with explain_os_errors("read", named.paths[0]):
                contents = {
                    name: Path(path).read_bytes()
                    for name, path in zip(named.names, named.paths, strict=True)
                }
            self._carried[named] = self._send(
                remote.carry, contents, key=f"input-{uuid.uuid4().hex}"
            )
        return self._carried[named]

    def _submit(self, task: _SubmittedRun) -> None:
        request, key = task.request, f"run-{uuid.uuid4().hex}"
        path = Path(request.checkpoint or "")
        checkpoint = path.read_bytes() if path.is_file() else None
        files = (self._carry(named) for named in request.inputs.values() if not named.is_installed)
        task.future = future = self._send(
            remote.perform, self._command, key, request.as_json(), checkpoint, *files, key=key
        )
        task.worker, task.fetching, task.has_newer_checkpoint = None, None, False
        task.result, self._tasks[key] = in_background(self._client, lambda: future), task
        task.result.add_done_callback(lambda _: self._ended.put(key))

    def _send_again(self, key: str) -> None:
        """Start a task anew, from the last checkpoint that has come."""
        task = self._tasks.pop(key)
        task.result.cancel()
        task.future.cancel()
        self._submit(task)

    def _collect(self, task: _SubmittedRun) -> list[Message]:
        """An ended task's messages, or none if it was lost and has been sent again."""
        try:
            products: remote.RunProducts | None = task.result.result()
        except (distributed.KilledWorker, CancelledError):
            self._require_scheduler()
            products = None
        except Exception as error:
            self._require_scheduler()
            raise CompolabError(
                f"a worker of {self._address} cannot do runs: {type(error).__name__}: {error}. "
                "Each needs the same version of compolab, and room for scratch files."
            ) from error
        if products is None:
            task.losses += 1
            if task.losses >= ATTEMPTS:
                return [Outcome.failure("the Dask workers that took it kept dying")]
            self._submit(task)
            return []
        if products.predictions:
            write_file(str(task.request.predictions), products.predictions)
        if products.model:
            with drafting(str(task.request.model), MODEL_FILE, "replace") as draft:
                for name, content in products.model.items():
                    write_file(draft / name, content)
        return products.messages

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise CompolabError(
                f"lost the Dask scheduler at {self._address}. The same command carries on."
            )

    def _avoid_hung_workers(self, workers: Collection[str]) -> None:
        """Send anew, to those that answer, all that does not run on one of them.

        Dask gives up on a silent worker only after five minutes, and meanwhile hands it more tasks.
        """
        answering = sorted(set(workers) - self._monitor.hung)
        allowed = answering if answering and self._monitor.hung else None
        if allowed != self._allowed:
            self._allowed = allowed
            self._carried.clear()  # an input's only copy may be on a worker that hangs
            for key, task in list(self._tasks.items()):
                if task.worker not in answering and not task.result.done():
                    self._send_again(key)

    def _keep_checkpoint(self, task: _SubmittedRun) -> None:
        if task.fetching and task.fetching.done():
            if content := task.fetching.result():
                write_file(str(task.request.checkpoint), content)
                task.has_newer_checkpoint, task.losses = True, 0
            task.fetching = None

    def _poll(self) -> Iterator[tuple[str, Message]]:
        self._require_scheduler()
        try:
            threads = self._client.nthreads()
        except (OSError, CancelledError):
            return
        self._threads = sum(threads.values())
        for task in self._tasks.values():
            self._keep_checkpoint(task)
        for worker, updates in self._monitor.poll(threads).items():
            for key in updates.keys() & self._tasks.keys():
                task, (progress, has_checkpoint) = self._tasks[key], updates[key]
                yield task.run_id, progress
                if task.has_newer_checkpoint and task.worker != worker:
                    # Its worker died, and Dask has started it again from what it was sent with.
                    self._send_again(key)
                    continue
                if task.worker != worker:
                    task.worker, task.fetching = worker, None
                if has_checkpoint and task.request.checkpoint and not task.fetching:
                    task.fetching = ask(self._client, worker, remote.fetch_checkpoint, key)
        self._avoid_hung_workers(threads)

    def perform(self, requests: Iterator[tuple[str, RunRequest]]) -> Iterator[tuple[str, Message]]:
        """Do the requests, yielding each run's id with each of its messages as they come."""
        next_poll = time.monotonic()
        while True:
            room = (self._most_at_once or max(_LEAST_SUBMITTED, 2 * self._threads)) - len(
                self._tasks
            )
            for run_id, request in islice(requests, max(0, room)):
                self._submit(_SubmittedRun(run_id, request))
            if not self._tasks:
                return
            with suppress(queue.Empty):
                key = self._ended.get(timeout=max(0, next_poll - time.monotonic()))
                if task := self._tasks.pop(key, None):
                    yield from ((task.run_id, message) for message in self._collect(task))
            if time.monotonic() >= next_poll:
                yield from self._poll()
                next_poll = time.monotonic() + _SECONDS_BETWEEN_POLLS

    def close(self) -> None:
        """Leave the scheduler, which then cancels our tasks. The cluster itself goes on."""
        self._monitor.close()
        for task in self._tasks.values():
            task.result.cancel()
        with suppress(OSError, CancelledError):
            if self._client.status == "running":
                workers = self._client.nthreads().keys() - self._monitor.hung
                asked = [
                    ask(self._client, worker, remote.release, self._command) for worker in workers
                ]
                for unanswered in wait(asked, _SECONDS_TO_CONNECT).not_done:
                    unanswered.cancel()
        was_lost = self._client.status != "running"
        with suppress(OSError):
            self._client.close(timeout=_SECONDS_TO_CONNECT)
        # A client that lost its scheduler goes on complaining until it is collected.
        for logger, level in () if was_lost else self._levels.items():
            logger.setLevel(level)
