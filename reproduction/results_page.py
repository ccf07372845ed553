"""Writes docs/results.md, from results.md and the files in results/."""

from collections.abc import Callable

import polars as pl
from runs import ROOT, cells, load, mean_score
from tables import table

from compolab.core.spelling import MISSING, count, percent, quantity

Entry = Callable[[pl.DataFrame], str]


def grid(runs: pl.DataFrame, down: str, across: str, entry: Entry, **extra: Entry) -> str:
    """An entry for each value of two keys, after any `extra` columns about a whole row."""
    columns = list(cells(runs, across))
    rows = []
    for name, own in cells(runs, down).items():
        parts = cells(own, across)
        entries = (entry(parts[column]) if column in parts else MISSING for column in columns)
        rows.append([name, *(figure(own) for figure in extra.values()), *entries])
    return table([down, *extra, *map(str, columns)], rows)


def span(values: pl.Series, spell: Callable[[float], str] = percent) -> str:
    """The least and the greatest of some values."""
    values = values.drop_nulls()
    ends = dict.fromkeys(map(spell, (values.min(), values.max()) if len(values) else ()))
    return " to ".join(ends) or MISSING


def solved(runs: pl.DataFrame) -> str:
    """The median score, in which a failed run is 0, and how many runs are solved."""
    return f"{percent(runs['score'].fill_null(0).median())} ({runs['solved'].sum()}/{len(runs)})"


def profile(study: str) -> str:
    """Each learner on each task, above the level of chance."""
    runs = load(study)
    levels = (mean_score(own, "chance") for own in cells(runs, "label").values())
    learners = grid(
        runs, "learner", "label", solved, weights=lambda own: span(own["weights"], count)
    )
    return f"{learners}| chance | | {' | '.join(levels)} |\n"


def recall() -> str:
    """Each mixer's recall at each width, with the size of its state."""
    runs = load("recall")

    def entry(own: pl.DataFrame) -> str:
        return f"{solved(own)}, from {span(own['state_size'], count)}"

    networks = runs.drop_nulls("hidden").with_columns(width=pl.format("width {}", "hidden"))
    window = solved(runs.filter(learner="window"))
    return (
        f"{source('recall')}\n\n{grid(networks, 'learner', 'width', entry)}\n`window` gets {window}."
        "\n\n![Recall against the size of the state](recall.svg)"
    )


def hardware(study: str) -> str:
    """The processors that a file of results names."""
    return " and ".join(sorted(set(load(study)["processor"].drop_nulls())))


def source(study: str) -> str:
    """The command, the file and the hardware of a study's runs."""
    runs = load(study)
    failures = (runs["status"] != "ok").sum()
    return (
        f"`compolab run {study}` gave [these {len(runs):,} runs](../results/{study}.csv), of which "
        f"{failures or 'none'} failed, on {hardware(study)}."
    )


def across_the_cliff() -> str:
    """The medians at each size of machine."""
    sizes = cells(load("across-the-cliff"), "states")
    figures = {
        "the network's exact match, on test rows": ("exact_match", percent),
        "and on training rows": ("train_exact_match", percent),
        "states of the extracted machine": ("extracted_states", count),
        "its fidelity": ("fidelity", percent),
        "its exact match": ("machine_accuracy", percent),
        "the true rules": ("rules", count),
        "those that it has": ("rules_learned", count),
        "wrong rules confirmed on the network": ("confirmed_wrong_rules", count),
        "read-out of the true state, over all tokens": ("probe_both", percent),
        "the same, in the untrained network": ("untrained_probe_both", percent),
        "just before a row's first wrong token": ("probe_before_errors", percent),
        "before right tokens, at the same positions": ("probe_before_right_tokens", percent),
    }
    rows = (
        [name, *(spell(runs[column].median()) for runs in sizes.values())]
        for name, (column, spell) in figures.items()
    )
    headings = (f"{states} ({len(runs)})" for states, runs in sizes.items())
    return table(["true states (machines)", *headings], rows)


def in_context() -> str:
    """The mean exact match by the number of shots."""
    coverage = {"examples per transition": lambda own: quantity(own["mean_examples"].mean())}
    return grid(load("in-context"), "shots", "learner", mean_score, **coverage)


def divergence() -> str:
    """The mean exact match, with its range, by the compound divergence that was asked for."""
    runs = pl.read_csv(ROOT / "results/scan-divergence.csv", infer_schema_length=None)
    return grid(
        runs.rename({"task.compound_divergence": "divergence"}),
        "divergence",
        "learner",
        lambda own: f"{mean_score(own)} ({span(own['exact_match'])})",
        reached=lambda own: span(own["compound_divergence"], "{:.2f}".format),
    )


def induction(is_cogs: bool) -> str:
    """The range of exact match over the seeds, on COGS's categories or on all other data."""
    runs = load("grammar-induction").filter((pl.col("data") == "cogs") == is_cogs)
    if is_cogs:
        named = runs.with_columns(category=pl.format("`{}`", "part"))
        return grid(named, "category", "learner", lambda own: span(own["exact_match"]))
    return grid(
        runs.with_columns(data=pl.format("{}, {}", "data", "part")),
        "data",
        "learner",
        lambda own: span(own["exact_match"]),
        seeds=lambda own: own["seed"].n_unique(),
        rules=lambda own: span(own["rules"], count),
    )


def relations() -> str:
    """The mean accuracy on the training rows and at the two greatest complexities."""
    staged = pl.when("curriculum").then(pl.lit(" with a curriculum")).otherwise(pl.lit(""))
    runs = load("bezema-relations").with_columns(pl.col("learner") + staged)
    columns = "train_exact_match", "exact_match_at_8", "exact_match_at_9"
    rows = (
        [name, *(mean_score(own, column) for column in columns)]
        for name, own in cells(runs, "learner").items()
    )
    return table(["learner", "training rows", "complexity 8", "complexity 9"], rows)


def text() -> str:
    """The page."""
    studies = "compare", "state-tracking", "in-context", "scan-divergence"
    return (
        (ROOT / "reproduction/results.md")
        .read_text(encoding="utf-8")
        .format(
            source={study: source(study) for study in studies},
            hardware={name: hardware(name) for name in ("across-the-cliff", "grammar-induction")},
            compare=profile("compare"),
            recall=recall(),
            tracking=profile("state-tracking"),
            cliff=across_the_cliff(),
            in_context=in_context(),
            divergence=divergence(),
            induction=induction(is_cogs=False),
            cogs=induction(is_cogs=True),
            relations=relations(),
        )
    )


if __name__ == "__main__":
    (ROOT / "docs/results.md").write_text(text(), encoding="utf-8")
