"""Writes docs/reproduction.md and its figure, from page.md and the files in results/."""

from collections.abc import Iterable, Sequence

import bezema
import polars as pl
import valvoda
from claims import Claim
from runs import (
    ROOT,
    STATISTICS,
    accuracy_of,
    as_percent,
    load,
    spell_threshold,
    threshold_of,
)

from compolab.analysis.intervals import SOLVED
from compolab.core.spelling import count, percent, quantity
from compolab.report.style import (
    accuracy_axis,
    count_axis,
    encode,
    legend,
    look,
    marks,
    panels,
    paper_style,
)

# From the authors' raw results, of 100 networks each: the mean exact match, and how many reached 90%.
AUTHORS = {29: (0.982, 97), 35: (0.662, 52), 39: (0.243, 0)}
COMMANDS = {
    "bezema-arithmetic": "compolab run bezema-arithmetic --set seeds=5",
    "frontier": "compolab frontier --learner lstm-small --learner transformer "
    "--learner ostia-evidence --set sampler=dense",
}


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def claims_table(claims: list[Claim]) -> str:
    """A row for each claim."""
    rows = (
        [
            claim.text,
            claim.paper,
            (found := claim.finding()).words,
            found.verdict,
            f"`{claim.study}`",
        ]
        for claim in claims
    )
    return table(["claim", "the paper", "ours", "verdict", "study"], rows)


def _solved(runs: pl.DataFrame) -> str:
    return f"{(runs['exact_match'] >= SOLVED).sum()} of {len(runs)}"


def cells_table(runs: pl.DataFrame, *keys: str) -> str:
    """A row for each combination of the keys' values."""
    sizes = ("states", "transitions", "input_symbols", "mean_examples")
    named = [key for key in keys if key.removeprefix("task.") not in sizes]
    rows = (
        [
            *(f"`{cell[key][0]}`" for key in named),
            *(count(cell[name].mean()) for name in sizes),
            as_percent(accuracy_of(cell)),
            _solved(cell),
        ]
        for _, cell in runs.group_by(keys, maintain_order=True)
    )
    headings = (name.removeprefix("task.").replace("_", " ") for name in (*named, *sizes))
    return table([*headings, "exact match", "solved"], rows)


def thresholds_table(runs: pl.DataFrame, key: str) -> str:
    """A row for each value of `key`, and a column for each statistic."""
    rows = (
        [f"`{name}`", *(spell_threshold(threshold_of(own, statistic)) for statistic in STATISTICS)]
        for (name,), own in runs.group_by(key, maintain_order=True)
    )
    return table([key.removeprefix("task."), *STATISTICS.values()], rows)


def authors_table() -> str:
    """Our two networks beside the authors' hundred at each size."""
    rows = []
    for states, (mean, solved) in AUTHORS.items():
        large, small = (
            load(f"valvoda-{name}-reduced").filter(**{"task.states": states})
            for name in ("lstm", "cliff")
        )
        rows.append(
            [
                states,
                f"{percent(mean)}, {solved} of 100 solved",
                percent(large["exact_match"].item()),
                f"{as_percent(accuracy_of(small))}, {_solved(small)} solved",
            ]
        )
    headings = ["the authors, 100,000 steps", "`lstm`, 10,000 steps", "`lstm-small`, 4,000 steps"]
    return table(["states", *headings], rows)


def rivals_table() -> str:
    """Each learner's MSE at complexity 9."""
    cells = load("branching-reduced").group_by("task.branching", "learner", maintain_order=True)
    rows = (
        [branching, f"`{learner}`", *map(quantity, (own["mse_at_9"].mean(), own["mse_at_9"].min()))]
        for (branching, learner), own in cells
    )
    return table(["branching", "learner", "mean", "best"], rows)


def scale_table() -> str:
    """What was run."""
    judged = [claim.study for claim in (*valvoda.CLAIMS, *bezema.CLAIMS)]
    others = ["valvoda-cliff-reduced", "valvoda-lstm-reduced", "frontier"]
    rows = (
        [
            f"`{COMMANDS.get(study, f'compolab run {study}')}`",
            (runs := load(study))["seed"].n_unique(),
            len(runs),
            (runs["status"] != "ok").sum(),
            count(round(runs["fit_seconds"].sum() / 60)),
        ]
        for study in dict.fromkeys([*judged, *others])
    )
    return table(["command", "seeds", "runs", "failed", "minutes of fitting"], rows)


def text() -> str:
    """The page."""
    runs = load(valvoda.STATES)
    unsolved = runs.filter(pl.col("exact_match") < SOLVED)
    return (
        (ROOT / "reproduction/page.md")
        .read_text(encoding="utf-8")
        .format(
            valvoda=claims_table(valvoda.CLAIMS),
            states=cells_table(runs, "task.sampler", "task.states"),
            unfitted=(~unsolved["fitted"]).sum(),
            unsolved=len(unsolved),
            thresholds=thresholds_table(runs, "task.sampler"),
            alphabet=cells_table(
                load("valvoda-alphabet-reduced"), "task.states", "task.input_symbols"
            ),
            authors=authors_table(),
            bezema=claims_table(bezema.CLAIMS),
            rivals=rivals_table(),
            frontier=thresholds_table(load("frontier").sort("learner"), "learner"),
            scale=scale_table(),
        )
    )


def figure() -> bytes:
    """Every run of the sweep over states, as SVG."""
    runs = load(valvoda.STATES)
    labels = {"states": "States", "mean_examples": "Examples per transition, mean"}
    with paper_style():
        drawing, all_axes = panels(2, columns=2, height=2.8)
        for axes, (column, label) in zip(all_axes, labels.items(), strict=True):
            for index, sampler in enumerate(valvoda.SAMPLERS):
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
        legend(drawing, marks(valvoda.SAMPLERS, linestyle=""))
        return encode(drawing)["svg"]


if __name__ == "__main__":
    (ROOT / "docs/reproduction.md").write_text(text(), encoding="utf-8")
    (ROOT / "docs/reproduction.svg").write_bytes(figure())
