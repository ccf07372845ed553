"""Writes docs/reproduction.md and its figure, from page.md and the files in results/."""

import bezema
import tables
import valvoda
from runs import ROOT, cells, is_run, load

from compolab.core.spelling import count
from compolab.report.style import (
    GREY,
    accuracy_axis,
    count_axis,
    encode,
    legend,
    look,
    panels,
    paper_style,
)

CLAIMS = [*valvoda.CLAIMS, *bezema.CLAIMS]
STUDIES = list(
    dict.fromkeys(
        ["valvoda-lstm-reduced", *(name for claim in CLAIMS for name in claim.studies), "frontier"]
    )
)
SMALL = "--machines 4 --set states=6 --set input_symbols=6 --set max_length=12 --set size=3000"
COMMANDS = {
    "bezema-arithmetic": "run bezema-arithmetic --set seeds=5",
    "branching-mixed": "run branching-reduced --set branching=mixed --set seeds=3",
    "empty-output-any-alphabet": "run reproduction/empty-output-any-alphabet.toml",
    "frontier": f"frontier --learner lstm-small --learner ostia-evidence --learner window {SMALL}",
    "frontier-transformer": f"frontier --learner transformer {SMALL}",
}
COSTS = {
    "valvoda-empty-output-reduced": "24 minutes",
    "frontier-transformer": "30 minutes",
    "bezema-search": "30 minutes",
    "valvoda-limits": "2,300 hours",
    "valvoda-cliff": "17,000 hours",
}


def command(study: str) -> str:
    """What gives a file of results."""
    return f"`compolab {COMMANDS.get(study, f'run {study}')}`"


def scale_table() -> str:
    """What was run, and on what."""
    rows = []
    for study in filter(is_run, STUDIES):
        runs, hardware = load(study), "not recorded"
        if "processor" in runs.columns:
            pairs = runs.select("device", "processor").unique(maintain_order=True).rows()
            hardware = "; ".join(map(", ".join, pairs))
        rows.append(
            [
                f"[{study}](../results/{study}.csv)",
                command(study),
                len(runs),
                (runs["status"] != "ok").sum(),
                count(round(runs["fit_seconds"].sum() / 60)),
                hardware,
            ]
        )
    return tables.table(["results", "command", "runs", "failed", "minutes", "hardware"], rows)


def text() -> str:
    """The page."""
    parts = "cliff", "limits", "ostia", "lengths", "rivals", "composition", "frontier"
    not_run = ([command(study), cost] for study, cost in COSTS.items() if not is_run(study))
    return (
        (ROOT / "reproduction/page.md")
        .read_text(encoding="utf-8")
        .format(
            valvoda=tables.verdicts(valvoda.CLAIMS),
            bezema=tables.verdicts(bezema.CLAIMS),
            rules=tables.rules(CLAIMS),
            scale=scale_table(),
            not_run=tables.table(["command", "cost"], not_run),
            **{name: getattr(tables, name)() for name in parts},
        )
    )


def figure() -> bytes:
    """Every run on the cliff beside the authors' means, as SVG."""
    learners = cells(load(valvoda.CLIFF), "learner")
    learners["lstm-large"] = load("valvoda-lstm-reduced").filter(learner="lstm-large")
    with paper_style():
        drawing, (axes,) = panels(1, columns=1, height=2.8)
        means = [mean for mean, _ in tables.AUTHORS.values()]
        axes.plot(list(tables.AUTHORS), means, color=GREY, marker="_", label="the authors' mean")
        for index, (name, runs) in enumerate(learners.items()):
            style = {"linestyle": "", "markersize": 4, "alpha": 0.75, "label": name}
            axes.plot(runs["states"], runs["exact_match"], **style, **look(index))
        count_axis(axes, [20, 39], "States")
        accuracy_axis(axes, "Test exact match")
        legend(drawing, list(zip(*axes.get_legend_handles_labels(), strict=True)))
        return encode(drawing)["svg"]


if __name__ == "__main__":
    (ROOT / "docs/reproduction.md").write_text(text(), encoding="utf-8")
    (ROOT / "docs/reproduction.svg").write_bytes(figure())
