"""The definition of a study, as its file gives it."""

from collections.abc import Mapping
from operator import not_
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from compolab.core import limits
from compolab.core.errors import CompolabError
from compolab.core.settings import Settings
from compolab.evaluation.extraction.extractor import ExtractionSettings
from compolab.evaluation.scores import TRAIN_ROWS_SCORED
from compolab.learners import learner_class
from compolab.tasks import task_class

_VAST = 10**12
"""Room for a number that is meant as no limit."""


STEPS_PER_RULE = "steps_per_rule"
"""In place of `steps`, so many for each rule of the run's reference."""

SHARED_SHOTS = "shared-shots"
"""Among a run's settings, the choice of training rows that its learner shares with a prompted one.

No user's learner can have a parameter of this name.
"""


class SearchSettings(Settings):
    """How a study searches for the training rows from which each machine is solved."""

    start: float | None = Field(default=None, gt=0, le=_VAST)
    """The examples per rule to try first. Unset, a quarter of the rows are."""
    controls: tuple[Literal["steps", "hidden"], ...] = ("steps",)
    """What is doubled, one at a time, to see if a fifth fewer rows than the threshold then do."""


_TABLES: dict[str, type[Settings]] = {"extract": ExtractionSettings, "search": SearchSettings}


class Study(Settings):
    """A study as its file spells it. `plan` checks the task's and the learners' own settings."""

    name: str = Field(min_length=1)
    """The report's title. A file that has none gives its own."""
    description: str = ""
    """A line under that title."""
    seeds: int = Field(1, ge=1, le=limits.MOST_RUNS)
    """Runs per cell and learner, with the seeds from 0. Each draws its machine, data and weights."""
    task: list[dict[str, Any]] = Field(min_length=1)
    """A `kind` and its settings. Several tables need a `label` each where they are of one kind."""
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    """A list of values for each `task.KEY` or `learner.KEY`. Every combination is a cell."""
    vary: Literal["together", "one-at-a-time"] = "together"
    """Every combination of the swept values, or the first of each with one key changed at a time."""
    learners: list[dict[str, Any]] = Field(min_length=1)
    """For each learner a `kind` and its settings, and maybe a `label`, a `task` and a `grid`."""
    every_learner: dict[str, Any] = Field({}, exclude_if=not_)
    """Settings, and a grid, for each learner that has them and does not set them, added ones too."""
    backbone: dict[str, Any] = Field({}, exclude_if=not_)
    """The same for each tagger and decoder alone, so that only their mixers differ."""
    measure: Literal["exact_match", "token_accuracy", "mse"] | None = None
    """What tunes a grid and ranks the learners. Unset, the measure that suits each task."""
    time_limit: float | None = Field(None, gt=0, le=_VAST)
    """Seconds that a run may take to fit and score."""
    memory_limit: float | None = Field(None, gt=0, le=_VAST)
    """Megabytes that a worker may use."""
    checkpoint_seconds: float = Field(60, ge=0, le=_VAST)
    """The seconds between a network's checkpoints."""
    keep_models: bool = False
    """Save the model of each run that is done from now on."""
    keep_predictions: bool = True
    """Keep each run's test predictions."""
    train_rows_scored: int = Field(TRAIN_ROWS_SCORED, ge=0, le=_VAST)
    """The most training rows that a run is scored on."""
    extract: ExtractionSettings | None = None
    """Extract a machine from each model but the baselines: true, or a table of the limits."""
    search: SearchSettings | None = None
    """Vary the training rows until each machine's threshold is found: true, or a table."""

    @property
    def task_key(self) -> str:
        """The key whose values tell the study's tasks apart."""
        return "task.label" if any("label" in table for table in self.task) else "task.kind"

    @property
    def swept(self) -> dict[str, list[Any]]:
        """The keys that tell cells apart, with their values. With several tasks, their name is one."""
        names = [table.get("label", table.get("kind")) for table in self.task]
        return ({self.task_key: names} if len(names) > 1 else {}) | self.sweep

    @model_validator(mode="before")
    @classmethod
    def _switches_as_tables(cls, values: Any) -> Any:
        for key, model in _TABLES.items():
            match values.get(key):
                case bool(wanted):
                    values = values | {key: {} if wanted else None}
                case dict(table):
                    values = values | {key: model.parse(table, key)}
        return values

    @field_validator("task", mode="before")
    @classmethod
    def _as_list(cls, task: Any) -> Any:
        return [task] if isinstance(task, dict) else task

    @field_validator("sweep", mode="before")
    @classmethod
    def _join_dotted_keys(cls, sweep: Any) -> Any:
        """TOML reads `task.states` without quotes as a nested table."""
        if not isinstance(sweep, dict):
            return sweep
        joined: dict[str, Any] = {}
        for key, value in sweep.items():
            nested = isinstance(value, dict)
            joined |= (
                {f"{key}.{name}": part for name, part in value.items()} if nested else {key: value}
            )
        return joined


def kind_of(table: Mapping[str, Any], what: str) -> str:
    """The `kind` of a task's or a learner's table."""
    if "kind" not in table:
        raise CompolabError(f"{what} has no kind")
    return str(table["kind"])


def label_of(table: Mapping[str, Any]) -> str:
    """What a study calls this learner or task. A user's learner goes by its class."""
    return str(table.get("label", kind_of(table, "a table").rpartition(":")[2]))


def keys_of(learner: Mapping[str, Any]) -> list[str]:
    """The settings that this learner takes."""
    names = learner_class(kind_of(learner, "a learner")).setting_names(learner)
    return [*names, STEPS_PER_RULE] if "steps" in names else names


def task_keys_of(task: Mapping[str, Any]) -> list[str]:
    """The settings that this task takes."""
    return list(task_class(kind_of(task, "the task")).model_fields)
