"""Making training rows into a function, with one target for each source."""

from collections import Counter, defaultdict

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens, format_tokens
from compolab.data.dataset import Dataset


def require_function(data: Dataset, advice: str) -> None:
    """Refuse rows that give one source two targets, naming both."""
    firsts: dict[Tokens, int] = {}
    for row, (source, target) in enumerate(data):
        first = firsts.setdefault(source, row)
        if first != row and data[first][1] != target:
            where = f"{data.origin}, lines" if data.lines else "rows"
            raise CompolabError(
                f"{where} {data.line(first)} and {data.line(row)} give {format_tokens(source)!r} two "
                f"targets, {format_tokens(data[first][1])!r} and {format_tokens(target)!r}, and a "
                f"transducer has only one. {advice}"
            )


def keep_most_frequent(data: Dataset) -> Dataset:
    """The rows that have their source's most frequent target. In a tie, the earliest wins."""
    targets: dict[Tokens, Counter[Tokens]] = defaultdict(Counter)
    for source, target in data:
        targets[source][target] += 1
    winners = {source: counts.most_common(1)[0][0] for source, counts in targets.items()}
    return data.select(
        [row for row, (source, target) in enumerate(data) if target == winners[source]]
    )
