"""The measures. A new one is a file here and a line in `MEASURES`.

It then appears under its key in scores and in `results.csv`, and under its label in what is printed
and in reports, even of runs that were made before it.
"""

from compolab.core.registry import Registry
from compolab.data.answers import Answer
from compolab.evaluation.measures.base import Measure

MEASURES: Registry[Measure] = Registry(
    "measure",
    {
        "exact_match": "compolab.evaluation.measures.rows:exact_match",
        "variant_match": "compolab.evaluation.measures.rows:variant_match",
        "covered_exact_match": "compolab.evaluation.measures.rows:covered_exact_match",
        "token_accuracy": "compolab.evaluation.measures.tokens:token_accuracy",
        "token_error_rate": "compolab.evaluation.measures.tokens:token_error_rate",
        "mse": "compolab.evaluation.measures.integers:mean_squared_error",
        "answered_mse": "compolab.evaluation.measures.integers:answered_mean_squared_error",
        "r_squared": "compolab.evaluation.measures.integers:r_squared",
        "overlap": "compolab.evaluation.measures.rows:overlap",
        "no_answer": "compolab.evaluation.measures.rows:no_answer",
    },
)


def main_measure(answer: Answer, *, has_unscored: bool) -> str:
    """The key of the measure that ranks learners and settings on this kind of answer.

    Where only some positions are scored, each is a question of its own.
    """
    return "mse" if answer == "integer" else "token_accuracy" if has_unscored else "exact_match"


def further_measures(answer: Answer) -> dict[str, Measure]:
    """The measures that are shown beside exact match for this kind of answer."""
    return {key: measure for key in MEASURES if answer in (measure := MEASURES[key]).shown_for}
