"""The commands `run`, `report` and `frontier`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from compolab.api import jobs
from compolab.cli.options import Assignments, Device, Json
from compolab.cli.output import (
    describe_cost,
    print_json,
    print_lines,
    print_paragraphs,
    print_table,
)
from compolab.core.settings import parse_assignments
from compolab.core.spelling import duration, plural
from compolab.core.symbols import plain_text

_SOME_RUN_FAILED = 1

Out = Annotated[Path, Parameter(help="The study's folder. Runs that it already holds are skipped.")]
Workers = Annotated[
    int | None,
    Parameter(
        help="Processes, with one thread each. Unset, one for each usable core, or two for each GPU."
    ),
]
Cluster = Annotated[
    str | None,
    Parameter(metavar="ADDRESS", help="A Dask scheduler, or its JSON file, to do the runs on."),
]
RetryFailed = Annotated[bool, Parameter(help="Do the failed runs again.")]
Learners = Annotated[
    tuple[str, ...], Parameter(name="--learner", metavar="NAME", show_default=False)
]
Mixers = Annotated[
    tuple[str, ...],
    Parameter(
        name="--mixer",
        metavar="NAME",
        show_default=False,
        help="Add a tagger with this layer, such as your own file.py:Class. LABEL=NAME labels it.",
    ),
]


def _print_report(report: jobs.Report, json: bool) -> int:
    """Say what a report holds, and return the exit status of its study."""
    stored, table = report.results.stored, report.path.with_name("results.csv")
    failed = sum(not run.is_ok for run in stored.results)
    findings, _, caveats = report.answer
    if json:
        counts = {"runs": stored.planned, "finished": len(stored.results), "failed": failed}
        paths = {"results": str(table), "report": str(report.path)}
        claims = {"claims": jobs.claims_of(report), "thresholds": jobs.thresholds_of(report)}
        answer = {"findings": findings, "caveats": caveats, **claims}
        print_json({"study": stored.study.name, **counts, **paths, **answer})
    else:
        print_paragraphs([*findings, *(f"Caveat: {each}" for each in caveats)])
        if small := jobs.main_table(report):
            title, content = small
            print_paragraphs([title])
            print_table(*content)
        print(f"\nResults: {table.absolute()}\nReport:  {report.path.absolute()}")
    return _SOME_RUN_FAILED if failed else 0


def _print_dry_run(job: jobs.Job, json: bool) -> int:
    runs, pending, time, rounds = planned = job.dry_run()
    if json:
        counts = {"runs": len(runs), "pending": [each.run_id for each in pending]}
        seconds = {"estimated_seconds": time.wall, "estimated_core_seconds": time.work}
        print_json({"study": job.study.name, **counts, **seconds, **planned.cost._asdict()})
        return 0
    print_lines(f"{each.run_id}  {plain_text(each.name)}" for each in pending)
    if rounds:
        print(
            f"The next round has {plural(len(pending), 'run')}. Their results choose the later ones."
        )
    else:
        print(f"{len(pending):,} of {len(runs):,} runs are still to do.")
    if pending:
        what = (
            f"If it takes {plural(rounds, 'round')} as usual, the search"
            if rounds
            else "Fitting them"
        )
        print(
            f"{what} should take {'at least' if time.is_lower_bound else 'about'} "
            f"{duration(time.wall)} with {plural(time.workers, 'worker')}, at this machine's pace."
        )
    if time.costs:
        print(f"That leaves out calls{', which are counted for the next round' if rounds else ''}.")
        print(describe_cost(*planned.cost))
    return 0


def _do(job: jobs.Job, *, dry_run: bool, json: bool) -> int:
    return _print_dry_run(job, json) if dry_run else _print_report(job.run(progress=True), json)


def run(
    study: str,
    /,
    *,
    out: Out,
    workers: Workers = None,
    cluster: Cluster = None,
    learners: Annotated[
        Learners,
        Parameter(help="Add a learner, such as your own file.py:Class. LABEL=NAME labels it."),
    ] = (),
    mixers: Mixers = (),
    only: Annotated[
        tuple[str, ...],
        Parameter(
            metavar="LABEL",
            show_default=False,
            help="Do only the runs of this task or learner. The folder keeps the others.",
        ),
    ] = (),
    assignments: Annotated[
        Assignments, Parameter(help="Change the study: seeds=5, task.size=1000, learner.steps=500.")
    ] = (),
    device: Device = "auto",
    time_limit: float | None = None,
    memory_limit: float | None = None,
    keep_models: bool = False,
    no_predictions: bool = False,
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
    no_predictions
        Do not keep each new run's test predictions.
    dry_run
        Check the study, list the runs still to do, and estimate their time and their calls.
    """
    flags = {
        "time_limit": time_limit,
        "memory_limit": memory_limit,
        "keep_models": keep_models or None,
        "keep_predictions": False if no_predictions else None,
    }
    overrides = parse_assignments(assignments) | {
        key: value for key, value in flags.items() if value is not None
    }
    definition, where = (
        jobs.load_study(study, overrides, learners, mixers),
        jobs.ComputeOptions(workers, cluster, device),
    )
    return _do(jobs.Job(definition, out, where, retry_failed, only), dry_run=dry_run, json=json)


def report(folder: Path, /, *, json: Json = False) -> None:
    """Rebuild a study's report from its stored results, even while it is running.

    Parameters
    ----------
    folder
        The folder that was given to `run`.
    """
    _print_report(jobs.build_report(folder), json)


def frontier(
    *,
    learners: Annotated[
        Learners, Parameter(help="One from `compolab list`, or your own. Repeat it for several.")
    ] = (),
    mixers: Mixers = (),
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
    dry_run: bool = False,
    json: Json = False,
) -> int:
    """Find the coverage at which a learner reaches 90% exact match.

    Parameters
    ----------
    task
        Any task with a reference machine or a grammar.
    split
        Unset, the task's usual one.
    machines
        How many to search on. More give a narrower interval.
    dry_run
        List the runs of the next round, and estimate the time of the search.
    """
    study = jobs.frontier_study(
        learners, mixers, task, split, machines, parse_assignments(assignments)
    )
    job = jobs.Job(study, out, jobs.ComputeOptions(workers, cluster, device), retry_failed)
    return _do(job, dry_run=dry_run, json=json)
