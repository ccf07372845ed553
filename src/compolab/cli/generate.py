"""The command `generate`, with a subcommand for each task whose flags are that task's settings."""

import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_origin

from cyclopts import App, Parameter
from pydantic.fields import FieldInfo

from compolab import api
from compolab.cli.options import Json, Overwrite, Seed
from compolab.cli.output import print_facts, print_json
from compolab.data.splits.request import SplitSettings
from compolab.report.summary import count
from compolab.tasks import TASKS
from compolab.tasks.base import TaskData

app = App(name="generate", help="Write a task's training rows, test rows and machine.")


def _print_summary(data: TaskData, out: Path) -> None:
    summary = data.summary()
    facts = {"training rows": summary["train_rows"], "test rows": summary["test_rows"]}
    for name, fact in data.facts.items():
        if isinstance(fact, int | str):
            facts[name.replace("_", " ")] = (
                textwrap.shorten(fact, 50) if isinstance(fact, str) else fact
            )
    if "states" in summary:
        sizes = ("states", "transitions", "input_symbols", "output_symbols")
        facts |= {name.replace("_", " "): summary[name] for name in sizes}
        for name in ("examples", "crossings"):
            figures = (
                f"{label} {count(summary[f'{label}_{name}'])}"
                for label in ("min", "median", "mean")
            )
            facts[f"{name} per transition"] = ", ".join(figures)
        facts["uncovered transitions"] = summary["uncovered_transitions"] or None
        facts["test rows that cross one"] = summary["test_rows_on_uncovered"] or None
    print_facts(facts | {"written to": out})


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    is_list = get_origin(field.annotation) is tuple
    group = "Split" if name in SplitSettings.model_fields else "Settings"
    options = Parameter(help=field.description, group=group)
    if is_list:
        options = Parameter.combine(
            options,
            Parameter(
                consume_multiple=True,
                metavar="LIST",
                show_default=",".join if field.default else False,
            ),
        )
    parts = tuple[str, ...] if is_list else field.annotation, options
    default = tuple(map(str, field.default)) if is_list else field.default
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[parts]
    )


def _command(kind: str) -> Callable[..., None]:
    def generate(
        *,
        out: Annotated[Path, Parameter(help="The folder to write to.")],
        seed: Seed = 0,
        overwrite: Overwrite = False,
        json: Json = False,
        **settings: Any,
    ) -> None:
        data = api.generate(kind, seed=seed, **settings)
        data.save(out, overwrite=overwrite)
        if json:
            print_json(data.summary())
        else:
            _print_summary(data, out)

    signature = inspect.signature(generate)
    flags = [_flag(name, field) for name, field in TASKS[kind].model_fields.items()]
    parameters = [*list(signature.parameters.values())[:-1], *flags]
    vars(generate)["__signature__"] = signature.replace(parameters=parameters)
    generate.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return generate


for _kind, _summary in TASKS.summaries().items():
    app.command(_command(_kind), name=_kind, help=_summary)
