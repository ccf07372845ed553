"""Languages whose rules are known. A new one is a file here and a line in `TASKS`."""

from collections.abc import Mapping
from typing import Any

from compolab.core.registry import Registry
from compolab.tasks.base import Task

TASKS: Registry[type[Task]] = Registry(
    "task",
    {
        "sfst": "compolab.tasks.sfst:Sfst",
        "scan": "compolab.tasks.scan:Scan",
        "relations": "compolab.tasks.relations:Relations",
        "arithmetic": "compolab.tasks.arithmetic:Arithmetic",
        "machine": "compolab.tasks.machine:Machine",
        "files": "compolab.tasks.files:Files",
    },
)


def task_of(table: Mapping[str, Any], owner: str = "task") -> Task:
    """The task that a stored table of its `kind` and its settings describes. Errors name `owner`."""
    settings = dict(table)
    return TASKS[settings.pop("kind")].parse(settings, owner)
