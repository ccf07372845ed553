"""The committed results, and how their estimates are made and spelled."""

from pathlib import Path

import polars as pl

from compolab.analysis.intervals import SOLVED, Estimate, mean_accuracy, mean_estimate, share
from compolab.analysis.threshold import Threshold, fit_threshold
from compolab.report.spelling import count, percent, quantity

ROOT = Path(__file__).parents[1]
STATISTICS = {
    "mean_examples": "mean examples",
    "min_examples": "minimum examples",
    "mean_crossings": "mean crossings",
    "min_crossings": "minimum crossings",
}


def load(study: str) -> pl.DataFrame:
    """A study's runs. One that failed scores 0."""
    runs = pl.read_csv(ROOT / "results" / f"{study}.csv", infer_schema_length=None)
    return runs.with_columns(pl.col("exact_match").fill_null(0))


def share_of(outcomes: pl.Series) -> Estimate:
    """The share that is true, with its exact interval."""
    return share(int(outcomes.sum()), len(outcomes))


def mean_of(values: pl.Series) -> Estimate:
    """The mean, with Student's interval."""
    return mean_estimate(values.to_list())


def accuracy_of(runs: pl.DataFrame, column: str = "exact_match") -> Estimate:
    """The mean exact match, with Student's interval."""
    return mean_accuracy(runs[column].to_list())


def gap_between(
    first: pl.DataFrame, second: pl.DataFrame, *keys: str, column: str = "exact_match"
) -> Estimate:
    """The mean of `first` less `second`, over the runs that agree in their seed and in `keys`."""
    pairs = first.join(second, on=["seed", *keys], validate="1:1")
    return mean_of(pairs[column] - pairs[f"{column}_right"])


def threshold_of(runs: pl.DataFrame, statistic: str) -> Threshold:
    """As a study's report fits it."""
    columns = runs[statistic], runs["exact_match"] >= SOLVED, runs["fingerprint"]
    return fit_threshold(*(column.to_list() for column in columns))


def as_percent(estimate: Estimate) -> str:
    """A share and its interval."""
    return "{} ({} to {})".format(*map(percent, estimate))


def as_range(estimate: Estimate) -> str:
    """A quantity and its interval."""
    return "{} ({} to {})".format(*map(quantity, estimate)).replace("-", "−")


def as_points(gap: Estimate) -> str:
    """A difference in exact match and its interval."""
    value, low, high = (f"{100 * each:.1f}".replace("-", "−") for each in gap)
    return f"{value} points ({low} to {high})"


def spell_threshold(threshold: Threshold) -> str:
    """A threshold and its interval, of which an end may be open."""
    low, high = ("open" if end is None else count(end) for end in (threshold.low, threshold.high))
    return (
        "not bracketed"
        if threshold.value is None
        else f"{count(threshold.value)} ({low} to {high})"
    )
