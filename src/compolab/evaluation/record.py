"""The typed record of one evaluation."""

from typing import Annotated, Any

from pydantic import model_validator

from compolab.analysis.error_trace import ErrorSummary
from compolab.analysis.intervals import SOLVED
from compolab.core.records import UNCHECKED, Record
from compolab.data.answers import SEQUENCES, Answer
from compolab.evaluation.breakdowns import Entry
from compolab.evaluation.extraction.record import Extraction
from compolab.evaluation.measures import main_measure


class Scores(Record):
    """Every figure about one fit or one set of predictions.

    Measures and breakdowns stand under their keys, as do the figures that only some learners have.
    """

    answer: Answer = "sequence"
    train_rows: int = 0
    train_rows_scored: int | None = None
    dev_rows: int = 0
    test_rows: int = 0
    unscored_tokens: int | None = None
    """The positions of the test targets that count in no score, if there are any."""
    exact_match: float | None = None
    train_exact_match: float | None = None
    dev_exact_match: float | None = None
    train_r_squared: float | None = None
    clean_train_exact_match: float | None = None
    """Where a task spoiled some training rows, the exact match on the others."""
    clean_train_r_squared: float | None = None
    no_answer: int | None = None
    reached_limit: int | None = None
    by_test_set: list["Scores"] = []  # noqa: RUF012 (pydantic copies it)
    """Where there are several test sets, the scores of each, under its name."""
    test_set: str | None = None

    fit_seconds: float | None = None
    steps: int | None = None
    weights: int | None = None
    states: int | None = None
    curve: Annotated[list[dict[str, float]], UNCHECKED] = []  # noqa: RUF012
    budget_spent: bool = False

    width: int | None = None
    weights_wanted: int | None = None
    """With `match_weights`, the width that was chosen, and the weights that were asked for."""
    state_size: int | None = None
    """The numbers that a network of mixers carries on after the longest training row."""
    state_grows: bool | None = None
    grid_edges: list[str] | None = None
    """The tuned settings whose chosen value is the least or the greatest of the grid."""
    grid_ties: int | None = None
    """The other choices of the grid that the dev rows' score did not show to be worse."""

    recovered: bool | None = None
    counterexample: str | None = None
    errors: Annotated[ErrorSummary | None, UNCHECKED] = None
    extraction: Extraction | None = None

    @model_validator(mode="before")
    @classmethod
    def _answer_of_earlier_releases(cls, values: Any) -> Any:
        """Infer the kind of answer from the scores, for the releases that did not store it."""
        if not isinstance(values, dict) or "answer" in values:
            return values
        if values.get("mse") is not None:
            return values | {"answer": "integer"}
        return values | {"answer": "label"} if values.get("by_complexity") else values

    @property
    def is_of_sequences(self) -> bool:
        """Whether targets are sequences, and not one answer each."""
        return self.answer in SEQUENCES

    @property
    def main_measure(self) -> str:
        """The key of the measure that ranks learners on such rows."""
        return main_measure(self.answer, has_unscored=bool(self.unscored_tokens))

    @property
    def fitted(self) -> bool | None:
        """Whether the model learned its training rows: exactly, or else their integers' variance.

        It need not have learned those that were spoiled. With unscored positions, tokens count.
        """
        if self.train_exact_match is None:
            return None
        keys = "exact_match", "r_squared", *["token_accuracy"] * bool(self.unscored_tokens)
        scores = (self.get(f"{rows}_{key}") for rows in ("train", "clean_train") for key in keys)
        return any((score or 0) >= SOLVED for score in scores)

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that tuning chose."""
        return {
            key.removeprefix("chosen."): value
            for key, value in (self.model_extra or {}).items()
            if key.startswith("chosen.")
        }

    def breakdown(self, key: str) -> list[Entry]:
        """The entries of one of `BREAKDOWNS`, which are none if it does not apply."""
        return self.get(key) or []
