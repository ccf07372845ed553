"""The claims of Bezema (2019), each with the rule by which our runs judge it."""

import math
from functools import partial

import numpy as np
import polars as pl
from runs import as_points, as_range, cells, gain, gaps, mean_of, mean_score
from verdicts import FAILS, SLIGHT, Finding, PaperClaim, claim, decide, decide_reduced

from compolab.analysis.intervals import SOLVED, Estimate, share
from compolab.analysis.paired_differences import paired_estimate
from compolab.core.spelling import listed, percent, quantity

CLAIMS: list[PaperClaim] = []
judges = partial(claim, CLAIMS)

ARITHMETIC, RELATIONS = "bezema-arithmetic", "bezema-relations"
LEFT, MIXED, HEADS = "branching-reduced", "branching-mixed", "bezema-heads"
RIGHT, SEARCH, PLAIN_RNN = "branching-right", "bezema-search", "paperno-srn"
COMPOSITION, PAPERNO, LONGER = "bezema-composition-reduced", "paperno-reduced", "branching-longer"
RIVALS = ("srn", "gru", "tree-rnn")

GOT_A_CONDITION = (
    "The condition was added after `most-frequent` was seen to pass the rule without it."
)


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
    return Estimate(*map(math.exp, gain(*logs, column="mse_at_9")))


def _constant(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.filter(learner="most-frequent")


def _learns_arithmetic(runs: pl.DataFrame) -> bool:
    return _ratio(_cnn(runs), _constant(runs)).high < 0.5


def _learns_its_rows(runs: pl.DataFrame) -> bool:
    return gain(_cnn(runs), _constant(runs), "train_exact_match").low > SLIGHT


def _standing(cnn: pl.DataFrame, rival: pl.DataFrame) -> tuple[bool, bool]:
    """Whether the CNN's best MSE is within twice the rival's, and whether it is surely behind."""
    is_close = cnn["mse_at_9"].min() <= 2 * rival["mse_at_9"].min()
    return is_close, not is_close and _ratio(cnn, rival).low > 2


def _best(runs: pl.DataFrame) -> str:
    return quantity(runs["mse_at_9"].min())


@judges(
    "The CNN generalises on arithmetic.",
    "MSE at complexity 9: mean 93, best 7.33",
    ARITHMETIC,
    revised="It was tightened after its results were in.",
)
def cnn_arithmetic(runs: pl.DataFrame) -> Finding:
    """It holds if the mean is surely no worse than the thesis's, and fails if it surely is worse."""
    cnn = _cnn(runs)
    mean = mean_of(cnn["mse_at_9"])
    words = (
        f"Mean {as_range(mean._replace(low=max(mean.low, 0)))}, median "
        f"{quantity(cnn['mse_at_9'].median())}, best {_best(cnn)}. Only "
        f"{mean_score(cnn, 'exact_match_at_9')} of its answers there are exact."
    )
    return Finding(words, decide(holds=mean.high < 93, fails=mean.low > 93))


@judges(
    "Its error grows about linearly with the complexity.",
    "Not exponentially",
    ARITHMETIC,
    revised=GOT_A_CONDITION,
)
def linear_growth(runs: pl.DataFrame) -> Finding:
    """It holds if, from complexity 2 to 9, the MSE surely grows as a power under 1.5.

    It fails if the power surely is greater. The CNN's MSE must surely be under half of a constant's.
    """
    levels = np.arange(2, 10)
    errors = _cnn(runs).select(f"mse_at_{level}" for level in levels).to_numpy()
    power = mean_of(pl.Series(np.polyfit(np.log(levels), np.log(errors.T), 1)[0]))
    words = f"The MSE grows as the complexity to the power {as_range(power)}."
    return Finding(
        words,
        decide(holds=power.high < 1.5, fails=power.low > 1.5, applies=_learns_arithmetic(runs)),
    )


@judges(
    "It does better between trained complexities than beyond them.",
    "From its MSE by complexity",
    ARITHMETIC,
    revised="After the results were in, it was changed to the plain MSE, which made it hold, and then "
    "changed back, since the plain MSE of a constant rises too.",
)
def between_and_beyond(runs: pl.DataFrame) -> Finding:
    """It holds if the MSE at complexities 8 and 9 is surely higher than at 3 and 6.

    It fails if it surely is lower. Each counts as a share of a constant's.
    """
    both = _cnn(runs).join(_constant(runs), on="seed", validate="1:1")
    between, beyond = (
        sum(both[f"mse_at_{level}"] / both[f"mse_at_{level}_right"] for level in levels) / 2
        for levels in ((3, 6), (8, 9))
    )
    gap = mean_of(beyond - between)
    words = (
        f"The MSE is {percent(between.mean())} of a constant's between, and {percent(beyond.mean())} "
        f"beyond: a rise of {as_points(gap)}."
    )
    return Finding(words, decide(holds=gap.low > 0, fails=gap.high < 0))


@judges(
    "It stays near chance on personal relations.",
    "Near 25%, put down to overfitting",
    RELATIONS,
    revised=GOT_A_CONDITION,
)
def cnn_relations(runs: pl.DataFrame) -> Finding:
    """It holds if, at complexities 8 and 9, it is surely nearer to chance than to a half.

    It fails if it surely is not. On its training rows, it must surely lead a constant by 5 points.
    """
    cnn = _cnn(runs)
    eight, nine = (mean_of(cnn[f"exact_match_at_{level}"]) for level in (8, 9))
    words = (
        f"{mean_score(cnn, 'exact_match_at_8')} at complexity 8 and "
        f"{mean_score(cnn, 'exact_match_at_9')} at 9. Ours gets "
        f"{mean_score(cnn, 'train_exact_match')} of its training rows."
    )
    return Finding(
        words,
        decide(
            holds=max(eight.high, nine.high) < 0.375,
            fails=max(eight.low, nine.low) > 0.375,
            applies=_learns_its_rows(runs),
        ),
    )


@judges(
    "No setting of its search makes it generalise on personal relations.",
    "The best of 36 settings is near chance",
    SEARCH,
)
def search_on_relations(runs: pl.DataFrame) -> Finding:
    """It holds if, at complexities 8 and 9, every setting surely gets under half, as word counts allow.

    It fails if one surely gets more, with a correction for their number. On its training rows, some
    setting must surely lead a constant by 5 points.
    """
    runs = runs.with_columns(deep=pl.mean_horizontal("exact_match_at_8", "exact_match_at_9"))
    constants = cells(_constant(runs), "label")
    settings = dict(runs.filter(pl.col("learner") != "most-frequent").group_by("learner", "epochs"))
    leads = (
        gain(own, constants[own["label"][0]], "train_exact_match") for own in settings.values()
    )
    # One lucky setting would make it fail, but every setting must pass for it to hold.
    lows = (
        paired_estimate(own["deep"].to_list(), 0.05 / len(settings)).low
        for own in settings.values()
    )
    (name, epochs), best = max(sorted(settings.items()), key=lambda item: item[1]["deep"].mean())
    return Finding(
        f"The best of {len(settings)}, `{name}` with {epochs} epochs, gets "
        f"{mean_score(best, 'deep')} at complexities 8 and 9, and "
        f"{mean_score(best, 'train_exact_match')} of its training rows.",
        decide(
            holds=all(mean_of(own["deep"]).high < 0.5 for own in settings.values()),
            fails=any(low > 0.5 for low in lows),
            applies=any(lead.low > SLIGHT for lead in leads),
        ),
    )


@judges(
    "A curriculum does not help it on arithmetic.",
    "11 of 20 good runs without, 5 of 20 with",
    ARITHMETIC,
    revised=GOT_A_CONDITION,
)
def curriculum_on_arithmetic(runs: pl.DataFrame) -> Finding:
    """It holds if the curriculum surely takes less than a tenth off the MSE, and fails if surely more.

    The CNN's MSE must surely be under half of a constant's.
    """
    without, staged = _cnn(runs), _cnn(runs, curriculum=True)
    ratio = _ratio(staged, without)
    good = [f"{(own['mse_at_9'] < 10).sum()} of {len(own)}" for own in (without, staged)]
    words = (
        f"{good[0]} under an MSE of 10 without, {good[1]} with. "
        f"It multiplies the MSE by {as_range(ratio)}."
    )
    return Finding(
        words,
        decide(holds=ratio.low > 0.9, fails=ratio.high < 0.9, applies=_learns_arithmetic(runs)),
    )


@judges(
    "Nor does it on personal relations.",
    "Almost identical means",
    RELATIONS,
    revised=GOT_A_CONDITION,
)
def curriculum_on_relations(runs: pl.DataFrame) -> Finding:
    """It holds if the curriculum surely gains under 5 points at the unseen complexities.

    It fails if surely more. On its training rows, the CNN must surely lead a constant by 5 points.
    """
    runs = with_unseen(runs)
    gap = gain(_cnn(runs, curriculum=True), _cnn(runs), "unseen")
    return Finding(
        f"It gains {as_points(gap)} at the unseen complexities.",
        decide(holds=gap.high < SLIGHT, fails=gap.low > SLIGHT, applies=_learns_its_rows(runs)),
    )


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
    revised="The condition was added after the results were in. Without it, the claim did not hold.",
)
def composition(runs: pl.DataFrame) -> Finding:
    """Within each language, many uneven classes are set against few even ones, with equal data.

    It holds if they surely gain 5 points in both languages, and fails if they surely do in neither.
    The score is the lead over the most frequent answer at the unseen complexities. Most runs on each
    side must have fitted their training rows.
    """
    own = margins(runs)
    sides = [
        (own[many, "uneven"], own[few, "even"])
        for few, many in (("4 people", "20 people"), ("5 numerals", "21 numerals"))
    ]
    relations, arithmetic = both = [gain(*pair, "margin") for pair in sides]
    fitted = [side["fitted"] for pair in sides for side in pair]
    words = (
        f"Many uneven classes, in place of few even ones, gain {as_points(relations)} on relations "
        f"and {as_points(arithmetic)} on arithmetic. {sum((~side).sum() for side in fitted)} of those "
        f"{sum(map(len, fitted))} runs never fitted their training rows."
    )
    return Finding(
        words,
        decide(
            holds=all(gap.low > SLIGHT for gap in both),
            fails=all(gap.high < SLIGHT for gap in both),
            applies=all(side.mean() > 0.5 for side in fitted),
        ),
    )


def _against_rivals(own: pl.DataFrame, rivals: pl.DataFrame, *, must_fit: bool = True) -> Finding:
    """The CNN of one study against the rivals of another, or of the same."""
    cnn, others = own.filter(learner="cnn"), cells(rivals, "learner")
    close, behind = zip(*(_standing(cnn, others[name]) for name in RIVALS), strict=True)
    bests = listed(f"{_best(others[name])} for `{name}`" for name in RIVALS)
    is_no_better = _ratio(cnn, _constant(own)).low >= 1
    has_fitted = bool(cnn["fitted"].any())
    return Finding(
        f"Best MSE {_best(cnn)}, against {bests}. A constant has {_best(_constant(own))}."
        + " The CNN never fitted its training rows." * (not has_fitted),
        decide(
            holds=has_fitted and 2 * sum(close) > len(RIVALS),
            fails=is_no_better or 2 * sum(behind) > len(RIVALS),
            applies=has_fitted or not must_fit,
        ),
    )


@judges(
    "Table IV: with left branching, it rivals the SRN, GRU and TreeRNN with mixed branching.",
    "Best MSE 7.33, against under 40, 15 and 5",
    LEFT,
    MIXED,
    revised="It could not fail until its results were in.",
)
def table_as_printed(left: pl.DataFrame, mixed: pl.DataFrame) -> Finding:
    """It holds if its best MSE is within twice that of most rivals, as the thesis goes by the best.

    It fails if it is surely behind most by that factor, or surely no better than a constant. Some
    run of the CNN must have fitted its training rows.
    """
    return _against_rivals(left, mixed)


@judges(
    "Table IV like for like: it rivals them with mixed branching too.",
    "Left for further work",
    MIXED,
    LONGER,
    revised="The constant and the control were both added after three seeds were seen. The rule was "
    "fixed before the control's runs.",
)
def table_with_mixed(runs: pl.DataFrame, longer: pl.DataFrame) -> Finding:
    """The same rule, but a CNN that never fitted fails too if it also does with three times the epochs."""
    control = _against_rivals(longer, runs, must_fit=False)
    words, verdict = _against_rivals(runs, runs, must_fit=control.verdict != FAILS)
    cnn = longer.filter(learner="cnn")
    return Finding(
        f"{words} With three times the epochs its best is {_best(cnn)}, and "
        f"{cnn['fitted'].sum()} of {len(cnn)} runs fit.",
        verdict,
    )


@judges(
    "On the same rows, it is competitive with a GRU.",
    "Compares a classifier with a regressor",
    LEFT,
    HEADS,
    revised="It first counted the classifiers too, and failed only by a sure factor of two. It then "
    "counted a head that any run had fitted with, and was undecided, as one GRU classifier did.",
)
def same_head(usual: pl.DataFrame, swapped: pl.DataFrame) -> Finding:
    """It holds if its best MSE is within twice the GRU's, with each head that both mostly fitted with.

    It fails if, with each, it is not, and the GRU is surely the better.
    """
    heads = {
        "regressors": (swapped.filter(learner="cnn"), usual.filter(learner="gru")),
        "classifiers": (usual.filter(learner="cnn"), swapped.filter(learner="gru")),
    }
    words, close, behind = [], [], []
    for name, (cnn, gru) in heads.items():
        name_of_worse, worse = min(
            ("CNN", cnn), ("GRU", gru), key=lambda own: own[1]["fitted"].mean()
        )
        if worse["fitted"].mean() <= 0.5:
            words.append(
                f"As {name} they are not compared, since {(~worse['fitted']).sum()} of the "
                f"{name_of_worse}'s {len(worse)} runs never fitted their training rows."
            )
            continue
        ratio, wins = _ratio(cnn, gru), gaps(cnn, gru, "mse_at_9") > 0
        words.append(
            f"As {name}, the GRU wins {wins.sum()} of {len(wins)}, and the CNN's MSE is "
            f"{as_range(ratio)} times as great."
        )
        words += [
            f"But {unfitted} of those runs of the {network} never fitted their training rows."
            for network, own in (("CNN", cnn), ("GRU", gru))
            if (unfitted := (~own["fitted"]).sum())
        ]
        close.append(_standing(cnn, gru)[0])
        behind.append(not close[-1] and ratio.low > 1)
    return Finding(
        " ".join(words), decide(holds=all(close), fails=all(behind), applies=bool(close))
    )


@judges(
    "A GRU does far worse with right branching than with left.",
    "“Very poor” against “great”, cited from Hupkes et al. (2018)",
    LEFT,
    RIGHT,
)
def right_branching(left: pl.DataFrame, right: pl.DataFrame) -> Finding:
    """It holds if its MSE at complexity 9 is surely over twice as great, and fails if it surely is not.

    With left branching, its MSE must surely be under half of a constant's.
    """
    to_left, to_right = (runs.filter(learner="gru") for runs in (left, right))
    ratio = _ratio(to_right, to_left)
    return Finding(
        f"Its MSE is {as_range(ratio)} times as great. To the right, {(~to_right['fitted']).sum()} of "
        f"{len(to_right)} runs never fitted their training rows.",
        decide(
            holds=ratio.low > 2,
            fails=ratio.high < 2,
            applies=_ratio(to_left, _constant(left)).high < 0.5,
        ),
    )


def _with_solved(runs: pl.DataFrame, learner: str) -> pl.DataFrame:
    """A learner's runs, each with whether it is solved at every complexity."""
    worst = pl.min_horizontal(pl.col("^exact_match_at_.*$"))
    return runs.filter(learner=learner).with_columns(solved=worst >= SOLVED)


@judges(
    "Paperno's LSTM generalises with left branching and a curriculum, and not with right branching.",
    "Cited from Paperno (2018)",
    PAPERNO,
    revised="After three seeds were seen, three more were added. After all six, it was made to count every "
    "complexity, and not only the greatest.",
)
def paperno(runs: pl.DataFrame) -> Finding:
    """It holds if, with a curriculum, surely most runs are solved to the left and surely few to the right.

    It fails if either is surely not so. A run must be solved at every complexity.
    """
    lstm = _with_solved(runs, "lstm-classifier")
    staged, plain = (cells(lstm.filter(curriculum=each), "branching") for each in (True, False))

    def tally(own: pl.DataFrame) -> str:
        return f"{own['solved'].sum()} of {len(own)}"

    words = (
        f"With a curriculum, {tally(staged['left'])} runs are solved to the left and "
        f"{tally(staged['right'])} to the right. Without one, {tally(plain['left'])} and "
        f"{tally(plain['right'])} are."
    )
    left, right = (
        share(staged[side]["solved"].sum(), len(staged[side])) for side in ("left", "right")
    )
    return Finding(
        words,
        decide_reduced(holds=left.low > 0.5 > right.high, fails=left.high < 0.5 or right.low > 0.5),
    )


@judges(
    "Paperno's plain RNN does not generalise, even with left branching and a curriculum.",
    "Cited from Paperno (2018)",
    PLAIN_RNN,
)
def plain_rnn(runs: pl.DataFrame) -> Finding:
    """It holds if surely few runs are solved at every complexity, and fails if surely most are.

    Most runs must have fitted their training rows, or else they may only have lacked steps.
    """
    rnn = with_unseen(_with_solved(runs, "srn"))
    solved = share(rnn["solved"].sum(), len(rnn))
    return Finding(
        f"{rnn['solved'].sum()} of {len(rnn)} runs are solved, and {rnn['fitted'].sum()} fitted their "
        f"training rows. They get {mean_score(rnn, 'unseen')} at the unseen complexities.",
        decide_reduced(
            holds=solved.high < 0.5, fails=solved.low > 0.5, applies=rnn["fitted"].mean() > 0.5
        ),
    )
