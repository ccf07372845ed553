"""A plain learner: `fit` and `predict` are all that it needs.

compolab train data/train.tsv --test data/test.tsv --learner examples/nearest.py:Nearest
"""

from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

Tokens = Sequence[str]


class Nearest:
    """Answers with the target of the most similar training source."""

    def __init__(self, most_edits: int = 5) -> None:
        self.most_edits = most_edits  # a setting: --set most_edits=2

    def fit(self, train: list[tuple[Tokens, Tokens]], dev: object = None) -> None:
        """Remember the pairs."""
        self.sources, self.targets = zip(*train, strict=True)

    def predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        """None means no answer."""
        matches = (
            process.extractOne(
                source, self.sources, scorer=Levenshtein.distance, score_cutoff=self.most_edits
            )
            for source in sources
        )
        return [match and self.targets[match[2]] for match in matches]
