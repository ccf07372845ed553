"""Languages whose rules are known. A new one is a file here and a line in `TASKS`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from compolab.core.nested import map_leaves
from compolab.core.user_code.names import OpenRegistry, anchored, find, name_of
from compolab.fst import Transducer
from compolab.fst.att_writer import format_att
from compolab.tasks.base import Task
from compolab.tasks.own import own_task

TASKS: OpenRegistry[type[Task]] = OpenRegistry(
    "task",
    {
        "sfst": "compolab.tasks.sfst:Sfst",
        "group": "compolab.tasks.group:Group",
        "parity": "compolab.tasks.parity:Parity",
        "even-pairs": "compolab.tasks.even_pairs:EvenPairs",
        "cycle-navigation": "compolab.tasks.cycle_navigation:CycleNavigation",
        "modular-arithmetic": "compolab.tasks.modular_arithmetic:ModularArithmetic",
        "flip-flop": "compolab.tasks.flip_flop:FlipFlop",
        "table-lookup": "compolab.tasks.table_lookup:TableLookup",
        "mqar": "compolab.tasks.recall:Mqar",
        "selective-copy": "compolab.tasks.recall:SelectiveCopy",
        "dyck": "compolab.tasks.dyck:Dyck",
        "copy": "compolab.tasks.copy_and_reverse:Copy",
        "reverse": "compolab.tasks.copy_and_reverse:Reverse",
        "scfg": "compolab.tasks.grammars:Scfg",
        "grammar": "compolab.tasks.grammars:OwnGrammar",
        "scan": "compolab.tasks.scan:Scan",
        "relations": "compolab.tasks.relations:Relations",
        "arithmetic": "compolab.tasks.arithmetic:Arithmetic",
        "machine": "compolab.tasks.machine:Machine",
        "files": "compolab.tasks.files:Files",
    },
)


def task_class(kind: str) -> type[Task]:
    """One of our tasks, an installed one, or the name of a user's function, which runs its code."""
    function_name = TASKS.own_name(kind)
    return own_task(find(function_name), anchored(kind, Path())) if function_name else TASKS[kind]


def task_of(table: Mapping[str, Any], owner: str = "task") -> Task:
    """The task that a stored table of its `kind` and its settings describes. Errors name `owner`."""
    settings = dict(table)
    return task_class(settings.pop("kind")).parse(settings, owner)


def storable(tables: Any) -> Any:
    """A caller's tables, with names in place of classes and functions, and text in place of machines."""
    return map_leaves(
        lambda _, leaf: format_att(leaf) if isinstance(leaf, Transducer) else name_of(leaf), tables
    )
