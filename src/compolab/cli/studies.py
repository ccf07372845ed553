"""The commands `run`, `report` and `frontier`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from compolab.api.studies import build_report
from compolab.cli.display import study_display
from compolab.cli.options import Assignments, Device, Json
from compolab.cli.output import print_json, print_paragraphs, print_table
from compolab.core.settings import parse_assignments
from compolab.core.symbols import plain_text
from compolab.report.findings import problems
from compolab.report.spelling import duration, plural
from compolab.report.summary import summary_table
from compolab.report.thresholds import threshold_rows, threshold_table
from compolab.studies.definition import Study
from compolab.studies.engine import Observer, Where, execute, pending_runs
from compolab.studies.estimating import estimate
from compolab.studies.frontier import frontier_study, search
from compolab.studies.loading import load_study
from compolab.studies.plan import plan
from compolab.studies.store import Store

_SOME_RUN_FAILED = 1

Out = Annotated[Path, Parameter(help="The study's folder. Runs that it already holds are skipped.")]
Workers = Annotated[
    int | None, Parameter(help="Processes, with one thread each. Unset, one for each usable core.")
]
Cluster = Annotated[
    str | None,
    Parameter(metavar="ADDRESS", help="A Dask scheduler, or its JSON file, to do the runs on."),
]
RetryFailed = Annotated[bool, Parameter(help="Do the failed runs again.")]
Learners = Annotated[
    tuple[str, ...], Parameter(name="--learner", metavar="NAME", show_default=False)
]


def _report(folder: Path, json: bool) -> int:
    """Write the report, say what it holds, and return the exit status of the study."""
    report = build_report(folder)
    stored = report.stored
    failed = sum(result["status"] != "ok" for result in stored.results)
    if json:
        counts = {"runs": stored.planned, "finished": len(stored.results), "failed": failed}
        paths = {"results": str(folder / "results.csv"), "report": str(report.path)}
        print_json(
            {
                "study": stored.study.name,
                **counts,
                **paths,
                "thresholds": threshold_rows(report.needs),
            }
        )
    else:
        print()
        print_table(
            *(
                threshold_table(report.needs)
                if stored.is_search
                else summary_table(stored, brief=True)
            )
        )
        print_paragraphs([*report.findings, *problems(stored)])
        print(
            f"\nResults: {(folder / 'results.csv').absolute()}\nReport:  {report.path.absolute()}"
        )
    return _SOME_RUN_FAILED if failed else 0


@contextmanager
def _watched(*, is_search: bool = False) -> Iterator[Observer]:
    try:
        with study_display(is_search=is_search) as observer:
            yield observer
    except KeyboardInterrupt:
        print("Finished runs are kept, and the same command carries on.", file=sys.stderr)
        raise


def _rehearse(study: Study, store: Store, where: Where, *, retry_failed: bool, json: bool) -> None:
    store.require_room_for(study)
    runs = plan(study)
    pending = pending_runs(runs, store, retry_failed=retry_failed)
    time = estimate(pending, where)
    if json:
        listed = {
            "study": study.name,
            "runs": len(runs),
            "pending": [each.run_id for each in pending],
        }
        print_json(listed | {"estimated_seconds": time.wall, "estimated_core_seconds": time.work})
        return
    sys.stdout.writelines(f"{each.run_id}  {plain_text(each.name)}\n" for each in pending)
    print(f"{len(pending):,} of {len(runs):,} runs are still to do.")
    if pending:
        print(
            f"Fitting them should take {'at least' if time.is_lower_bound else 'about'} "
            f"{duration(time.wall)} with {plural(time.workers, 'worker')}, at this machine's pace."
        )


def run(
    study: str,
    /,
    *,
    out: Out,
    workers: Workers = None,
    cluster: Cluster = None,
    learners: Annotated[
        Learners,
        Parameter(help="Add a learner, such as your own file.py:Class, which runs that code."),
    ] = (),
    assignments: Annotated[
        Assignments, Parameter(help="Change the study: seeds=5, task.size=1000, learner.steps=500.")
    ] = (),
    device: Device = "auto",
    time_limit: float | None = None,
    memory_limit: float | None = None,
    keep_models: bool = False,
    retry_failed: RetryFailed = False,
    dry_run: bool = False,
    json: Json = False,
) -> int:
    """Run or resume a study, and write its results and report.

    Parameters
    ----------
    study
        A bundled study's name, or a TOML file.
    time_limit
        Seconds after which a run has failed.
    memory_limit
        Megabytes beyond which a run has failed.
    keep_models
        Save each new run's model in the study's folder.
    dry_run
        Check the study, list the runs still to do, and estimate their time.
    """
    flags = {
        "time_limit": time_limit,
        "memory_limit": memory_limit,
        "keep_models": keep_models or None,
    }
    overrides = parse_assignments(assignments) | {
        key: value for key, value in flags.items() if value is not None
    }
    definition, where = load_study(study, overrides, learners), Where(workers, cluster, device)
    if dry_run:
        _rehearse(definition, Store(out), where, retry_failed=retry_failed, json=json)
        return 0
    with _watched() as observer:
        execute(definition, Store(out), where, observer, retry_failed=retry_failed)
    return _report(out, json)


def report(folder: Path, /, *, json: Json = False) -> None:
    """Rebuild a study's report from its stored results, even while it is running.

    Parameters
    ----------
    folder
        The folder that was given to `run`.
    """
    _report(folder, json)


def frontier(
    *,
    learners: Annotated[
        Learners, Parameter(help="One from `compolab list`, or your own. Repeat it for several.")
    ],
    out: Out,
    task: str = "sfst",
    split: str | None = None,
    machines: int = 5,
    assignments: Annotated[
        Assignments,
        Parameter(help="Change the task or a learner: task.states=20, learner.hidden=96."),
    ] = (),
    workers: Workers = None,
    cluster: Cluster = None,
    device: Device = "auto",
    retry_failed: RetryFailed = False,
    json: Json = False,
) -> int:
    """Find the coverage at which a learner reaches 90% exact match.

    Parameters
    ----------
    task
        Any task with a reference machine.
    split
        Unset, the task's usual one.
    machines
        How many to search on. More give a narrower interval.
    """
    study = frontier_study(learners, task, split, machines, parse_assignments(assignments))
    with _watched(is_search=True) as observer:
        search(
            study, Store(out), Where(workers, cluster, device), observer, retry_failed=retry_failed
        )
    return _report(out, json)
