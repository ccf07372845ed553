"""Reading a file of pairs with what the task that generated it knows."""

from dataclasses import replace

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike
from compolab.data.dataset import Dataset
from compolab.data.layout import Layout
from compolab.data.options import ReadOptions
from compolab.data.reading import read_dataset
from compolab.data.sidecar import Sidecar, sidecar_of
from compolab.tasks import TASKS, task_of


def read_rows(
    path: PathLike, options: ReadOptions | None = None, like: Layout | None = None
) -> Dataset:
    """Read pairs. If a task with several right targets made them, they know the others."""
    data, table = read_dataset(path, options, like), Sidecar(path).task
    if table.get("kind") not in list(TASKS):
        return data
    return replace(data, inverse=task_of(table, str(sidecar_of(path))).inverse())


def require_targets(data: Dataset) -> Dataset:
    """Refuse to score on a blind file, where an empty output would look right."""
    if not any(target for _, target in data):
        raise CompolabError(
            f"{data.origin} is a blind test file: all its targets are empty, so nothing can be "
            "scored on it. `compolab predict` gives outputs for it."
        )
    return data
