"""The command `generate`, with a subcommand for each task whose flags are that task's settings."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from compolab.api import data as api
from compolab.cli.options import Json, Overwrite, Seed, with_flags
from compolab.cli.output import print_facts, print_json
from compolab.core.settings import Settings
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


def _command(kind: str, model: type[Settings]) -> Callable[..., None]:
    @with_flags(model)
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
            _print_summary(data.summary(), data.facts, out)

    return generate


for _kind, (_model, _summary) in api.task_models().items():
    app.command(_command(_kind, _model), name=_kind, help=_summary)
