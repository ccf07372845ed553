"""Making and reading data."""

from collections.abc import Iterable, Mapping
from os import PathLike as OsPath
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike
from compolab.data.dataset import Dataset, Pairs
from compolab.data.options import ReadOptions
from compolab.data.splits import SPLITS
from compolab.learners import LEARNERS
from compolab.learners.own.finding import installed_learners
from compolab.studies.loading import bundled_studies
from compolab.tasks import TASKS
from compolab.tasks.base import TaskData
from compolab.tasks.interpreted import InterpretedTask
from compolab.tasks.reading import read_rows, require_targets

Rows = PathLike | Pairs
"""A file, or pairs of token sequences."""


def available() -> dict[str, dict[str, str]]:
    """The tasks, learners, splits and bundled studies, each with a line about it."""
    return {
        "tasks": TASKS.summaries(),
        "learners": {
            name: f"Installed: {point.value}" for name, point in installed_learners().items()
        }
        | LEARNERS.summaries(),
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


def read_pairs(path: PathLike, **options: Any) -> Dataset:
    """Read a file of pairs in any format. `options`, such as `source_tokens`, are the command line's."""
    return read_rows(path, ReadOptions.parse(options, str(path)))


def as_options(reading: Mapping[str, Any] | None) -> ReadOptions:
    """A caller's options for reading files."""
    return ReadOptions.parse(reading or {}, "reading")


def as_dataset(rows: Rows, role: str, how: ReadOptions | Dataset) -> Dataset:
    """The rows for a `role`, read with these options or as that data set was.

    A file of "test" or "dev" rows is scored on, and so needs targets.
    """
    reading, like = (how.reading, how.layout) if isinstance(how, Dataset) else (how, None)
    if isinstance(rows, str | OsPath):
        data = read_rows(rows, reading, like)
        return require_targets(data) if role in ("test", "dev") else data
    if not (data := Dataset.of(rows, reading)):
        raise CompolabError(f"there are no {role} rows")
    return data
