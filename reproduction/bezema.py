"""The claims of Bezema (2019), each with the rule by which our runs judge it."""

import math

import polars as pl
from claims import Claim, Finding
from runs import accuracy_of, as_percent, as_range, gap_between, mean_of

from compolab.analysis.intervals import SOLVED, Estimate
from compolab.report.spelling import quantity

RIVALS = ("srn", "gru", "tree-rnn")


def _plain_cnn(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.filter(learner="cnn", **{"learner.curriculum": False})


def cnn_arithmetic(runs: pl.DataFrame) -> Finding:
    """It holds if the mean is no worse than the thesis's."""
    errors = _plain_cnn(runs)["mse_at_9"]
    mean = mean_of(errors)
    words = f"Mean {as_range(mean)}, best {quantity(errors.min())}."
    return Finding(words, holds=mean.high < 93, fails=mean.low > 93)


def between_and_beyond(runs: pl.DataFrame) -> Finding:
    """It holds if complexities 3 and 6 are easier than 8 and 9.

    Answers spread with the complexity, so each MSE counts as a share of the constant baseline's.
    """
    cnn = _plain_cnn(runs)
    both = cnn.join(runs.filter(learner="most-frequent"), on="seed", validate="1:1")
    between, beyond = (
        sum(both[f"mse_at_{level}"] / both[f"mse_at_{level}_right"] for level in levels) / 2
        for levels in ((3, 6), (8, 9))
    )
    plain = mean_of((cnn["mse_at_8"] + cnn["mse_at_9"] - cnn["mse_at_3"] - cnn["mse_at_6"]) / 2)
    words = (
        f"The MSE is {as_range(plain)} higher beyond. As a share of a constant answer's, it is "
        f"{as_percent(mean_of(between))} between and {as_percent(mean_of(beyond))} beyond."
    )
    gap = mean_of(beyond - between)
    return Finding(words, holds=gap.low > 0, fails=gap.high < 0)


def cnn_relations(runs: pl.DataFrame) -> Finding:
    """It holds if, at complexities 8 and 9, it is nearer to chance than to a half."""
    cnn = _plain_cnn(runs)
    eight, nine, fitted = (
        accuracy_of(cnn, name)
        for name in ("exact_match_at_8", "exact_match_at_9", "train_exact_match")
    )
    cause = "underfitting" if fitted.high < SOLVED else "overfitting"
    words = (
        f"{as_percent(eight)} at complexity 8 and {as_percent(nine)} at 9. "
        f"It gets {as_percent(fitted)} of its training rows, so the cause is {cause}."
    )
    return Finding(
        words, holds=max(eight.high, nine.high) < 0.375, fails=max(eight.low, nine.low) > 0.375
    )


def _ratio(first: pl.DataFrame, second: pl.DataFrame) -> Estimate:
    """The geometric mean of the ratios of their MSEs at complexity 9, seed by seed."""
    logs = (runs.with_columns(pl.col("mse_at_9").log()) for runs in (first, second))
    return Estimate(*map(math.exp, gap_between(*logs, column="mse_at_9")))


def curriculum(runs: pl.DataFrame) -> Finding:
    """It holds if the curriculum surely takes less than a tenth off the MSE."""
    without, staged = (
        runs.filter(learner="cnn", **{"learner.curriculum": each}) for each in (False, True)
    )
    ratio = _ratio(staged, without)
    good = [f"{(own['mse_at_9'] < 10).sum()} of {len(own)}" for own in (without, staged)]
    words = (
        f"{good[0]} under an MSE of 10 without, {good[1]} with. "
        f"It multiplies the MSE by {as_range(ratio)}."
    )
    return Finding(words, holds=ratio.low > 0.9, fails=ratio.high < 0.9)


def competitive(runs: pl.DataFrame) -> Finding:
    """It holds if no rival has under half the CNN's MSE, in its best run or surely on average.

    The thesis goes by the best runs, so it fails only where a rival does so in both.
    """
    words, leads = [], []
    for (branching,), own in runs.group_by("task.branching", maintain_order=True):
        cnn, parts = own.filter(learner="cnn"), []
        for name in RIVALS:
            rival = own.filter(learner=name)
            ratio = _ratio(cnn, rival)
            parts.append(f"{as_range(ratio)} times `{name}`'s")
            leads.append((cnn["mse_at_9"].min() > 2 * rival["mse_at_9"].min(), ratio.low > 2))
        words.append(f"With {branching} branching, its MSE is {', '.join(parts)}.")
    return Finding(" ".join(words), holds=not any(map(any, leads)), fails=any(map(all, leads)))


CLAIMS = [
    Claim(
        "The CNN generalises on arithmetic.",
        "MSE at complexity 9: mean 93, best 7.33",
        "bezema-arithmetic",
        cnn_arithmetic,
    ),
    Claim(
        "It does better between trained complexities than beyond them.",
        "From its MSE by complexity",
        "bezema-arithmetic",
        between_and_beyond,
    ),
    Claim(
        "It stays near chance on personal relations.",
        "Near 25%, put down to overfitting",
        "bezema-relations",
        cnn_relations,
    ),
    Claim(
        "A curriculum does not help it.",
        "11 of 20 good runs without, 5 of 20 with",
        "bezema-arithmetic",
        curriculum,
    ),
    Claim(
        "It is competitive with SRN, GRU and TreeRNN.",
        "Best MSE 7.33 with left branching, against under 40, 15 and 5 with mixed",
        "branching-reduced",
        competitive,
    ),
]
