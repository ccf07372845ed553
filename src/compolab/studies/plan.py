"""Expanding a study into runs, and refusing one that cannot be done before any work starts."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

from pydantic import Field

from compolab.core import limits
from compolab.core.errors import CompolabError, unknown_name
from compolab.core.settings import Settings
from compolab.evaluation.grid_search import choices_of
from compolab.learners import learner_class
from compolab.learners.neural.mixers.settings import OPTIONS
from compolab.learners.prompting.settings import ShotSettings
from compolab.studies.definition import (
    SHARED_SHOTS,
    STEPS_PER_RULE,
    Study,
    keys_of,
    kind_of,
    label_of,
    task_keys_of,
)
from compolab.studies.inputs import learner_inputs, task_inputs
from compolab.studies.run import Run, SweptValues
from compolab.studies.task_seeds import TaskSeeds
from compolab.tasks import task_class
from compolab.tasks.base import Task

_LARGEST_GRID = 100
_NAMES = ("kind", "label")

_Learner = tuple[str, dict[str, Any], SweptValues]
"""A learner's label, its full settings, and the part of a cell that applies to it."""


class _PerRule(Settings):
    steps_per_rule: float = Field(gt=0, le=1e6)


def _swept_settings(cell: SweptValues, owner: str) -> dict[str, Any]:
    """The swept settings of the task or of the learner, without their prefix."""
    prefix = f"{owner}."
    return {
        key.removeprefix(prefix): value for key, value in cell.items() if key.startswith(prefix)
    }


def _without(table: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def _places(study: Study) -> list[tuple[int, ...]]:
    """For each cell, the place of each swept key's value. Too many runs are refused before any is made."""
    choices = [range(len(values)) for values in study.swept.values()]
    grids = [choices]
    if study.vary == "one-at-a-time":
        # The task is no swept setting, so each one has all the cells.
        firsts = [
            places if key not in study.sweep else places[:1]
            for key, places in zip(study.swept, choices, strict=True)
        ]
        changed = (place for place, key in enumerate(study.swept) if key in study.sweep)
        grids = [
            firsts,
            *([*firsts[:place], choices[place][1:], *firsts[place + 1 :]] for place in changed),
        ]
    cells = sum(math.prod(map(len, grid)) for grid in grids)
    if (runs := cells * study.seeds * len(study.learners)) > limits.MOST_RUNS:
        raise CompolabError(
            f"its cells, seeds and learners make {runs:,} runs, and the limit is {limits.MOST_RUNS:,}"
        )
    return sorted(places for grid in grids for places in product(*grid))


def _cells(study: Study) -> list[SweptValues]:
    all_places = _places(study)
    known = [f"task.{name}" for task in study.task for name in task_keys_of(task)]
    # A swept value, such as a mixer, may bring settings of its own.
    choices_made = [
        _swept_settings({key: value}, "learner")
        for key in study.sweep
        for value in study.sweep[key]
    ]
    learners = [
        (table, {name for made in ({}, *choices_made) for name in keys_of(made | table)})
        for table in study.learners
    ]
    known += [f"learner.{name}" for _, keys in learners for name in sorted(keys)]
    for name in {
        *_without(study.every_learner, "grid"),
        *_grid(study.every_learner, "every_learner"),
    }:
        if f"learner.{name}" not in known:
            choices = dict.fromkeys(key for learner in study.learners for key in keys_of(learner))
            raise CompolabError(f"every_learner: {unknown_name('setting', name, choices)}")
    for name in study.backbone:
        if name not in (choices := dict.fromkeys([*keys_of({"kind": "decoder"}), *OPTIONS])):
            raise CompolabError(f"backbone: {unknown_name('setting', name, choices)}")
    for key, values in study.swept.items():
        if key in study.sweep and key not in known:
            raise CompolabError(f"sweep: {unknown_name('key', key, dict.fromkeys(known))}")
        owner, _, name = key.partition(".")
        if owner == "learner" and all(name in table for table, keys in learners if name in keys):
            raise CompolabError(
                f"sweep: {key} changes nothing, since each learner sets its own {name}"
            )
        if not values or any(value in values[:index] for index, value in enumerate(values)):
            raise CompolabError(f"sweep: {key} needs one or more values, all different")
    return [
        {key: study.swept[key][place] for key, place in zip(study.swept, places, strict=True)}
        for places in all_places
    ]


def _task(study: Study, cell: SweptValues) -> tuple[Task, dict[str, Any], SweptValues]:
    """The task of a cell, its table, and the cell without the keys that only other tasks have."""
    table = study.task[
        study.swept[study.task_key].index(cell[study.task_key]) if study.task[1:] else 0
    ]
    foreign = [
        name
        for name in _swept_settings(cell, "task")
        if name not in (*_NAMES, *task_keys_of(table))
    ]
    values = _without(table | _swept_settings(cell, "task"), *_NAMES, *foreign)
    task = task_class(table["kind"]).parse(values, f"task {label_of(table)}")
    return task, table, _without(cell, *(f"task.{name}" for name in foreign))


def _learners(study: Study, task: dict[str, Any], cell: SweptValues) -> Iterator[_Learner]:
    """The learners of a cell.

    A swept key passes over a learner that lacks it, or that sets it in its own table.
    """
    kinds = [name for table in study.task for name in (table["kind"], label_of(table))]
    swept = _swept_settings(cell, "learner")
    for table in study.learners:
        kind, owner = kind_of(table, "a learner"), f"learner {label_of(table)}"
        if (wanted := table.get("task", task["kind"])) not in kinds:
            raise CompolabError(
                f"{owner}: {unknown_name('task', str(wanted), dict.fromkeys(kinds))}"
            )
        grid, keys = _grid(table, owner), keys_of(swept | table)
        is_free = (set(keys) - table.keys() - grid.keys() - swept.keys()).__contains__
        common = study.every_learner | (study.backbone if "mixer" in keys else {})
        shared, shared_grid = (
            {key: value for key, value in part.items() if is_free(key)}
            for part in (common, study.every_learner.get("grid", {}))
        )
        foreign = [name for name in swept if name not in keys or name in table | grid]
        values = shared | _without(table, *_NAMES, "task", "grid") | _without(swept, *foreign)
        grid = dict(sorted((shared_grid | grid).items()))
        learner = learner_class(kind)
        per_rule = values.pop(STEPS_PER_RULE, None) if STEPS_PER_RULE in keys else None
        if STEPS_PER_RULE in table and "steps" in shared:
            raise CompolabError(f"{owner}: {STEPS_PER_RULE} would do nothing, since steps is set")
        settings = [
            learner.settings_model.parse(values | choice, owner) for choice in choices_of(grid)
        ]
        for chosen in settings:
            chosen.refuse_idle(owner)
        if wanted in (task["kind"], label_of(task)):
            learner_cell = _without(cell, *(f"learner.{name}" for name in foreign))
            described = {"kind": learner.kind, **_without(settings[0].as_dict(), *grid)}
            if per_rule is not None and not {"steps", "epochs"} & {*values, *grid}:
                described[STEPS_PER_RULE] = _PerRule.parse(
                    {STEPS_PER_RULE: per_rule}, owner
                ).steps_per_rule
            yield (
                label_of(table),
                _storable(described | ({"grid": grid} if grid else {}), owner),
                learner_cell,
            )


def _shots_of(learner: dict[str, Any]) -> dict[str, Any] | None:
    """How a learner chooses the rows that it is shown, if it is one that does."""
    if not issubclass(learner_class(learner["kind"]).settings_model, ShotSettings):
        return None
    if tuned := learner.get("grid", {}).keys() & ShotSettings.model_fields.keys():
        raise CompolabError(
            f"{min(tuned)} decides the training rows, so it belongs in the sweep and not in a grid"
        )
    return {name: learner.get(name) for name in ShotSettings.model_fields}


def _with_shared_shots(learners: Sequence[_Learner], cell: SweptValues) -> Iterator[_Learner]:
    """The learners, with the rows of a prompt as the training rows of all those that have none."""
    choices = [_shots_of(settings) for _, settings, _ in learners]
    prompted = [
        (choice, own) for choice, (*_, own) in zip(choices, learners, strict=True) if choice
    ]
    if None in choices and any(choice != prompted[0][0] for choice, _ in prompted):
        raise CompolabError(
            "the other learners train on the rows of the prompt, so all prompted learners need the "
            "same shots and shot_choice. To compare several, sweep them."
        )
    for (label, settings, own_cell), own_choice in zip(learners, choices, strict=True):
        choice, prompted_cell = (
            (own_choice, own_cell) if own_choice or not prompted else prompted[0]
        )
        if choice and choice["shots"]:
            swept = {f"learner.{name}" for name in choice} & prompted_cell.keys()
            shared_cell = {key: cell[key] for key in cell if key in own_cell or key in swept}
            yield label, settings | {SHARED_SHOTS: choice}, shared_cell
        else:
            yield label, settings, own_cell


def _storable(settings: dict[str, Any], owner: str) -> dict[str, Any]:
    try:
        json.dumps(settings, allow_nan=False)
    except (TypeError, ValueError):
        raise CompolabError(
            f"{owner}: settings must be text, finite numbers, switches or lists of these"
        ) from None
    return settings


def _grid(table: Mapping[str, Any], owner: str) -> dict[str, list[Any]]:
    grid = table.get("grid", {})
    if not (
        isinstance(grid, dict)
        and all(isinstance(values, list) and values for values in grid.values())
    ):
        raise CompolabError(
            f"{owner}: a grid has a list for each setting, as in grid.hidden = [64, 96]"
        )
    if twice := grid.keys() & table.keys():
        raise CompolabError(f"{owner}: {min(twice)} is both a setting and in the grid")
    if (size := math.prod(map(len, grid.values()))) > _LARGEST_GRID:
        raise CompolabError(
            f"{owner}: the grid has {size:,} settings, and the limit is {_LARGEST_GRID}"
        )
    return dict(sorted(grid.items()))


def _with_steps(learner: dict[str, Any], task: Task, seed: int) -> dict[str, Any]:
    """The settings, with any steps per rule turned into the steps for this seed's machine."""
    if STEPS_PER_RULE not in learner:
        return learner
    if (reference := task.make_reference(seed)) is None:
        raise CompolabError(
            f"{STEPS_PER_RULE} needs a reference machine or a grammar, and {task.kind} has none"
        )
    steps = math.ceil(learner[STEPS_PER_RULE] * len(reference.rules))
    return _without(learner, STEPS_PER_RULE, "epochs") | {"steps": steps}


def _revision(learner: dict[str, Any]) -> int:
    revision_of = learner_class(learner["kind"]).revision
    return max(revision_of(learner | choice) for choice in choices_of(learner.get("grid", {})))


def _expand(study: Study) -> Iterator[Run]:
    for what, tables in (("task", study.task), ("learner", study.learners)):
        labels = [label_of(table | {"kind": kind_of(table, f"a {what}")}) for table in tables]
        if labels.count(label := max(labels, key=labels.count)) > 1:
            raise CompolabError(f"two {what}s are called {label!r}: give one of them a label")
    tasks = [_task(study, cell) for cell in _cells(study)]
    inputs_of = cache(lambda learner: learner_inputs(json.loads(learner)))
    cells = [
        (
            task,
            {"kind": task.kind, **task.as_dict()},
            task_inputs(task),
            [
                (label, learner, learner_cell, inputs_of(json.dumps(learner)), _revision(learner))
                for label, learner, learner_cell in _with_shared_shots(
                    list(_learners(study, table, cell)), cell
                )
            ],
        )
        for task, table, cell in tasks
    ]
    task_seeds, extract = TaskSeeds(), study.extract.as_dict() if study.extract else None
    # Seeds come first, so that a study which is cut short has something in every cell.
    for seed, (task, described, inputs, learners) in product(range(study.seeds), cells):
        task_seed = task_seeds.choose(task, seed)
        if seed == 0:
            task.check(task_seed)
            if study.measure == "mse" and task.answer_kind() not in ("integer", None):
                raise CompolabError(
                    f"the measure mse needs integers, which {task.kind} does not give"
                )
        for label, learner, cell, own_inputs, revision in learners:
            yield Run(
                described,
                _with_steps(learner, task, task_seed),
                seed,
                task_seed,
                label,
                cell,
                inputs | own_inputs,
                extract,
                task.revision(),
                study.train_rows_scored,
                revision,
                study.measure,
            )


def plan(study: Study) -> list[Run]:
    """Every run of the study, each once."""
    try:
        return list({(run.label, run.run_id): run for run in _expand(study)}.values())
    except CompolabError as error:
        raise CompolabError(f"study {study.name}: {error}") from error
