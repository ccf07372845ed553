"""The committed results, and how their estimates are made and spelled."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from compolab.analysis.intervals import SOLVED, Estimate, mean_estimate
from compolab.analysis.paired_differences import paired_estimate
from compolab.core.spelling import interval, percent, percents, quantity

ROOT = Path(__file__).parents[1]


def _path(study: str) -> Path:
    return ROOT / "results" / (study if study.endswith(".json") else f"{study}.csv")


def is_run(study: str) -> bool:
    """Whether a study's results are committed."""
    return _path(study).exists()


def load(study: str) -> Any:
    """A study's runs, with swept keys under their short names and 0 for a failure, or its claims."""
    if study.endswith(".json"):
        return json.loads(_path(study).read_text(encoding="utf-8"))["claims"]
    runs = pl.read_csv(_path(study), infer_schema_length=None)
    swept = {name.partition(".")[2]: pl.col(name) for name in runs.columns if "." in name}
    return runs.with_columns(pl.col("^exact_match$").fill_null(0), **swept)


def cells(runs: pl.DataFrame, key: str) -> dict[Any, pl.DataFrame]:
    """The runs for each value of `key`."""
    return {value: own for (value,), own in runs.group_by(key, maintain_order=True)}


def mean_of(values: pl.Series) -> Estimate:
    """The mean, with Student's interval."""
    return mean_estimate(values.to_list())


def gaps(first: pl.DataFrame, second: pl.DataFrame, column: str = "exact_match") -> pl.Series:
    """`first` less `second`, for each seed and size of machine that both have."""
    keys = ["seed", "task.states"] if "task.states" in first.columns else ["seed"]
    is_one_size = len(keys) > 1 and first["task.states"].n_unique() == 1
    pairs = first.join(second, on=keys[:1] if is_one_size else keys, validate="1:1").sort(keys)
    return pairs[column] - pairs[f"{column}_right"]


def gain(first: pl.DataFrame, second: pl.DataFrame, column: str = "exact_match") -> Estimate:
    """The mean of those gaps, with the interval that a report would give it."""
    return paired_estimate(gaps(first, second, column).to_list(), 0.05)


def is_solved(runs: pl.DataFrame) -> pl.Series:
    """Whether each run is."""
    return runs["exact_match"] >= SOLVED


def scores(runs: pl.DataFrame, column: str = "exact_match") -> str:
    """Every run's score."""
    return percents(runs[column].to_list())


def mean_score(runs: pl.DataFrame, column: str = "exact_match") -> str:
    """The runs' mean score."""
    return percent(runs[column].mean())


def as_range(estimate: Estimate) -> str:
    """A quantity and its interval."""
    return f"{quantity(estimate.value)} ({quantity(estimate.low)} to {quantity(estimate.high)})"


def as_slope(slope: float, low: float, high: float) -> str:
    """A slope and its interval."""
    return f"{slope:.2f} ({low:.2f} to {high:.2f})".replace("-", "−")


def as_points(gap: Estimate) -> str:
    """A difference in exact match and its interval."""
    value = f"{100 * gap.value:.1f}".replace("-", "−")
    return f"{value} points ({interval(100 * gap.low, 100 * gap.high)})"
