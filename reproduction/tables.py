"""The tables of docs/reproduction.md."""

import inspect
from collections.abc import Iterable, Sequence
from statistics import fmean

import bezema
import polars as pl
import valvoda
from runs import as_slope, cells, is_solved, load, mean_score, scores
from verdicts import PaperClaim

from compolab.core.spelling import MISSING, count, interval, percent, percents, quantity
from compolab.report.claims.cells import group

# From the authors' raw results, of 100 networks each: the mean exact match, and how many reached 90%.
AUTHORS = {29: (0.982, 97), 35: (0.662, 52), 39: (0.243, 0)}


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table."""
    lines = (headings, ["---"] * len(headings), *rows)
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def verdicts(claims: list[PaperClaim]) -> str:
    """A row for each claim."""
    rows = []
    for claim in claims:
        words, verdict = claim.finding()
        rows.append([claim.text, claim.paper, words or MISSING, f"**{verdict}**"])
    return table(["claim", "the paper", "ours", "verdict"], rows)


def rules(claims: list[PaperClaim]) -> str:
    """Each claim with the results that it is judged on, and its rule."""
    rows = (
        [
            claim.text,
            ", ".join(f"`{study}`" for study in claim.studies),
            " ".join(inspect.getdoc(claim.judge).split()),
            claim.revised or MISSING,
        ]
        for claim in claims
    )
    return table(["claim", "results", "rule", "changes after results were seen"], rows)


def cliff() -> str:
    """Our networks and the baseline beside the authors' hundred at each size."""
    large, rows = valvoda.large_networks(), []

    def with_training(runs: pl.DataFrame) -> str:
        if runs.is_empty():
            return MISSING
        return f"{scores(runs)}, and {scores(runs, 'train_exact_match')} of its training rows"

    for states, runs in cells(load(valvoda.CLIFF), "states").items():
        mean, solved = AUTHORS.get(states, (None, None))
        small = valvoda.network(runs)
        rows.append(
            [
                states,
                count(small["mean_examples"].mean()),
                f"{percent(mean)}, {solved} of 100 solved" if mean else MISSING,
                *(with_training(own.filter(states=states)) for own in large.values()),
                scores(small),
                mean_score(runs.filter(learner="window")),
            ]
        )
    networks = [
        "the authors, 100,000 steps",
        *(f"`{name}`, 10,000 steps" for name in large),
        "`lstm-small`, 4,000 steps",
    ]
    return table(["states", "mean examples", *networks, "`window`, mean"], rows)


def limits() -> str:
    """Each run of the small LSTM, with one thing changed at a time, and with more data and steps."""
    runs = load(valvoda.LIMITS)
    rows = (
        [
            *(count(own[key][0]) for key in ("train_rows", "steps", "hidden")),
            count(own["mean_examples"].mean()),
            scores(own, "train_exact_match"),
            scores(own),
            mean_score(runs.filter(learner="window", train_rows=own["train_rows"][0])),
        ]
        for own in (*valvoda.arms(runs).values(), valvoda.network(load(valvoda.BOTH)))
    )
    scored = ["on training rows", "on test rows", "`window`, mean"]
    return table(["rows", "steps", "units", "mean examples", *scored], rows)


def ostia() -> str:
    """The mean exact match for each sampler and size."""
    runs, rows = load(valvoda.OSTIA), []
    columns = [(name, size) for name in ("ostia", "ostia-evidence") for size in (1000, 16_000)]
    for (sampler, states), own in runs.group_by("label", "states", maintain_order=True):
        means = (mean_score(own.filter(learner=name, train_rows=size)) for name, size in columns)
        rows.append([f"`{sampler}`", states, *means])
    return table(
        ["sampler", "states", *(f"`{name}`, {size:,} pairs" for name, size in columns)], rows
    )


def lengths() -> str:
    """Every run of the network, and the mean of the symbolic learner, on SCAN and on random machines."""
    parts = {f"SCAN, {name}": own for name, own in cells(load(valvoda.SCAN), "label").items()}
    for (states, split), own in load(valvoda.LENGTH).group_by(
        "states", "split", maintain_order=True
    ):
        parts[f"`dense` {states}, {split}"] = own
    rows = (
        [name, scores(valvoda.network(own)), mean_score(own.filter(learner="ostia-evidence"))]
        for name, own in parts.items()
    )
    return table(["data and split", "`lstm-small`", "`ostia-evidence`, mean"], rows)


def scan_drop() -> str:
    """The mean exact match on SCAN's length split, at its shortest test outputs."""
    shown = load("scan-by-length").filter(pl.col("target length") <= 28, task="length")
    wide = shown.with_columns(pl.format("`{}`", "learner").alias("actions")).pivot(
        "target length", index="actions", values="test"
    )
    return table(wide.columns, wide.rows())


def rivals() -> str:
    """Each learner's MSE at complexity 9."""
    studies = {
        bezema.LEFT: "left",
        bezema.HEADS: "left",
        bezema.RIGHT: "right",
        bezema.MIXED: "mixed",
        bezema.LONGER: "mixed, 300 epochs",
    }
    rows = []
    for study, branching in studies.items():
        for name, own in cells(load(study), "learner").items():
            classifies = (name == "cnn") != (study == bezema.HEADS)
            is_baseline, errors = name == "most-frequent", own["mse_at_9"]
            if is_baseline and study == bezema.LONGER:  # it has no epochs
                continue
            rows.append(
                [
                    branching,
                    f"`{name}`",
                    MISSING if is_baseline else "classification" if classifies else "regression",
                    *map(quantity, (errors.mean(), errors.median(), errors.min())),
                    MISSING if is_baseline else f"{(~own['fitted']).sum()} of {len(own)}",
                ]
            )
    return table(["branching", "learner", "head", "mean", "median", "best", "never fitted"], rows)


def composition() -> str:
    """Each CNN's accuracy at the unseen complexities, beside the baseline's."""
    rows = (
        [
            *key,
            mean_score(own, "train_exact_match"),
            percents(own["unseen"]),
            percent((own["unseen"] - own["margin"]).mean()),
        ]
        for key, own in bezema.margins(load(bezema.COMPOSITION)).items()
    )
    headings = ["on training rows, mean", "at unseen complexities", "`most-frequent` there, mean"]
    return table(["language", "answers", *headings], rows)


def _threshold(claim: dict) -> str:
    if claim["estimate"] is None:
        return "not found"
    ends = interval(claim["low"], claim["high"]) if claim["high"] else f"from {count(claim['low'])}"
    moved = " and ".join({"steps": "steps", "hidden": "width"}[name] for name in claim["moved_by"])
    never = f", {len(claim['never_solved'])} never solved" * bool(claim["never_solved"])
    bound = "≤ " * claim["is_bound"]
    return f"{bound}{count(claim['estimate'])} ({ends}){never}{f', lower with more {moved}' * bool(moved)}"


def thresholds() -> str:
    """Each learner's threshold on each kind of machine, and its slope on the transitions."""
    published = load(valvoda.THRESHOLDS)
    claims = valvoda.every_threshold(published, "mean_examples")
    learners, rows = list(dict.fromkeys(claim["learner"] for claim in claims)), []
    for task, own in group(claims, lambda claim: claim["task"]).items():
        transitions = fmean(machine["rules"] for machine in own[0]["machines"])
        found = {claim["learner"]: _threshold(claim) for claim in own}
        rows.append([task, round(transitions), *(found.get(name, MISSING) for name in learners)])
    headings = ["states × symbols", "transitions", *(f"`{name}`" for name in learners)]
    growths = list(map(valvoda.growths(published).get, learners))
    without_bounds = (
        as_slope(each["estimate"], each["low"], each["high"]) if each["level"] else "too few kinds"
        for each in growths
    )
    slopes = [
        ["slope without bounds", "", *without_bounds],
        ["slope with bounds", "", *(as_slope(*each["with_bounds"]) for each in growths)],
    ]
    return table(headings, sorted(rows, key=lambda row: row[1]) + slopes)


def wider() -> str:
    """Each run at the usual width, and at twice the width with half the rate."""
    rows = (
        [f"`{name}`", scores(own, "train_exact_match"), scores(own), is_solved(own).sum()]
        for name, own in cells(load(valvoda.WIDER), "learner").items()
    )
    return table(["learner", "on training rows", "on test rows", "solved"], rows)


def starved() -> str:
    """The mean exact match on rows that cross a starved transition."""
    runs = load(valvoda.STARVED)
    counts = sorted(runs["starve_examples"].unique())
    rows = (
        [kind, f"`{name}`", *(mean_score(own.filter(starve_examples=each)) for each in counts)]
        for (kind, name), own in runs.group_by("label", "learner", maintain_order=True)
    )
    return table(["states × symbols", "learner", *(f"{each} examples" for each in counts)], rows)
