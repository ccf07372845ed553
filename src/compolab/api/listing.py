"""The names and the settings of what comes with compolab."""

from typing import Any

from compolab.core.errors import CompolabError, unknown_name
from compolab.core.settings import Settings
from compolab.data.splits import SPLITS
from compolab.learners import LEARNERS, is_own, learner_class
from compolab.learners.own.finding import installed_learners
from compolab.studies.loading import bundled_studies, bundled_text
from compolab.tasks import TASKS


def available() -> dict[str, dict[str, str]]:
    """The tasks, learners, splits and bundled studies, each with a line about it."""
    installed = {name: f"Installed: {point.value}" for name, point in installed_learners().items()}
    own_splits = {
        name: split.summary for task in TASKS for name, split in TASKS[task].own_splits.items()
    }
    return {
        "tasks": TASKS.summaries(),
        "learners": installed | LEARNERS.summaries(),
        "splits": SPLITS.summaries() | own_splits,
        "studies": bundled_studies(),
    }


def study_text(name: str) -> str | None:
    """The file of the bundled study NAME or NAME.toml, if there is one."""
    stem = name.removesuffix(".toml")
    return bundled_text(stem) if stem in bundled_studies() and name not in TASKS else None


def settings_of(name: str) -> dict[str, dict[str, Any]]:
    """The default and the help of each setting of a task or a learner."""
    known = [entry for group in ("tasks", "learners", "studies") for entry in available()[group]]
    if name not in known and not is_own(name):
        raise CompolabError(unknown_name("task, learner or study", name, known))
    model: type[Settings] = TASKS[name] if name in TASKS else learner_class(name).settings_model
    return {
        key: {"default": None if field.is_required() else field.default, "help": field.description}
        for key, field in model.model_fields.items()
    }
