"""Running studies, and reading their results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compolab.core.files import PathLike
from compolab.learners import learner_names
from compolab.studies.engine import Observer, Where, execute
from compolab.studies.frontier import frontier_study, search
from compolab.studies.loading import load_study
from compolab.studies.store import Store

if TYPE_CHECKING:
    import polars

    from compolab.report.page import Report

Learners = str | type | Sequence[str | type]


def run_study(
    study: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    learners: Learners = (),
    workers: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    retry_failed: bool = False,
) -> "polars.DataFrame":
    """Run or resume a study in the folder `out`, write its report, and return its results.

    `study` is a bundled study's name, a TOML file, or such a file's contents as a dictionary.
    `overrides` takes the keys of `--set`, and `learners` are added to the study's own. `cluster` is
    a Dask scheduler's address. A run that fails has the status "failed" in the results.
    """
    from compolab.report.results_csv import runs_table

    definition = load_study(study, overrides or {}, learner_names(learners))
    where = Where(workers, cluster, device)
    execute(definition, Store(out), where, Observer(), retry_failed=retry_failed)
    return runs_table(build_report(out).stored)


def frontier(
    learners: Learners,
    out: PathLike,
    *,
    task: str = "sfst",
    split: str | None = None,
    machines: int = 5,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    device: str = "auto",
    retry_failed: bool = False,
) -> "polars.DataFrame":
    """Search for the coverage at which each learner reaches 90% exact match.

    The result has a row for each learner and statistic, with `threshold`, `low` and `high` in
    examples per transition. `out` becomes a study's folder, with every run and a report.
    """
    import polars

    from compolab.report.thresholds import threshold_rows

    study = frontier_study(
        learner_names(learners),
        task,
        split,
        machines,
        overrides or {},
    )
    search(
        study, Store(out), Where(workers, cluster, device), Observer(), retry_failed=retry_failed
    )
    return polars.DataFrame(threshold_rows(build_report(out).needs))


def load_results(folder: PathLike) -> "polars.DataFrame":
    """A study's finished runs, with the rows and columns of its `results.csv`."""
    from compolab.report.results_csv import runs_table

    return runs_table(Store(folder).read())


def build_report(folder: PathLike) -> "Report":
    """`write_report`, returning what the report holds as well."""
    from compolab.report import page

    return page.write_report(Store(folder).read(), Path(folder))


def write_report(folder: PathLike) -> Path:
    """Rebuild `results.csv`, the tables, the figures and `report.html`. Return the page's path."""
    return build_report(folder).path
