"""The functions that Python users call. Each command is a thin layer over one of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike as OsPath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, require_unused_folder
from compolab.core.progress import Progress, silent
from compolab.data.dataset import Dataset, Pairs
from compolab.data.reading import read_pairs
from compolab.data.splits import SPLITS
from compolab.learners import LEARNERS, load_model, make_learner
from compolab.learners.base import Learner
from compolab.learners.evaluation import cross_validate, get_ready, rare_lines, score, timed_fit
from compolab.studies.definition import bundled_studies, load_study
from compolab.studies.engine import Observer, execute
from compolab.studies.store import Store
from compolab.tasks import TASKS, with_inverse
from compolab.tasks.base import TaskData
from compolab.tasks.interpreted import InterpretedTask

if TYPE_CHECKING:
    import polars

__all__ = [
    "CompolabError",
    "available",
    "generate",
    "interpret",
    "load_model",
    "load_results",
    "make_learner",
    "read_pairs",
    "run_study",
    "train",
    "write_report",
]


def available() -> dict[str, dict[str, str]]:
    """The tasks, learners, splits and bundled studies, each with a line about it."""
    return {
        "tasks": TASKS.summaries(),
        "learners": LEARNERS.summaries(),
        "splits": SPLITS.summaries()
        | {name: line for task in TASKS for name, line in TASKS[task].own_splits.items()},
        "studies": bundled_studies(),
    }


def generate(task: str, /, *, seed: int = 0, **settings: Any) -> TaskData:
    """Generate a data set. The result has `train`, `test`, `machine`, `summary()` and `save(folder)`.

    >>> data = generate("sfst", sampler="dense", states=5, size=100)
    >>> len(data.train), len(data.test), data.machine.states
    (80, 20, 5)
    """
    return TASKS[task].parse(settings, task).generate(seed)


def interpret(
    task: str, expression: str | Iterable[str], /, *, seed: int = 0, **settings: Any
) -> str:
    """The answer to any expression of an interpreted language. `seed` picks the universe.

    >>> interpret("arithmetic", "((-2 + 1) - 1)")
    '-2'
    """
    language = TASKS[task].parse(settings, task)
    if not isinstance(language, InterpretedTask):
        raise CompolabError(f"{task} has no interpreter. To run its machine, use `fst apply`.")
    return language.interpret(expression, seed)


@dataclass(frozen=True)
class Trained:
    """A fitted model, and the figures that `compolab train --json` prints."""

    model: Learner[Any]
    scores: dict[str, Any]


def _dataset(rows: PathLike | Pairs, role: str) -> Dataset:
    data = (
        with_inverse(read_pairs(rows), Path(rows))
        if isinstance(rows, str | OsPath)
        else Dataset.of(rows)
    )
    if not data:
        raise CompolabError(f"there are no {role} rows")
    return data


def _note_symbols(train: Dataset, test: Dataset | None) -> None:
    """Point out what looks like words written without spaces between their symbols."""
    known = {symbol for source in train.sources for symbol in source}
    if len(known) > 20 and max(map(len, train.sources)) == 1:
        notes.warning(
            "Every source is a single symbol. To learn from their parts, put spaces between those."
        )
    elif test and (unseen := [source for source in test.sources if not known.issuperset(source)]):
        symbol = min(set(unseen[0]) - known)
        notes.warning(
            "%d of %d test sources have a symbol that training lacks, such as %r.",
            len(unseen),
            len(test),
            symbol,
        )


def train(
    rows: PathLike | Pairs,
    learner: str,
    *,
    test: PathLike | Pairs | None = None,
    dev: PathLike | Pairs | None = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    threads: int = 1,
    device: str = "auto",
    progress: Progress = silent,
) -> Trained:
    """Fit one learner on `rows`, score it, and save it in `out` if that is given.

    `rows`, `test` and `dev` are each a file or pairs of token sequences. The test rows are used
    for scoring alone. Without them, a symbolic learner is scored by cross-validation.
    """
    model = make_learner(learner, settings, seed=seed, device=device, threads=threads)
    train_rows = _dataset(rows, "training")
    test_rows = None if test is None else _dataset(test, "test")
    dev_rows = None if dev is None else _dataset(dev, "dev")
    if out is not None:
        require_unused_folder(out)
    _note_symbols(train_rows, test_rows)
    fitted = timed_fit(
        model, *get_ready(model, train_rows, dev_rows, test_rows, progress), progress
    )
    if out is not None:
        model.save(out)
    progress(0, 0, "scoring")
    scores = score(fitted, test_rows)[0] | {"rare_lines": rare_lines(fitted)}
    if test_rows is None and model.is_quick:
        scores |= cross_validate(model, train_rows, progress)
    return Trained(model, scores)


def run_study(
    study: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    device: str = "auto",
    retry_failed: bool = False,
) -> "polars.DataFrame":
    """Run or resume a study in the folder `out`, write its report, and return its results.

    `study` is a bundled study's name, a TOML file, or such a file's contents as a dictionary.
    `overrides` takes the keys of `--set`. A run that fails has the status "failed" in the results.
    """
    execute(
        load_study(study, overrides or {}),
        Store(out),
        workers=workers,
        device=device,
        retry_failed=retry_failed,
        observer=Observer(),
    )
    write_report(out)
    return load_results(out)


def load_results(folder: PathLike) -> "polars.DataFrame":
    """A study's finished runs, with the rows and columns of its `results.csv`."""
    from compolab.report.table import runs_table

    return runs_table(Store(folder).read())


def write_report(folder: PathLike) -> Path:
    """Rebuild `results.csv`, the figures and `report.html` from stored runs. Return the page's path."""
    from compolab.report import page

    return page.write_report(Store(folder).read(), Path(folder))
