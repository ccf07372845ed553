"""Study files: finding one, reading it, and changing it with `--set`."""

import copy
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from compolab.core.errors import CompolabError, unknown_name
from compolab.core.files import PathLike
from compolab.core.settings import Settings
from compolab.core.text import read_lines
from compolab.learners import learner_class
from compolab.learners.own.finding import anchored
from compolab.tasks import TASKS

_BUNDLED = files("compolab.studies") / "bundled"


class Study(Settings):
    """A study as its file spells it. `plan` checks the task's and the learners' own settings."""

    name: str = Field(min_length=1)
    description: str = ""
    seeds: int = Field(1, ge=1, le=1_000_000)
    """Machines, data and weights per cell."""
    task: list[dict[str, Any]] = Field(min_length=1)
    """One table, or several, which need a label each where they are of one kind."""
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    learners: list[dict[str, Any]] = Field(min_length=1)
    time_limit: float | None = Field(None, gt=0)
    """Seconds that a run may take to fit and score."""
    memory_limit: float | None = Field(None, gt=0)
    """Megabytes that a worker may use."""
    checkpoint_seconds: float = Field(60, ge=0)
    """Between a network's checkpoints."""
    keep_models: bool = False

    @property
    def task_key(self) -> str:
        """The key whose values tell the study's tasks apart."""
        return "task.label" if any("label" in table for table in self.task) else "task.kind"

    @property
    def swept(self) -> dict[str, list[Any]]:
        """The keys that tell cells apart, with their values. With several tasks, their name is one."""
        names = [table.get("label", table.get("kind")) for table in self.task]
        return ({self.task_key: names} if len(names) > 1 else {}) | self.sweep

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
    return list(learner_class(kind_of(learner, "a learner")).settings_model.model_fields)


def task_keys_of(task: Mapping[str, Any]) -> list[str]:
    """The settings that this task takes."""
    return list(TASKS[kind_of(task, "the task")].model_fields)


def bundled_studies() -> dict[str, str]:
    """The name and description of each study that comes with compolab."""
    studies = (tomllib.loads(file.read_text("utf-8")) for file in _BUNDLED.iterdir())
    return dict(sorted((study["name"], study["description"]) for study in studies))


def bundled_text(name: str) -> str:
    """The file of a bundled study."""
    return (_BUNDLED / f"{name}.toml").read_text("utf-8")


def _anchor(study: Study, folder: Path) -> Study:
    """The study, with its paths starting from the folder of its file."""
    document = copy.deepcopy(study.model_dump())

    def joined(path: Any) -> Any:
        return str(folder / Path(path).expanduser()) if isinstance(path, str) else path

    swept = set()
    for table in document["task"]:
        for name in TASKS[kind_of(table, "the task")].file_settings:
            if name in table:
                table[name] = joined(table[name])
            swept |= {f"task.{name}"} & study.sweep.keys()
    document["sweep"] |= {key: list(map(joined, study.sweep[key])) for key in swept}
    for table in document["learners"]:
        table["kind"] = anchored(kind_of(table, "a learner"), folder)
    return Study.parse(document, study.name)


def _read(source: PathLike) -> dict[str, Any]:
    path = Path(source)
    if not path.is_file() and len(path.parts) == 1 and not path.suffix:
        if path.name not in bundled_studies():
            raise CompolabError(
                f"no file is named {path}; {unknown_name('study', path.name, bundled_studies())}"
            )
        return tomllib.loads(bundled_text(path.name))
    try:
        return {"name": path.stem} | tomllib.loads("\n".join(read_lines(source)) + "\n")
    except tomllib.TOMLDecodeError as error:
        raise CompolabError(f"{source} is not valid TOML: {error}") from error


def _override(document: dict[str, Any], key: str, value: Any) -> None:
    """Apply one `--set` to a study that is already known to have the right shape."""
    owner, _, name = key.rpartition(".")
    sweep, learners = document["sweep"], document["learners"]
    task_keys = [name for task in document["task"] for name in task_keys_of(task)]
    learner_keys = [name for learner in learners for name in keys_of(learner)]
    if not owner and name in Study.model_fields:
        document[name] = value
        return
    if not owner:
        if (name in task_keys) == (name in learner_keys):
            known = [*Study.model_fields, *task_keys, *learner_keys]
            both = f"write task.{name} or learner.{name}"
            raise CompolabError(both if name in known else unknown_name("setting", name, known))
        owner = "task" if name in task_keys else "learner"
    owner = "learner" if owner == "learners" else owner
    swept = f"{owner.removeprefix('sweep.')}.{name}"
    if owner.startswith("sweep.") or swept in sweep:
        sweep[swept] = value if isinstance(value, list) else [value]
        # A learner's own value would exempt it from the sweep that was just asked for.
        for learner in learners if owner == "sweep.learner" else ():
            learner.pop(name, None)
        return
    tables, keys = (document["task"], task_keys_of) if owner == "task" else (learners, keys_of)
    chosen = [table for table in tables if owner in ("task", "learner", label_of(table))]
    if not chosen:
        raise CompolabError(
            unknown_name("table", owner, ["task", "learner", *map(label_of, learners)])
        )
    # Where no table takes the key, giving it to all leads to the usual message.
    for table in [table for table in chosen if name in keys(table)] or chosen:
        table[name] = value


def load_study(
    source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any], learners: Sequence[str] = ()
) -> Study:
    """A study from its bundled name, its file or its contents, with more learners and `overrides`."""
    if isinstance(source, Mapping):
        study = Study.parse(source, "study")
    else:
        study = Study.parse(_read(source), str(source))
        try:
            study = _anchor(study, Path(source).parent)
        except CompolabError as error:
            raise CompolabError(f"{source}: {error}") from error
    added = [{"kind": kind} for kind in learners]
    study = study.model_copy(update={"learners": [*study.learners, *added]})
    for key, value in overrides.items():
        document = copy.deepcopy(study.model_dump())
        try:
            _override(document, key, value)
        except CompolabError as error:
            raise CompolabError(f"--set {key}: {error}") from error
        study = Study.parse(document, f"--set {key}")
    return study
