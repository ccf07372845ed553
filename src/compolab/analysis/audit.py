"""What a split can and cannot show, as figures."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

from compolab.analysis.coverage import Coverage, pair_coverage
from compolab.core.symbols import Pair, Tokens

_NGRAMS = {"symbols": 1, "bigrams": 2, "trigrams": 3}
_SHOWN = 5
_FEWEST_ALIKE = 10


def _ngrams(tokens: Tokens, size: int) -> Iterable[Tokens]:
    return zip(*(tokens[start:] for start in range(size)), strict=False)


def unseen_ngrams(train: Iterable[Tokens], test: Iterable[Tokens], size: int) -> list[set[Tokens]]:
    """For each test sequence, its n-grams that no training sequence has."""
    seen = set(chain.from_iterable(_ngrams(tokens, size) for tokens in train))
    return [set(_ngrams(tokens, size)) - seen for tokens in test]


def _lengths(sequences: Sequence[Tokens]) -> dict[str, float]:
    lengths = list(map(len, sequences))
    return {"min": min(lengths), "mean": fmean(lengths), "max": max(lengths)}


def audit_training(train: Sequence[Pair], target_symbols: Collection[str]) -> dict[str, Any]:
    """Sizes, repeats and contradictions."""
    distinct, (sources, targets) = set(train), zip(*train, strict=True)
    return {
        "train_rows": len(train),
        "source_symbols": len(set(chain.from_iterable(sources))),
        "target_symbols": len(target_symbols),
        "duplicate_rows": len(train) - len(distinct),
        "conflicting_sources": sum(
            count > 1 for count in Counter(pair[0] for pair in distinct).values()
        ),
        "train_source_length": _lengths(sources),
        "train_target_length": _lengths(targets),
    }


def audit_test(train: Sequence[Pair], test: Sequence[Pair]) -> dict[str, Any]:
    """What the test rows share with the training rows, and what is new in them."""
    known_pairs, known_sources = set(train), {source for source, _ in train}
    figures: dict[str, Any] = {
        "test_rows": len(test),
        "test_duplicate_rows": len(test) - len(set(test)),
        "leaked_rows": sum(source in known_sources for source, _ in test),
        "leaked_pairs": sum(pair in known_pairs for pair in test),
    }
    for side, trained, tested in zip(
        ("source", "target"), zip(*train, strict=True), zip(*test, strict=True), strict=True
    ):
        shortest, longest = min(map(len, trained)), max(map(len, trained))
        figures[f"test_{side}_length"] = _lengths(tested)
        figures[f"longer_{side}_rows"] = sum(len(tokens) > longest for tokens in tested)
        figures[f"shorter_{side}_rows"] = sum(len(tokens) < shortest for tokens in tested)
        for name, size in _NGRAMS.items():
            unseen = unseen_ngrams(trained, tested, size)
            counts = Counter(chain.from_iterable(map(sorted, unseen)))
            figures[f"unseen_{side}_{name}"] = {
                "distinct": len(counts),
                "test_rows": sum(map(bool, unseen)),
                "commonest": [list(ngram) for ngram, _ in counts.most_common(_SHOWN)],
            }
    return figures


def column_overlap(
    train: Mapping[str, Sequence[str]], test: Mapping[str, Sequence[str]]
) -> list[dict[str, Any]]:
    """For each column of both sides, how many of its test values occur in training."""
    overlaps, test = [], {name.casefold(): values for name, values in test.items()}
    for name in (name for name in train if name.casefold() in test):
        known, values = set(train[name]), test[name.casefold()]
        overlaps.append(
            {
                "column": name,
                "test_values": len(set(values)),
                "shared_values": len(known.intersection(values)),
                "test_rows": sum(value in known for value in values),
            }
        )
    return overlaps


def audit_coverage(
    coverage: Coverage, train: Sequence[Pair], test: Sequence[Pair]
) -> dict[str, Any]:
    """The reference's coverage, and how many rows it does not explain."""
    reference = coverage.reference
    trained, tested = ([source for source, _ in side] for side in (train, test))
    unexplained = sum(reference.apply(source) != target for source, target in chain(train, test))
    figures = coverage.describe(tested) | pair_coverage(reference, trained, tested)
    return figures | {"rows_against_machine": unexplained}


def compare_like_lengths(
    lengths: Sequence[int], uncovered: Sequence[bool], right: Sequence[bool]
) -> dict[str, Any]:
    """Accuracy on covered and on uncovered rows, pooled over the lengths that have both.

    The weights are Mantel and Haenszel's. The figures are None where too few rows are alike.
    """
    strata: dict[int, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    for length, is_uncovered, is_right in zip(lengths, uncovered, right, strict=True):
        strata[length][is_uncovered].append(is_right)
    mixed = [sides for sides in strata.values() if all(sides)]
    rows = [sum(len(sides[side]) for sides in mixed) for side in (0, 1)]
    figures: dict[str, Any] = {"covered_rows": rows[0], "uncovered_rows": rows[1]}
    if min(rows) < _FEWEST_ALIKE:
        return figures | dict.fromkeys(("covered", "uncovered", "low", "high"))
    weights = [1 / (1 / len(first) + 1 / len(second)) for first, second in mixed]
    means = [fmean([fmean(sides[side]) for sides in mixed], weights) for side in (0, 1)]
    # Each side's pooled rate, drawn towards a half, stands for all its strata, which may be tiny.
    rates = [(mean * count + 1) / (count + 2) for mean, count in zip(means, rows, strict=True)]
    variance = sum(
        (weight / sum(weights)) ** 2 * rate * (1 - rate) / len(side)
        for weight, sides in zip(weights, mixed, strict=True)
        for rate, side in zip(rates, sides, strict=True)
    )
    gap, margin = means[0] - means[1], 1.96 * variance**0.5
    interval = {"low": max(-1, gap - margin), "high": min(1, gap + margin)}
    return figures | {"covered": means[0], "uncovered": means[1]} | interval
