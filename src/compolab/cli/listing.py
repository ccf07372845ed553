"""The command `list`."""

import tomllib
from typing import Any

from compolab import api
from compolab.cli.options import Json
from compolab.cli.output import print_json
from compolab.core.errors import CompolabError, unknown_name
from compolab.learners import is_own, learner_class
from compolab.studies.loading import bundled_studies, bundled_text
from compolab.studies.naming import spell
from compolab.tasks import TASKS


def _settings(name: str) -> dict[str, dict[str, Any]]:
    known = [
        entry for group in ("tasks", "learners", "studies") for entry in api.available()[group]
    ]
    if name not in known and not is_own(name):
        raise CompolabError(unknown_name("task, learner or study", name, known))
    model = TASKS[name] if name in TASKS else learner_class(name).settings_model
    return {
        key: {"default": None if field.is_required() else field.default, "help": field.description}
        for key, field in model.model_fields.items()
    }


def _print_lines(lines: dict[str, str], width: int) -> None:
    for name, text in lines.items():
        print(f"  {name:<{width}}  {text}")


def _print_study(name: str, json: bool) -> None:
    if json:
        print_json(tomllib.loads(bundled_text(name)))
    else:
        print(bundled_text(name), end="")


def show(name: str | None = None, /, *, json: Json = False) -> None:
    """List the tasks, learners, splits and bundled studies.

    Parameters
    ----------
    name
        A task or a learner, to list its settings instead. Or a bundled study's NAME.toml, to print it.
    """
    if name is not None and name.removesuffix(".toml") in bundled_studies() and name not in TASKS:
        _print_study(name.removesuffix(".toml"), json)
    elif json:
        print_json(api.available() if name is None else _settings(name))
    elif name is None:
        groups = api.available()
        width = max(len(entry) for entries in groups.values() for entry in entries)
        for group, entries in groups.items():
            print(group.capitalize())
            _print_lines(entries, width)
    else:
        lines = {
            key if field["default"] is None else f"{key} = {spell(field['default'])}": field["help"]
            for key, field in _settings(name).items()
        }
        print(f"Settings of {name}")
        _print_lines(lines, max(map(len, lines), default=0))
