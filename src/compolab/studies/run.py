"""One run of a study, and the id that its result is stored under."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from compolab.core.inputs import Input
from compolab.evaluation.scores import TRAIN_ROWS_SCORED
from compolab.studies.inputs import with_digests
from compolab.studies.run_names import name_run

SweptValues = dict[str, Any]
"""A value for each swept key."""


@dataclass(frozen=True)
class Run:
    """One learner on one data set."""

    task: dict[str, Any]
    learner: dict[str, Any]
    seed: int
    task_seed: int
    """`seed`, unless that gave a machine which the study already has."""
    label: str
    cell: SweptValues
    inputs: Mapping[str, Input]
    extract: dict[str, Any] | None = None
    """The limits of an extraction from its model, if one is wanted."""
    task_revision: int = 0
    train_rows_scored: int = TRAIN_ROWS_SCORED
    learner_revision: int = 0
    measure: str | None = None
    """The measure that the study names, by which a grid is then tuned."""

    @property
    def content(self) -> dict[str, Any]:
        """All that the result depends on. A default is left out, so that stored runs keep their ids."""
        is_default = self.train_rows_scored == TRAIN_ROWS_SCORED
        return {
            "task": self.task,
            "learner": self.learner,
            "seed": self.seed,
            "task_seed": self.task_seed,
            **({"extract": self.extract} if self.extract else {}),
            **({"task_revision": self.task_revision} if self.task_revision else {}),
            **({"learner_revision": self.learner_revision} if self.learner_revision else {}),
            **({"measure": self.measure} if self.measure and "grid" in self.learner else {}),
            **({} if is_default else {"train_rows_scored": self.train_rows_scored}),
        }

    @property
    def name(self) -> str:
        """The run's learner, cell and seed, as messages show them."""
        return name_run(self.label, self.cell, self.seed)

    @cached_property
    def run_id(self) -> str:
        """A digest of `content`, so that other settings never reuse or replace this result."""
        text = json.dumps(with_digests(self.content, self.inputs), sort_keys=True)
        digest = hashlib.sha256(text.encode()).hexdigest()
        return f"r{digest[:12]}"  # the letter keeps a spreadsheet from reading a number
