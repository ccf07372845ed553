"""The study behind the command `frontier`."""

from collections.abc import Mapping, Sequence
from typing import Any

from compolab.analysis.intervals import SOLVED
from compolab.core.errors import CompolabError
from compolab.studies.definition import Study, keys_of
from compolab.studies.study_files import learner_tables, load_study

_UNTIL_LEVEL = {
    "steps": 50_000,
    "schedule": "plateau",
    "warmup_share": 0.004,
    "check_every": 200,
    "patience": 5,
}


def frontier_study(
    learners: Sequence[Any],
    mixers: Sequence[Any],
    task: Any,
    split: str | None,
    machines: int,
    overrides: Mapping[str, Any],
) -> Study:
    """The study whose training rows the search varies. Networks train until their dev score is level."""
    if not (learners or mixers):
        raise CompolabError("name a learner with --learner, or a layer with --mixer")
    tables = [
        table | (_UNTIL_LEVEL if set(_UNTIL_LEVEL) <= set(keys_of(table)) else {})
        for table in learner_tables(learners, mixers)
    ]
    document = {
        "name": "frontier",
        "description": f"The coverage at which each learner reaches {SOLVED:.0%} exact match.",
        "seeds": machines,
        "task": {"kind": task} | ({} if split is None else {"split": split}),
        "learners": tables,
        "search": True,
    }
    return load_study(document, overrides)
