"""Running studies, and reading their results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from compolab.api.jobs import Job, build_report, thresholds_of
from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.spelling import plural
from compolab.evaluation.prediction_files import SCHEMA, read_frame
from compolab.learners.prompting.replies import Cost
from compolab.report.claims.cells import GroupedResults
from compolab.report.contents import read_report
from compolab.report.results_csv import runs_table
from compolab.studies.engine import ComputeOptions
from compolab.studies.frontier import frontier_study
from compolab.studies.store import Store
from compolab.studies.study_files import load_study

Learners = str | type | Sequence[str | type] | Mapping[str, str | type]


def _listed(given: Learners) -> list[Any]:
    if isinstance(given, Mapping):
        return list(given.items())
    return [given] if isinstance(given, str | type) else list(given)


def _pending(job: Job) -> pl.DataFrame:
    planned = job.dry_run()
    seconds = planned.duration.per_run
    rows = [(run.run_id, run.name, run.label, seconds.get(run.label)) for run in planned.pending]
    costs = [planned.duration.costs.get(run.run_id, Cost()) for run in planned.pending]
    texts = dict.fromkeys(("run_id", "name", "learner"), pl.String)
    runs = pl.DataFrame(rows, pl.Schema(texts | {"estimated_seconds": pl.Float64}), orient="row")
    if not planned.duration.costs:
        return runs
    return runs.hstack(pl.DataFrame(costs, list(Cost._fields), orient="row"))


def run_study(
    study: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    learners: Learners = (),
    mixers: Learners = (),
    only: str | Sequence[str] = (),
    workers: int | None = None,
    cluster: Any = None,
    device: str = "auto",
    retry_failed: bool = False,
    dry_run: bool = False,
    progress: bool = True,
) -> pl.DataFrame:
    """Run or resume a study in the folder `out`, write its report, and return its results.

    Parameters
    ----------
    study
        A bundled study's name, a TOML file, or such a file's contents as a dictionary.
    out
        The study's folder. Runs that it already holds are not done again.
    overrides
        Values in place of the study's own, under the keys of `--set`.
    learners
        Names or classes of learners, which are added to the study's own. A dictionary labels them.
    mixers
        The same for mixers, for each of which a tagger is added.
    only
        The labels of the tasks or learners whose runs are done. Unset, all are.
    workers
        How many runs are done at once. Unset, it follows from the cores.
    cluster
        A Dask cluster, a client or a scheduler's address, in place of local workers.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    retry_failed
        Whether runs that failed earlier are done again.
    dry_run
        Whether to store nothing, and only list the runs that are next.
    progress
        Whether to show progress.

    Returns
    -------
    polars.DataFrame
        The rows of `results.csv`, in which a run that fails has the status "failed". With `dry_run`,
        the runs still to do with their `estimated_seconds`, and where they ask a language model,
        with their `calls` and `prompt_tokens`.

    Examples
    --------
    >>> import tempfile
    >>> task = {"kind": "sfst", "states": 2, "size": 20, "max_length": 4}
    >>> study = {"name": "tiny", "seeds": 1, "task": task, "learners": [{"kind": "lookup"}]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     run_study(study, folder, progress=False).select("learner", "status").rows()
    [('lookup', 'ok')]
    """
    definition = load_study(study, overrides or {}, _listed(learners), _listed(mixers))
    labels = [only] if isinstance(only, str) else only
    job = Job(definition, out, ComputeOptions(workers, cluster, device), retry_failed, labels)
    return _pending(job) if dry_run else runs_table(job.run(progress=progress).results)


def frontier(
    learners: Learners,
    out: PathLike,
    *,
    mixers: Learners = (),
    task: str | Callable[..., Any] = "sfst",
    split: str | None = None,
    machines: int = 5,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    cluster: Any = None,
    device: str = "auto",
    retry_failed: bool = False,
    dry_run: bool = False,
    progress: bool = True,
) -> pl.DataFrame:
    """Search for the coverage at which each learner reaches 90% exact match.

    Parameters
    ----------
    learners
        The names or classes of learners. A dictionary labels them.
    out
        A folder that becomes a study's, with every run and a report.
    mixers
        The same for mixers, for each of which a tagger is searched.
    task
        The name of a task, or your own function.
    split
        The name of a split. Unset, the task's default.
    machines
        How many seeds of the task are searched.
    overrides
        Settings of the task or the learners, under the keys of `--set`.
    workers
        How many runs are done at once. Unset, it follows from the cores.
    cluster
        A Dask cluster, a client or a scheduler's address, in place of local workers.
    device
        "auto", "cpu", "cuda", "cuda:N" or "mps".
    retry_failed
        Whether runs that failed earlier are done again.
    dry_run
        Whether to store nothing, and only list the runs that are next.
    progress
        Whether to show progress.

    Returns
    -------
    polars.DataFrame
        A row for each learner and statistic, with `threshold`, `low` and `high` in examples per
        transition. With `dry_run`, the runs of the next round with their `estimated_seconds`.

    Examples
    --------
    >>> import tempfile
    >>> task = {"states": 2, "input_symbols": 3, "size": 30, "max_length": 5}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     runs = frontier("window", folder, machines=1, overrides=task, dry_run=True)
    >>> runs["learner"].to_list()
    ['window']
    """
    study = frontier_study(
        _listed(learners), _listed(mixers), task, split, machines, overrides or {}
    )
    job = Job(study, out, ComputeOptions(workers, cluster, device), retry_failed)
    return _pending(job) if dry_run else pl.DataFrame(thresholds_of(job.run(progress=progress)))


def load_results(folder: PathLike) -> pl.DataFrame:
    """A study's finished runs, with the rows and columns of its `results.csv`.

    Parameters
    ----------
    folder
        The folder of a study or of a search.

    Returns
    -------
    polars.DataFrame
        A row for each run, with its settings, the facts of its data and its scores.

    Examples
    --------
    >>> import tempfile
    >>> task = {"kind": "sfst", "states": 2, "size": 20, "max_length": 4}
    >>> study = {"name": "tiny", "seeds": 1, "task": task, "learners": [{"kind": "lookup"}]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_study(study, folder, progress=False)
    ...     load_results(folder).select("learner", "train_exact_match").rows()
    [('lookup', 1.0)]
    """
    store = Store(folder)
    return runs_table(GroupedResults(store.read(), store))


def load_predictions(folder: PathLike, runs: str | Iterable[str] | None = None) -> pl.DataFrame:
    """A row for each test row of a study's runs, or of those whose ids are in `runs`.

    Parameters
    ----------
    folder
        The folder of a study or of a search.
    runs
        The id of a run, or several. Unset, all runs that were scored.

    Returns
    -------
    polars.DataFrame
        The columns `run_id`, `test_set`, `source`, `target`, `prediction`, `correct` and the slices.
        Tokens have spaces between them, and a prediction is null where the learner gave no answer.

    Examples
    --------
    >>> import tempfile
    >>> task = {"kind": "sfst", "states": 2, "size": 20, "max_length": 4}
    >>> study = {"name": "tiny", "seeds": 1, "task": task, "learners": [{"kind": "lookup"}]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_study(study, folder, progress=False)
    ...     load_predictions(folder)["correct"].to_list()
    [False, False, False, False]
    """
    store = Store(folder)
    scored = list(dict.fromkeys(run.run_id for run in store.read().results if run.is_ok))
    wanted = scored if runs is None else [runs] if isinstance(runs, str) else list(runs)
    if unknown := set(wanted) - set(scored):
        raise CompolabError(f"{folder} has no scored run {min(unknown)!r}")
    frames = [
        read_frame(path).select(pl.lit(run_id).alias("run_id"), pl.all())
        for run_id in wanted
        if (path := store.predictions_of(run_id)).exists()
    ]
    if lacking := len(wanted) - len(frames):
        notes.warning("%s kept no predictions.", plural(lacking, "run"))
    empty = pl.DataFrame(schema={"run_id": pl.String(), **SCHEMA})
    return pl.concat([empty, *frames], how="diagonal")


def load_figure(folder: PathLike, name: str | None = None) -> Figure:
    """A figure of a study's report, to restyle and save. Nothing is written.

    Parameters
    ----------
    folder
        The folder of a study or of a search.
    name
        The name of its files in `figures`, without a suffix. Unset, the one that the report opens with.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, newly drawn.

    Examples
    --------
    >>> import tempfile
    >>> task = {"kind": "sfst", "states": 2, "size": 20, "max_length": 4}
    >>> study = {"name": "tiny", "seeds": 1, "task": task, "learners": [{"kind": "window"}]}
    >>> study["sweep"] = {"task.train_rows": [2, 16]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_study(study, folder, progress=False)
    ...     load_figure(folder).savefig(f"{folder}/mine.png")
    """
    return read_report(Store(folder)).figure(name)


def write_report(folder: PathLike) -> Path:
    """Rebuild `results.csv`, the tables, the figures and `report.html`.

    Parameters
    ----------
    folder
        The folder of a study or of a search.

    Returns
    -------
    pathlib.Path
        The path of the page.

    Examples
    --------
    >>> import tempfile
    >>> task = {"kind": "sfst", "states": 2, "size": 20, "max_length": 4}
    >>> study = {"name": "tiny", "seeds": 1, "task": task, "learners": [{"kind": "lookup"}]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = run_study(study, folder, progress=False)
    ...     write_report(folder).name
    'report.html'
    """
    return build_report(folder).path
