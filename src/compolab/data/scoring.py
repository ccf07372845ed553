"""The scores of predictions on a data set, whoever made them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from compolab.analysis.metrics import (
    accuracy_by_length,
    exact_match,
    mean_squared_error,
    scores_by_complexity,
    scores_by_group,
    token_error_rate,
)
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset


def score_predictions(
    test: Dataset, predictions: Sequence[Tokens | None], train: Dataset | None
) -> dict[str, Any]:
    """Every figure and breakdown. One that does not apply, or that needs `train`, is None or empty."""
    targets, predictions = test.targets, test.settle(predictions)
    in_training = list(map(set(train.sources if train else ()).__contains__, test.sources))
    by_complexity = []
    if test.complexities:
        trained = None if train is None or not train.complexities else set(train.complexities)
        by_complexity = [
            entry
            | ({} if train else {"overlap": None})
            | {"trained": trained and entry["complexity"] in trained}
            for entry in scores_by_complexity(test.complexities, targets, predictions, in_training)
        ]
    return {
        "test_rows": len(test),
        "exact_match": exact_match(targets, predictions),
        "token_error_rate": token_error_rate(targets, predictions),
        "mse": mean_squared_error(targets, predictions),
        "overlap": sum(in_training) / len(test) if train else None,
        "no_answer": predictions.count(None),
        "by_length": list(map(asdict, accuracy_by_length(targets, predictions))),
        "by_complexity": by_complexity,
        "by_group": []
        if test.groups is None
        else scores_by_group(test.groups, targets, predictions),
    }
