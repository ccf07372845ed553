"""Runs and their swept values in a few words."""

import json
from typing import Any


def short_key(key: str) -> str:
    """A swept key without its table."""
    return "task" if key == "task.label" else key.partition(".")[2]


def spell(value: Any) -> str:
    """A setting's value as a study file has it."""
    return value if isinstance(value, str) else json.dumps(value)


def describe(values: dict[str, Any]) -> str:
    """Swept values in a few words, such as "10 states, sampler dense"."""
    phrases = {
        "task.states": "{} states",
        "task.branching": "{} branching",
        "task.kind": "{}",
        "task.label": "{}",
        "task.split": "{} split",
    }
    return ", ".join(
        f"{'' if value else 'no '}{short_key(key)}"
        if isinstance(value, bool)
        else phrases.get(key, f"{short_key(key)} {{}}").format(spell(value))
        for key, value in values.items()
    )


def name_run(label: str, cell: dict[str, Any], seed: int) -> str:
    """Such as "lstm, 10 states, seed 3"."""
    return ", ".join(filter(None, (label, describe(cell), f"seed {seed}")))
