"""The measures of answers that are integers."""

from statistics import pvariance

from compolab.core.spelling import quantity
from compolab.data.answers import as_integer
from compolab.evaluation.measures.base import measure
from compolab.evaluation.predictions import Predictions


@measure("MSE", spell=quantity, higher_is_better=False, shown_for=("integer",), on_training=True)
def mean_squared_error(table: Predictions) -> float | None:
    """The mean squared error. A prediction that is not an integer counts as 0."""
    if table.answer != "integer" or None in map(as_integer, table.targets):
        return None
    values = ([as_integer(side) or 0 for side in row] for row in table.mistakes)
    return sum((target - given) ** 2 for target, given in values) / len(table)


@measure("variance explained", shown_for=(), on_training=True)
def r_squared(table: Predictions) -> float | None:
    """The share of the targets' variance that the predictions account for."""
    if (error := mean_squared_error.compute(table)) is None:
        return None
    variance = pvariance([as_integer(target) or 0 for target in table.targets])
    return 1 - error / variance if variance else None
