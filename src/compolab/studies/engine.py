"""Running a study: plan it, skip what is done, and store each result as it comes."""

from collections.abc import Sequence
from contextlib import closing

from compolab.core.errors import CompolabError
from compolab.learners import require_device_name
from compolab.studies.definition import Study
from compolab.studies.local import run_locally, usable_cores
from compolab.studies.plan import Run, plan
from compolab.studies.store import Result, Store


class Observer:
    """Is told how a study is going. This one shows nothing."""

    def planned(self, runs: Sequence[Run], pending: Sequence[Run]) -> None:
        """The study has these runs, of which `pending` are about to be done."""

    def advanced(self, run: Run, done: int, total: int, remark: str) -> None:
        """A run has started or made progress."""

    def finished(self, run: Run, outcome: Result) -> None:
        """A run has ended and is stored."""


def survey(study: Study, store: Store, *, retry_failed: bool) -> tuple[list[Run], list[Run]]:
    """All the study's runs, and those that are still to do. Nothing is written."""
    store.require_room_for(study)
    runs = plan(study)

    def is_pending(run: Run) -> bool:
        result = store.result(run.run_id)
        return result is None or (retry_failed and result["status"] == "failed")

    return runs, list({run.run_id: run for run in runs if is_pending(run)}.values())


def execute(
    study: Study,
    store: Store,
    *,
    workers: int | None,
    device: str,
    retry_failed: bool,
    observer: Observer,
) -> None:
    """Do the runs of `study` that `store` lacks."""
    if workers is not None and workers < 1:
        raise CompolabError(f"workers must be at least 1, not {workers}")
    require_device_name(device)
    runs, pending = survey(study, store, retry_failed=retry_failed)
    observer.planned(runs, pending)
    if not pending:
        store.begin(study, runs)
    outcomes = run_locally(pending, workers or usable_cores(), device, observer.advanced)
    with closing(outcomes):
        for number, (run, outcome) in enumerate(outcomes):
            # Only now, so that a request which is refused leaves the folder as it was.
            if number == 0:
                store.begin(study, runs)
            store.save(run, outcome)
            observer.finished(run, outcome)
