"""A worker process. It reads runs from standard input and answers on standard output, in JSON lines.

An answer is `{"progress": …}`, or ends the run as `{"outcome": …}` or `{"refusal": …}`.
"""

import json
import os
import queue
import sys
import threading
import time
import traceback
from functools import lru_cache
from typing import Any

from compolab.analysis.coverage import describe_machine, measure_coverage
from compolab.analysis.tracing import describe_errors
from compolab.core.errors import CompolabError, without_notes
from compolab.core.progress import Progress
from compolab.core.versions import library_versions
from compolab.learners import make_learner
from compolab.learners.evaluation import get_ready, recovery, score, timed_fit
from compolab.tasks import TASKS
from compolab.tasks.base import Task, TaskData

_SECONDS_BETWEEN_NEWS = 0.2


@lru_cache(maxsize=1)
def _generate(task: Task, seed: int) -> TaskData:
    """Neighbouring runs often share their data."""
    with without_notes():  # each run would repeat them
        return task.generate(seed)


def perform(run: dict[str, Any], device: str, progress: Progress) -> dict[str, Any]:
    """Do one run. A learner's failure is an outcome, but an impossible request raises."""
    task, settings = dict(run["task"]), dict(run["learner"])
    data = _generate(TASKS[task.pop("kind")].parse(task, "task"), run["task_seed"])
    learner = make_learner(settings.pop("kind"), settings, seed=run["seed"], device=device)
    train, dev = get_ready(learner, data.train, None, data.test, progress)
    figures = {name: fact for name, fact in data.facts.items() if not isinstance(fact, dict)}
    if machine := data.machine:
        coverage = measure_coverage(machine, train.sources)
        figures |= describe_machine(machine, coverage, data.test.sources)
        figures["fingerprint"] = data.machine_fingerprint
    outcome = {
        "status": "ok",
        "error": None,
        "versions": library_versions(),
        "data": figures,
        "baseline": learner.is_baseline,
    }
    try:
        with without_notes():  # the scores say the same
            fitted = timed_fit(learner, train, dev, progress)
        progress(0, 0, "scoring")
        scores, predictions = score(fitted, data.test)
        if not data.is_base_machine:
            scores |= recovery(learner, machine)
        # An answer at the end of an expression says nothing of where it went wrong.
        if machine and not data.test.complexities:
            scores["errors"] = describe_errors(machine, coverage, data.test, predictions)
        return outcome | {"scores": scores}
    except CompolabError as error:
        return outcome | {"status": "failed", "error": str(error)}
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        return outcome | {"status": "failed", "error": reason, "traceback": traceback.format_exc()}


def main() -> None:
    """Serve runs until standard input closes, which it does however the driver ends."""
    # Keep the channel for ourselves: whatever a learner prints goes to standard error.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    requests: queue.Queue[str] = queue.Queue()
    last_news = 0.0

    def listen() -> None:
        for line in sys.stdin:
            requests.put(line)
        os._exit(0)

    def send(**message: Any) -> None:
        print(json.dumps(message), file=channel, flush=True)

    def progress(done: int, total: int, remark: str) -> None:
        nonlocal last_news
        if time.monotonic() - last_news > _SECONDS_BETWEEN_NEWS:
            last_news = time.monotonic()
            send(progress=[done, total, remark])

    threading.Thread(target=listen, daemon=True).start()
    while True:
        request = json.loads(requests.get())
        try:
            send(outcome=perform(request["run"], request["device"], progress))
        except CompolabError as error:
            send(refusal=str(error))


if __name__ == "__main__":
    main()
