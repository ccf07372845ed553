"""The command `list`."""

from typing import Any

from compolab import api
from compolab.cli.options import Json
from compolab.cli.output import print_json
from compolab.core.errors import CompolabError, unknown_name
from compolab.learners import LEARNERS
from compolab.report.groups import spell
from compolab.tasks import TASKS


def _settings(name: str) -> dict[str, dict[str, Any]]:
    if name not in (*TASKS, *LEARNERS):
        raise CompolabError(unknown_name("task or learner", name, (*TASKS, *LEARNERS)))
    model = TASKS[name] if name in TASKS else LEARNERS[name].settings_model
    return {
        key: {"default": field.default, "help": field.description}
        for key, field in model.model_fields.items()
    }


def _print_lines(lines: dict[str, str], width: int) -> None:
    for name, text in lines.items():
        print(f"  {name:<{width}}  {text}")


def show(name: str | None = None, /, *, json: Json = False) -> None:
    """List the tasks, learners, splits and bundled studies.

    Parameters
    ----------
    name
        A task or a learner, to list its settings and their defaults instead.
    """
    if json:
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
