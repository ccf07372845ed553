"""The measures that count whole rows. They have their own places in what is shown."""

from statistics import fmean

from compolab.core.spelling import count
from compolab.evaluation.measures.base import measure
from compolab.evaluation.predictions import Predictions


@measure("exact match", shown_for=(), on_training=True)
def exact_match(table: Predictions) -> float:
    """The share of rows that are wholly right."""
    return fmean(table.correct)


@measure("also in training", shown_for=())
def overlap(table: Predictions) -> float | None:
    """The share of rows whose source training has."""
    return fmean(table.slices["in_training"]) if "in_training" in table.slices else None


@measure("no answer", spell=count, higher_is_better=False, shown_for=())
def no_answer(table: Predictions) -> int:
    """The number of rows on which the learner abstained."""
    return table.outputs.count(None)
