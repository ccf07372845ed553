"""Study files: finding one, reading it, and changing it with `--set`."""

import copy
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError, unknown_name
from compolab.core.files import PathLike
from compolab.core.inputs import InputSettings
from compolab.core.text import read_lines
from compolab.core.user_code.names import anchored, name_of
from compolab.studies.definition import Study, keys_of, kind_of, label_of, task_keys_of
from compolab.studies.inputs import learner_input_settings, task_input_settings
from compolab.tasks import storable

_BUNDLED = files("compolab.studies") / "bundled"


def bundled_studies() -> dict[str, str]:
    """The name and description of each study that comes with compolab."""
    studies = (tomllib.loads(file.read_text("utf-8")) for file in _BUNDLED.iterdir())
    return dict(sorted((study["name"], study["description"]) for study in studies))


def bundled_text(name: str) -> str:
    """The file of a bundled study."""
    return (_BUNDLED / f"{name}.toml").read_text("utf-8")


def _anchor(study: Study, folder: Path) -> Study:
    """The study, with its paths starting from the folder of its file."""

    def with_kind(table: dict[str, Any], owner: str) -> dict[str, Any]:
        return table | {"kind": anchored(kind_of(table, f"a {owner}"), folder)}

    def anchor(key: str, value: Any, owners: Sequence[InputSettings]) -> Any:
        """A setting's value, as the first task or learner for which it names a file reads it."""
        if key == "grid" and isinstance(value, dict):
            return anchor_table(value, owners)
        readings = (owner_settings.anchored(key, value, folder) for owner_settings in owners)
        return next((reading for reading in readings if reading != value), value)

    def anchor_table(table: dict[str, Any], owners: Sequence[InputSettings]) -> dict[str, Any]:
        return {key: anchor(key, value, owners) for key, value in table.items()}

    tables = {
        "task": [with_kind(table, "task") for table in study.task],
        "learner": [with_kind(table, "learner") for table in study.learners],
    }
    swept = {key.removeprefix("learner."): values for key, values in study.sweep.items()}
    owners = {
        "task": [task_input_settings(table["kind"]) for table in tables["task"]],
        "learner": [
            learner_input_settings(study.every_learner | swept | table)
            for table in tables["learner"]
        ],
    }
    tasks, learners = (
        [
            anchor_table(table, [owner_settings])
            for table, owner_settings in zip(tables[owner], owners[owner], strict=True)
        ]
        for owner in ("task", "learner")
    )
    sweep = {}
    for key, values in study.sweep.items():
        owner, _, setting = key.partition(".")
        sweep[key] = anchor(setting, values, owners.get(owner, ()))
    shared = anchor_table(study.every_learner, owners["learner"])
    changes = {"task": tasks, "learners": learners, "sweep": sweep, "every_learner": shared}
    return study.model_copy(update=changes)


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


def _override_grid(document: dict[str, Any], owner: str, name: str, value: Any) -> None:
    """Give new values to tune on to one learner, or to all that have the setting."""
    learners = document["learners"]
    if owner in ("", "learner", "every_learner"):
        tables = [
            document["every_learner"],
            *(own for own in learners if name in own.get("grid", ())),
        ]
    elif not (tables := [own for own in learners if label_of(own) == owner]):
        raise CompolabError(unknown_name("learner", owner, map(label_of, learners)))
    for table in tables:
        table.pop(name, None)
        table["grid"] = table.get("grid", {}) | {
            name: value if isinstance(value, list) else [value]
        }


def _override(document: dict[str, Any], key: str, value: Any) -> None:
    """Apply one `--set` to a study that is already known to have the right shape."""
    owner, _, name = key.rpartition(".")
    sweep, learners = document["sweep"], document["learners"]
    task_keys = [name for task in document["task"] for name in task_keys_of(task)]
    learner_keys = [name for learner in learners for name in keys_of(learner)]
    if not owner and name in Study.model_fields:
        document[name] = value
        return
    if owner in ("backbone", "every_learner"):
        document[owner][name] = value
        return
    if owner.rpartition(".")[2] == "grid":
        _override_grid(document, owner.removesuffix("grid").removesuffix("."), name, value)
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
    tasks = document["task"]
    is_of_task = owner not in map(label_of, learners) and owner in ("task", *map(label_of, tasks))
    tables, keys = (tasks, task_keys_of) if is_of_task else (learners, keys_of)
    chosen = [table for table in tables if owner in ("task", "learner", label_of(table))]
    if not chosen:
        raise CompolabError(
            unknown_name("table", owner, ["task", "learner", *map(label_of, [*learners, *tasks])])
        )
    if name == "mixer" and len({str(table[name]) for table in chosen if name in table}) > 1:
        raise CompolabError(
            "that would put one mixer under the labels of several. Add a tagger with --mixer, "
            "or change one with LABEL.mixer."
        )
    # Where no table takes the key, giving it to all leads to the usual message.
    for table in [table for table in chosen if name in keys(table)] or chosen:
        table[name] = value


def _labelled(given: Any) -> tuple[dict[str, str], str]:
    """The label in `LABEL=NAME` or in a pair, if there is one, and the name. A path may hold `=`."""
    if isinstance(given, tuple):
        return {"label": str(given[0])}, name_of(given[1])
    label, equals, name = (whole := name_of(given)).partition("=")
    is_labelled = equals and label.strip() and not Path(whole.rpartition(":")[0]).is_file()
    return ({"label": label.strip()}, name.strip()) if is_labelled else ({}, whole)


def learner_tables(learners: Sequence[Any], mixers: Sequence[Any]) -> list[dict[str, Any]]:
    """A study's tables for these learners, and for a tagger with each of these mixers."""
    return [
        *({"kind": name, **label} for label, name in map(_labelled, learners)),
        *(
            {"kind": "tagger", "label": label_of({"kind": name}), "mixer": name, **label}
            for label, name in map(_labelled, mixers)
        ),
    ]


def load_study(
    source: PathLike | Mapping[str, Any],
    overrides: Mapping[str, Any],
    learners: Sequence[Any] = (),
    mixers: Sequence[Any] = (),
) -> Study:
    """A study from its bundled name, its file or its contents, with `overrides`.

    It gains the `learners`, and a tagger for each of the `mixers`.
    """
    if isinstance(source, Mapping):
        study = Study.parse(storable(dict(source)), "study")
    else:
        study = Study.parse(_read(source), str(source))
        try:
            study = _anchor(study, Path(source).parent)
        except CompolabError as error:
            raise CompolabError(f"{source}: {error}") from error
    added = learner_tables(learners, mixers)
    study = study.model_copy(update={"learners": [*study.learners, *added]})
    for key, value in overrides.items():
        document = copy.deepcopy(dict(study))
        try:
            _override(document, key, storable(value))
        except CompolabError as error:
            raise CompolabError(f"--set {key}: {error}") from error
        study = Study.parse(document, f"--set {key}")
    return study
