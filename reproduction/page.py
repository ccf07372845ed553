"""Writes docs/reproduction.md and its figure from the files in results/."""

from collections.abc import Iterable, Sequence

import polars as pl
from claims import BEZEMA, SAMPLERS, STATES, VALVODA, Claim
from matplotlib.lines import Line2D
from runs import ROOT, STATISTICS, as_percent, is_run, load, spell_threshold, threshold_of

from compolab.analysis.intervals import SOLVED, mean_accuracy
from compolab.report.style import (
    accuracy_axis,
    count_axis,
    encode,
    legend,
    look,
    panels,
    paper_style,
)
from compolab.report.summary import count, percent

# From the authors' raw results, of 100 networks each: the mean exact match, and how many reached 90%.
AUTHORS = {29: (0.982, 97), 35: (0.662, 52), 39: (0.243, 0)}
_NOT_RUN = "Not run.\n"
COMMANDS = {
    "bezema-arithmetic": "compolab run bezema-arithmetic --set seeds=5",
    "frontier": "compolab frontier --learner lstm-small --learner ostia-evidence",
}

PAGE = """\
# The two papers, reproduced

`make reproduction` writes this page from the files in [results/](../results), which have a row for every
run. Brackets hold 95% intervals. [reproduction/claims.py](../reproduction/claims.py) has the rule behind
each verdict. “Not run” marks a bundled study that has no results here.

The sweeps use `lstm-small`, with about a twentieth of the weights and of the steps of the paper's network,
and five machines a cell in place of a hundred. `compolab list` has the studies at full scale too.

## Valvoda et al. (2022)

{valvoda}
The paper estimates 7,728 states for SCAN's transducer. The minimal one has [fewer](scan.md#the-machine).

![Exact match against states and against coverage](reproduction.svg)

{states}
{unfitted} of the {unsolved} unsolved runs never fitted their training rows either, so at this scale too
few steps and too little data cannot be told apart. These thresholds are of this network at 4,000 steps:

{thresholds}
### The paper's own network

`lstm` on `dense` machines with 40,000 pairs, once each, for 10,000 steps where the authors took 100,000.

{lstm}
## Bezema (2019)

{bezema}
## The coverage that each learner needs

Examples per transition at which half the machines are solved, from [`frontier`](frontier.md) on five
`matrix` machines of 10 states. Here the network trains until its dev score is level.

{frontier}
## Scale and commands

Each command also takes `--out DIR`, and `results.csv` from there is the file in results/.

{scale}"""


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def claims_table(claims: list[Claim]) -> str:
    """A row for each claim."""
    rows = ([claim.text, claim.paper, *claim.finding(), f"`{claim.study}`"] for claim in claims)
    return table(["claim", "the paper", "ours", "verdict", "study"], rows)


def states_table(runs: pl.DataFrame) -> str:
    """A row for each cell."""
    rows = (
        [
            f"`{sampler}`",
            states,
            *(
                count(cell[name].mean())
                for name in ("transitions", "input_symbols", "mean_examples")
            ),
            as_percent(mean_accuracy(cell["exact_match"].to_list())),
            f"{(cell['exact_match'] >= SOLVED).sum()} of {len(cell)}",
        ]
        for (sampler, states), cell in runs.group_by(
            "task.sampler", "task.states", maintain_order=True
        )
    )
    headings = [
        "sampler",
        "states",
        "transitions",
        "input symbols",
        "mean examples",
        "exact match",
        "solved",
    ]
    return table(headings, rows)


def thresholds_table(runs: pl.DataFrame, key: str) -> str:
    """A row for each value of `key`, and a column for each statistic."""
    rows = (
        [f"`{name}`", *(spell_threshold(threshold_of(own, statistic)) for statistic in STATISTICS)]
        for (name,), own in runs.sort(key, maintain_order=True).group_by(key, maintain_order=True)
    )
    return table([key.removeprefix("task."), *STATISTICS.values()], rows)


def lstm_table() -> str:
    """Our three runs beside the authors' hundred at each size."""
    rows = (
        [
            run["task.states"],
            count(run["mean_examples"]),
            percent(run["train_exact_match"]),
            percent(run["exact_match"]),
            percent(AUTHORS[run["task.states"]][0]),
            f"{AUTHORS[run['task.states']][1]} of 100",
        ]
        for run in load("valvoda-lstm-reduced").iter_rows(named=True)
    )
    return table(
        [
            "states",
            "mean examples",
            "our training rows",
            "our test rows",
            "the authors' mean",
            "theirs solved",
        ],
        rows,
    )


def scale_table() -> str:
    """What was run."""
    judged = [claim.study for claim in (*VALVODA, *BEZEMA) if claim.judge]
    rows = (
        [
            f"`{COMMANDS.get(study, f'compolab run {study}')}`",
            (runs := load(study))["seed"].n_unique(),
            len(runs),
            (runs["status"] != "ok").sum(),
        ]
        for study in filter(is_run, dict.fromkeys([*judged, "valvoda-lstm-reduced", "frontier"]))
    )
    return table(["command", "seeds", "runs", "failed"], rows)


def text() -> str:
    """The page."""
    runs = load(STATES)
    unsolved = runs.filter(pl.col("exact_match") < SOLVED)
    return PAGE.format(
        valvoda=claims_table(VALVODA),
        states=states_table(runs),
        unfitted=(~unsolved["fitted"]).sum(),
        unsolved=len(unsolved),
        thresholds=thresholds_table(runs, "task.sampler"),
        lstm=lstm_table() if is_run("valvoda-lstm-reduced") else _NOT_RUN,
        bezema=claims_table(BEZEMA),
        frontier=thresholds_table(load("frontier"), "learner") if is_run("frontier") else _NOT_RUN,
        scale=scale_table(),
    )


def figure() -> bytes:
    """Every run of the sweep over states, as SVG."""
    runs, labels = (
        load(STATES),
        {"states": "States", "mean_examples": "Examples per transition, mean"},
    )
    with paper_style():
        drawing, all_axes = panels(2, columns=2, height=2.8)
        for axes, (column, label) in zip(all_axes, labels.items(), strict=True):
            for index, sampler in enumerate(SAMPLERS):
                own = runs.filter(pl.col("task.sampler") == sampler)
                axes.plot(
                    own[column],
                    own["exact_match"],
                    linestyle="",
                    markersize=3.5,
                    alpha=0.75,
                    **look(index),
                )
            count_axis(axes, runs[column].to_list(), label)
            accuracy_axis(axes, "Test exact match")
        marks = (
            Line2D([], [], linestyle="", markersize=4, **look(index))
            for index in range(len(SAMPLERS))
        )
        legend(drawing, list(zip(marks, SAMPLERS, strict=True)))
        return encode(drawing)["svg"]


if __name__ == "__main__":
    (ROOT / "docs/reproduction.md").write_text(text(), encoding="utf-8")
    (ROOT / "docs/reproduction.svg").write_bytes(figure())
