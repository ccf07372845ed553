"""A worker process. It reads requests from standard input and answers on standard output, in JSON lines."""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace

from compolab.core.errors import CompolabError, notes, without_notes
from compolab.core.progress import Progress
from compolab.studies.inputs import as_found_here
from compolab.studies.running.messages import Message, Request
from compolab.studies.running.performing import Performance, failure_of

_SECONDS_BETWEEN_NEWS = 0.2

_Send = Callable[[Message], None]


class _Enough(BaseException):
    """Ends a probe, from inside code that catches every ordinary error."""


class _Notes(logging.Handler):
    def __init__(self, send: _Send) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send({"note": record.getMessage()})


def _news(send: _Send) -> Progress:
    last = 0.0

    def progress(done: int, total: int, remark: str) -> None:
        nonlocal last
        if not total or time.monotonic() - last > _SECONDS_BETWEEN_NEWS:
            last = time.monotonic()
            send({"progress": [done, total, remark]})

    return progress


def _probe(performance: Performance, seconds: float) -> float:
    """The seconds that the fit would take, at the pace that it keeps after its first step."""
    started = time.perf_counter()
    marks: list[tuple[float, float]] = []

    def watch(done: int, total: int, remark: str) -> None:
        if total:
            marks[1:] = [(time.perf_counter() - started, done / total)]
            if marks[-1][0] > seconds and marks[-1][1] > marks[0][1]:
                raise _Enough

    try:
        with without_notes():
            performance.fit(watch)
    except _Enough:
        (first_time, first_share), (last_time, last_share) = marks
        return last_time + (1 - last_share) * (last_time - first_time) / (last_share - first_share)
    return time.perf_counter() - started


def _answer(request: Request, send: _Send) -> Message:
    sys.path += [place for place in request.search_path if place not in sys.path]
    progress = _news(send)
    try:
        content = as_found_here(request.content, request.inputs)
    except CompolabError as error:
        return {"fatal": f"{error}. Run the command again."}
    try:
        performance = Performance(replace(request, content=content), progress)
    except CompolabError as error:
        return {"refusal": str(error)}
    send({"began": performance.description()})
    if request.probe_seconds:
        return {"seconds": _probe(performance, request.probe_seconds)}
    return performance.finish(progress)


def _end_with_supervisor(lifeline: int) -> None:
    """Have a shell kill our whole process group once the supervisor's end of this pipe closes.

    A thread could not: it would wait for a learner that holds the interpreter's lock.
    """
    watch = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
    subprocess.Popen(watch, stdin=lifeline, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    os.close(lifeline)


def main() -> None:
    """Serve requests until standard input closes."""
    if sys.argv[1:]:
        _end_with_supervisor(int(sys.argv[1]))
    # Keep both channels for ourselves, whatever a learner reads or prints.
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(message: Message) -> None:
        try:
            print(json.dumps(message), file=answers, flush=True)
        except BrokenPipeError:
            os._exit(0)

    notes.addHandler(_Notes(send))
    for line in requests:
        try:
            send(_answer(Request.from_json(json.loads(line)), send))
        except Exception as error:
            send({"outcome": failure_of(error)})


if __name__ == "__main__":
    main()
