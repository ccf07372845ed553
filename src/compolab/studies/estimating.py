"""How long runs will take, from a short measurement beforehand."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from compolab.core.errors import notes
from compolab.studies.engine import Where, plain_request, refusal
from compolab.studies.run import Run
from compolab.studies.running.local import LocalExecutor, usable_cores

_PROBE_SECONDS, _MOST_PROBE_SECONDS, _PROBES_PER_LEARNER = 1.0, 8.0, 3


class Duration(NamedTuple):
    """Seconds of fitting, without the making of data and the scoring."""

    work: float
    """Over all runs."""
    wall: float
    workers: int
    is_lower_bound: bool
    """Whether some fit gave no sign of progress, and was cut off."""


def _representatives(runs: Sequence[Run]) -> list[Run]:
    """Runs from the middle of each third of the cells."""
    cells = list({str(run.cell): run for run in reversed(runs)}.values())
    count = min(len(cells), _PROBES_PER_LEARNER)
    return [cells[(2 * part + 1) * len(cells) // (2 * count)] for part in range(count)]


def estimate(pending: Sequence[Run], where: Where) -> Duration:
    """Fit a few runs of each learner for a second, on this machine, and store nothing."""
    by_learner: dict[str, list[Run]] = defaultdict(list)
    for run in pending:
        by_learner[run.label].append(run)
    probes = {run.run_id: run for runs in by_learner.values() for run in _representatives(runs)}
    requests = (
        (
            run_id,
            replace(
                plain_request(run, where.device),
                probe_seconds=_PROBE_SECONDS,
                time_limit=_MOST_PROBE_SECONDS,
            ),
        )
        for run_id, run in probes.items()
    )
    seconds: dict[str, list[float]] = defaultdict(list)
    is_lower_bound, workers = False, where.workers or usable_cores()
    with closing(LocalExecutor(min(workers, usable_cores()))) as executor:
        for run_id, message in executor.perform(requests):
            run = probes[run_id]
            if "fatal" in message or ("refusal" in message and run.seed == 0):
                raise refusal(run, message.get("fatal") or message["refusal"])
            reason = message.get("outcome", {}).get("error", "")
            if "seconds" in message or "time limit" in reason:
                seconds[run.label].append(message.get("seconds", _MOST_PROBE_SECONDS))
                is_lower_bound |= bool(reason)
            elif reason:
                notes.warning(
                    "The run %s would fail, and is left out of the estimate: %s", run.name, reason
                )
    means = {label: fmean(measured) for label, measured in seconds.items()}
    work = sum(mean * len(by_learner[label]) for label, mean in means.items())
    if where.cluster is not None:
        with closing(where.executor()) as cluster:
            workers = cluster.slots()
    return Duration(work, max([work / workers, *means.values()]), workers, is_lower_bound)
