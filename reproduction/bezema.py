"""The claims of Bezema (2019), each with the rule by which our runs judge it."""

import math
from functools import partial

import numpy as np
import polars as pl
from claims import FAILS, HOLDS, SLIGHT, Claim, Finding, claim, decide, support
from runs import as_points, as_range, cells, gaps, mean_of, mean_score

from compolab.analysis.intervals import SOLVED, Estimate
from compolab.core.spelling import quantity
from compolab.report.layout import listed

CLAIMS: list[Claim] = []
judges = partial(claim, CLAIMS)

ARITHMETIC, RELATIONS = "bezema-arithmetic", "bezema-relations"
LEFT, MIXED, HEADS = "branching-reduced", "branching-mixed", "bezema-heads"
COMPOSITION, PAPERNO = "bezema-composition-reduced", "paperno-reduced"
RIVALS = ("srn", "gru", "tree-rnn")


def _cnn(runs: pl.DataFrame, *, curriculum: bool = False) -> pl.DataFrame:
    return runs.filter(learner="cnn", curriculum=curriculum)


def with_unseen(runs: pl.DataFrame) -> pl.DataFrame:
    """The runs with `unseen`, their mean exact match at the complexities that training lacks."""
    return runs.with_columns(
        unseen=pl.mean_horizontal(f"exact_match_at_{level}" for level in (3, 6, 8, 9))
    )


def _ratio(first: pl.DataFrame, second: pl.DataFrame) -> Estimate:
    """The geometric mean of the ratios of their MSEs at complexity 9, seed by seed."""
    logs = (runs.with_columns(pl.col("mse_at_9").log()) for runs in (first, second))
    return Estimate(*map(math.exp, mean_of(gaps(*logs, column="mse_at_9"))))


def _standing(cnn: pl.DataFrame, rival: pl.DataFrame) -> tuple[bool, bool]:
    """Whether the CNN's best MSE is within twice the rival's, and whether it is surely behind."""
    is_close = cnn["mse_at_9"].min() <= 2 * rival["mse_at_9"].min()
    return is_close, not is_close and _ratio(cnn, rival).low > 2


def _best(runs: pl.DataFrame) -> str:
    return quantity(runs["mse_at_9"].min())


@judges("The CNN generalises on arithmetic.", "MSE at complexity 9: mean 93, best 7.33", ARITHMETIC)
def cnn_arithmetic(runs: pl.DataFrame) -> Finding:
    """It holds if the mean is surely no worse than the thesis's, and fails if it surely is worse."""
    mean = mean_of(_cnn(runs)["mse_at_9"])
    words = f"Mean {as_range(mean)}, best {_best(_cnn(runs))}."
    return Finding(words, decide(holds=mean.high < 93, fails=mean.low > 93))


@judges("Its error grows about linearly with the complexity.", "Not exponentially", ARITHMETIC)
def linear_growth(runs: pl.DataFrame) -> Finding:
    """It holds if, from complexity 2 to 9, the MSE surely grows as a power under 1.5."""
    levels = np.arange(2, 10)
    errors = _cnn(runs).select(f"mse_at_{level}" for level in levels).to_numpy()
    power = mean_of(pl.Series(np.polyfit(np.log(levels), np.log(errors.T), 1)[0]))
    words = f"The MSE grows as the complexity to the power {as_range(power)}."
    return Finding(words, decide(holds=power.high < 1.5, fails=power.low > 1.5))


@judges(
    "It does better between trained complexities than beyond them.",
    "From its MSE by complexity",
    ARITHMETIC,
)
def between_and_beyond(runs: pl.DataFrame) -> Finding:
    """It holds if the MSE at complexities 8 and 9 is surely higher than at 3 and 6."""
    cnn = _cnn(runs)
    gap = mean_of((cnn["mse_at_8"] + cnn["mse_at_9"] - cnn["mse_at_3"] - cnn["mse_at_6"]) / 2)
    words = f"The MSE is {as_range(gap)} higher beyond."
    return Finding(words, decide(holds=gap.low > 0, fails=gap.high < 0))


@judges(
    "It stays near chance on personal relations.", "Near 25%, put down to overfitting", RELATIONS
)
def cnn_relations(runs: pl.DataFrame) -> Finding:
    """It holds if, at complexities 8 and 9, it is surely nearer to chance than to a half."""
    cnn = _cnn(runs)
    eight, nine = (mean_of(cnn[f"exact_match_at_{level}"]) for level in (8, 9))
    words = (
        f"{mean_score(cnn, 'exact_match_at_8')} at complexity 8 and "
        f"{mean_score(cnn, 'exact_match_at_9')} at 9. Ours gets "
        f"{mean_score(cnn, 'train_exact_match')} of its training rows."
    )
    return Finding(
        words,
        decide(holds=max(eight.high, nine.high) < 0.375, fails=max(eight.low, nine.low) > 0.375),
    )


@judges(
    "A curriculum does not help it on arithmetic.",
    "11 of 20 good runs without, 5 of 20 with",
    ARITHMETIC,
)
def curriculum_on_arithmetic(runs: pl.DataFrame) -> Finding:
    """It holds if the curriculum surely takes less than a tenth off the MSE."""
    without, staged = _cnn(runs), _cnn(runs, curriculum=True)
    ratio = _ratio(staged, without)
    good = [f"{(own['mse_at_9'] < 10).sum()} of {len(own)}" for own in (without, staged)]
    words = (
        f"{good[0]} under an MSE of 10 without, {good[1]} with. "
        f"It multiplies the MSE by {as_range(ratio)}."
    )
    return Finding(words, decide(holds=ratio.low > 0.9, fails=ratio.high < 0.9))


@judges("Nor does it on personal relations.", "Almost identical means", RELATIONS)
def curriculum_on_relations(runs: pl.DataFrame) -> Finding:
    """It holds if the curriculum surely gains under 5 points at the unseen complexities."""
    runs = with_unseen(runs)
    gain = mean_of(gaps(_cnn(runs, curriculum=True), _cnn(runs), "unseen"))
    words = f"It gains {as_points(gain)} at the unseen complexities."
    return Finding(words, decide(holds=gain.high < SLIGHT, fails=gain.low > SLIGHT))


def margins(runs: pl.DataFrame) -> dict[tuple[str, str], pl.DataFrame]:
    """For each task and balance, by how much each CNN beats the most frequent answer where unseen."""
    found = {}
    for key, own in with_unseen(runs).group_by("label", "balance", maintain_order=True):
        cnn, baseline = (own.filter(learner=name) for name in ("cnn", "most-frequent"))
        found[key] = cnn.with_columns(margin=gaps(cnn, baseline, "unseen"))
    return found


@judges(
    "Complex and unbalanced data are what make it generalise.",
    "Suggested by arithmetic against relations, and left for further work",
    COMPOSITION,
)
def composition(runs: pl.DataFrame) -> Finding:
    """Within each language, many uneven classes are set against few even ones, with equal data.

    It holds if they surely gain 5 points in both languages, and fails if they surely do in neither.
    The score is the lead over the most frequent answer at the unseen complexities.
    """
    own = margins(runs)
    relations, arithmetic = both = [
        mean_of(gaps(own[many, "uneven"], own[few, "even"], "margin"))
        for few, many in (("4 people", "20 people"), ("5 numerals", "21 numerals"))
    ]
    words = (
        f"Many uneven classes, in place of few even ones, gain {as_points(relations)} on relations "
        f"and {as_points(arithmetic)} on arithmetic."
    )
    return Finding(
        words,
        decide(
            holds=all(gain.low > SLIGHT for gain in both),
            fails=all(gain.high < SLIGHT for gain in both),
        ),
    )


def _against_rivals(cnn: pl.DataFrame, rivals: pl.DataFrame) -> tuple[str, bool]:
    """The best MSEs in words, and whether the CNN's is within twice that of most rivals."""
    own = cells(rivals, "learner")
    others = listed(f"{_best(own[name])} for `{name}`" for name in RIVALS)
    close = sum(_standing(cnn, own[name])[0] for name in RIVALS)
    return f"Best MSE {_best(cnn)}, against {others}.", 2 * close > len(RIVALS)


@judges(
    "Table IV: with left branching, it rivals the SRN, GRU and TreeRNN with mixed branching.",
    "Best MSE 7.33, against under 40, 15 and 5",
    LEFT,
    MIXED,
)
def table_as_printed(left: pl.DataFrame, mixed: pl.DataFrame) -> Finding:
    """It holds if its best MSE is within twice that of most rivals, as the thesis goes by the best."""
    words, is_close = _against_rivals(left.filter(learner="cnn"), mixed)
    return Finding(words, support(holds=is_close))


@judges(
    "Table IV like for like: it rivals them with mixed branching too.",
    "Left for further work",
    MIXED,
)
def table_with_mixed(runs: pl.DataFrame) -> Finding:
    """The same rule. It fails only if the CNN is surely behind most rivals, by a factor of two."""
    own = cells(runs, "learner")
    words, is_close = _against_rivals(own["cnn"], runs)
    behind = sum(_standing(own["cnn"], own[name])[1] for name in RIVALS)
    return Finding(words, decide(holds=is_close, fails=2 * behind > len(RIVALS)))


@judges(
    "On the same rows, it is competitive with a GRU.",
    "Compares a classifier with a regressor",
    LEFT,
    HEADS,
)
def same_head(usual: pl.DataFrame, swapped: pl.DataFrame) -> Finding:
    """With each head, the same rule for the GRU alone."""
    heads = {
        "classifiers": (usual.filter(learner="cnn"), swapped.filter(learner="gru")),
        "regressors": (swapped.filter(learner="cnn"), usual.filter(learner="gru")),
    }
    words = " ".join(
        f"As {name}, the best MSEs are {_best(cnn)} and {_best(gru)}"
        + ("." if gru["fitted"].any() else ", but no GRU fitted its training rows.")
        for name, (cnn, gru) in heads.items()
    )
    close, behind = zip(*(_standing(*pair) for pair in heads.values()), strict=True)
    verdict = decide(holds=all(close), fails=all(behind))
    if any(close) and verdict not in (HOLDS, FAILS):
        verdict = f"holds for {list(heads)[close.index(True)]}"
    return Finding(words, verdict)


@judges(
    "Paperno's LSTM generalises with left branching and a curriculum, and not with right branching.",
    "Cited from Paperno (2018)",
    PAPERNO,
)
def paperno(runs: pl.DataFrame) -> Finding:
    """It holds if, with a curriculum, most runs solve complexity 9 to the left and none to the right."""
    lstm, column = runs.filter(learner="lstm-classifier"), "exact_match_at_9"
    staged, plain = (cells(lstm.filter(curriculum=each), "branching") for each in (True, False))

    def throughout(own: pl.DataFrame) -> str:
        worst = own.select(pl.min_horizontal(pl.col("^exact_match_at_.*$"))).to_series()
        return f"{(worst >= SOLVED).sum()} of {len(own)}"

    words = (
        f"At complexity 9, {mean_score(staged['left'], column)} to the left and "
        f"{mean_score(staged['right'], column)} to the right. At every complexity, "
        f"{throughout(staged['left'])} runs and {throughout(staged['right'])} are solved, and without "
        f"a curriculum {throughout(plain['left'])} and {throughout(plain['right'])}."
    )
    solved = {side: (own[column] >= SOLVED).mean() for side, own in staged.items()}
    return Finding(words, support(holds=solved["left"] > 0.5 and not solved["right"]))
