"""Languages whose rules are known. A new one is a file here and a line in `TASKS`."""

from dataclasses import replace
from pathlib import Path

from compolab.core.registry import Registry
from compolab.data.dataset import Dataset
from compolab.data.sidecar import SIDECAR, generating_task
from compolab.tasks.base import Task

TASKS: Registry[type[Task]] = Registry(
    "task",
    {
        "sfst": "compolab.tasks.sfst:Sfst",
        "scan": "compolab.tasks.scan:Scan",
        "relations": "compolab.tasks.relations:Relations",
        "arithmetic": "compolab.tasks.arithmetic:Arithmetic",
    },
)


def with_inverse(data: Dataset, path: Path) -> Dataset:
    """`data`, read from `path`, knowing its other right targets if a task that has any made it."""
    settings = generating_task(path)
    kind = settings.pop("kind", None)
    if kind not in TASKS:
        return data
    return replace(
        data, inverse=TASKS[kind].parse(settings, str(path.with_name(SIDECAR))).inverse()
    )
