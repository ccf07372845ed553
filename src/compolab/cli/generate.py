"""The command `generate`, with a subcommand for each task whose flags are that task's settings."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from compolab.api import data as api
from compolab.cli.options import Assignments, Json, Overwrite, Seed, with_flags
from compolab.cli.output import print_facts, print_json
from compolab.core.settings import Settings, parse_assignments
from compolab.core.spelling import count

app = App(name="generate", help="Write a task's training rows, test rows and machine.")


def _print_summary(summary: dict[str, Any], own_facts: dict[str, Any], out: Path) -> None:
    facts = {"training rows": summary["train_rows"], "test rows": summary["test_rows"]}
    for name, fact in own_facts.items():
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


Out = Annotated[Path, Parameter(help="The folder to write to.")]


def _write(task: str, settings: dict[str, Any], out: Path, *, overwrite: bool, json: bool) -> None:
    data = api.generate(task, **settings)
    data.save(out, overwrite=overwrite)
    if json:
        print_json(data.summary())
    else:
        _print_summary(data.summary(), data.facts, out)


@app.default
@with_flags(api.OwnTask)
def own(
    task: str,
    /,
    *,
    out: Out,
    seed: Seed = 0,
    assignments: Annotated[Assignments, Parameter(help="Set a parameter of your function.")] = (),
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Write the rows of your own task.

    Parameters
    ----------
    task
        One of the commands, or your own file.py:function, which runs that code.
    """
    settings |= {"seed": seed} | parse_assignments(assignments)
    _write(task, settings, out, overwrite=overwrite, json=json)


def _command(kind: str, model: type[Settings]) -> Callable[..., None]:
    @with_flags(model)
    def generate(
        *,
        out: Out,
        seed: Seed = 0,
        overwrite: Overwrite = False,
        json: Json = False,
        **settings: Any,
    ) -> None:
        _write(kind, settings | {"seed": seed}, out, overwrite=overwrite, json=json)

    return generate


for _kind, (_model, _summary) in api.task_models().items():
    app.command(_command(_kind, _model), name=_kind, help=_summary)
