"""The commands `run` and `report`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from compolab import api
from compolab.cli.display import name_run, study_display
from compolab.cli.options import Assignments, Device, Json
from compolab.cli.output import print_json, print_paragraphs, print_table
from compolab.core.settings import parse_assignments
from compolab.report.findings import findings, problems
from compolab.report.summary import summary_table
from compolab.studies.definition import load_study
from compolab.studies.engine import execute, survey
from compolab.studies.store import Store

_SOME_RUN_FAILED = 1


def _report(folder: Path, json: bool) -> int:
    """Write the report, say what it holds, and return how many runs failed."""
    page, stored = api.write_report(folder), Store(folder).read()
    failed = sum(result["status"] != "ok" for result in stored.results)
    if json:
        counts = {"runs": stored.planned, "finished": len(stored.results), "failed": failed}
        paths = {"results": str(folder / "results.csv"), "report": str(page)}
        print_json({"study": stored.study.name, **counts, **paths})
        return failed
    print()
    print_table(*summary_table(stored))
    print_paragraphs([*findings(stored), *problems(stored)])
    print(f"\nResults: {(folder / 'results.csv').absolute()}\nReport:  {page.absolute()}")
    return failed


def run(
    study: str,
    /,
    *,
    out: Path,
    workers: int | None = None,
    assignments: Annotated[
        Assignments, Parameter(help="Change the study: seeds=5, task.size=1000, learner.steps=500.")
    ] = (),
    device: Device = "auto",
    retry_failed: bool = False,
    dry_run: bool = False,
    json: Json = False,
) -> int:
    """Run or resume a study, and write its results and report.

    Parameters
    ----------
    study
        A bundled study's name, or a TOML file.
    out
        The study's folder. Runs that it already holds are skipped.
    workers
        Processes, with one thread each. Unset, one for each usable core.
    retry_failed
        Do the failed runs again.
    dry_run
        Check the study and list the runs still to do, without doing them.
    """
    definition, store = load_study(study, parse_assignments(assignments)), Store(out)
    if dry_run:
        runs, pending = survey(definition, store, retry_failed=retry_failed)
        if json:
            print_json(
                {
                    "study": definition.name,
                    "runs": len(runs),
                    "pending": [each.run_id for each in pending],
                }
            )
        else:
            sys.stdout.writelines(f"{each.run_id}  {name_run(each)}\n" for each in pending)
            print(f"{len(pending):,} of {len(runs):,} runs are still to do.")
        return 0
    try:
        with study_display() as observer:
            execute(
                definition,
                store,
                workers=workers,
                device=device,
                retry_failed=retry_failed,
                observer=observer,
            )
    except KeyboardInterrupt:
        print("Finished runs are kept, and the same command carries on.", file=sys.stderr)
        raise
    return _SOME_RUN_FAILED if _report(out, json) else 0


def report(folder: Path, /, *, json: Json = False) -> None:
    """Rebuild a study's report from its stored results.

    Parameters
    ----------
    folder
        The folder that was given to `run`.
    """
    _report(folder, json)
