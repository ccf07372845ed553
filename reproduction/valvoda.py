"""The claims of Valvoda et al. (2022), each with the rule by which our runs judge it."""

import math

import polars as pl
from claims import Claim, Finding
from runs import (
    STATISTICS,
    accuracy_of,
    as_percent,
    as_points,
    gap_between,
    share_of,
    spell_threshold,
    threshold_of,
)

from compolab.analysis.intervals import SOLVED
from compolab.report.spelling import count, percent, quantity

SAMPLERS = ("dense", "matrix")
# A difference in exact match that is surely smaller counts as none, and one that is surely greater as real.
_SLIGHT = 0.05


def _agrees(low: float, high: float, figure: float) -> tuple[bool, bool]:
    """Whether an interval is surely within a factor of 1.5 of the paper's figure, and surely not."""
    least, most = figure / 1.5, figure * 1.5
    return least <= low and high <= most, high < least or most < low


def cliff(runs: pl.DataFrame) -> Finding:
    """It holds if machines of 20 states are solved, and those of 40 score clearly less."""
    small, large = (runs.filter(**{"task.states": states}) for states in (20, 40))
    before, fall = accuracy_of(small), gap_between(small, large, "task.sampler")
    words = f"Over both samplers it falls from {as_percent(before)} to {as_percent(accuracy_of(large))}."
    return Finding(
        words,
        holds=before.low >= SOLVED and fall.low > _SLIGHT,
        fails=before.high < SOLVED or fall.high < _SLIGHT,
    )


def states_alone(runs: pl.DataFrame) -> Finding:
    """It holds if states matter at equal transitions, and the alphabet does not at equal states."""

    def cell(states: int, symbols: int) -> pl.DataFrame:
        return runs.filter(**{"task.states": states, "task.input_symbols": symbols})

    by_states = gap_between(cell(10, 40), cell(40, 10))
    by_symbols = [gap_between(cell(states, 10), cell(states, 40)) for states in (10, 40)]
    words = (
        f"With as many transitions, 10 states score {as_percent(accuracy_of(cell(10, 40)))} and 40 "
        f"states {as_percent(accuracy_of(cell(40, 10)))}. Four times the symbols cost "
        f"{as_points(by_symbols[0])} at 10 states, and {as_points(by_symbols[1])} at 40."
    )
    return Finding(
        words,
        holds=by_states.low > _SLIGHT and all(gap.high < _SLIGHT for gap in by_symbols),
        fails=by_states.high < _SLIGHT or any(gap.low > _SLIGHT for gap in by_symbols),
    )


def all_or_nothing(runs: pl.DataFrame) -> Finding:
    """It holds if, in the cells whose mean is neither, most runs score at least 90% or at most 10%."""
    cell_mean = pl.col("exact_match").mean().over("task.sampler", "task.states")
    scores = runs.filter(cell_mean.is_between(0.1, SOLVED))["exact_match"]
    extreme = share_of((scores >= SOLVED) | (scores <= 0.1))
    words = f"{as_percent(extreme)} of the {len(scores)} runs on the cliff."
    return Finding(words, holds=extreme.low > 0.5, fails=extreme.high < 0.5)


def threshold(runs: pl.DataFrame) -> Finding:
    """It holds if one statistic is near 400 for both samplers, and fails if none can be."""
    found = {
        statistic: [
            threshold_of(runs.filter(**{"task.sampler": each}), statistic) for each in SAMPLERS
        ]
        for statistic in STATISTICS
    }
    agreements = [
        [_agrees(each.low or 0, each.high or math.inf, 400) for each in both]
        for both in found.values()
    ]
    words = " ".join(
        f"{STATISTICS[statistic].capitalize()}: {spell_threshold(found[statistic][0])} for `dense`, "
        f"{spell_threshold(found[statistic][1])} for `matrix`."
        for statistic in ("min_examples", "mean_examples")
    )
    return Finding(
        words,
        holds=any(all(is_near for is_near, _ in both) for both in agreements),
        fails=all(any(is_far for _, is_far in both) for both in agreements),
    )


def capacity(runs: pl.DataFrame) -> Finding:
    """It holds if the larger network scores higher on the same machines, and has the lower threshold."""
    small, large = runs.filter(learner="lstm-small"), runs.filter(learner="lstm-96")
    gain = gap_between(large, small, "task.states")
    before, after = (threshold_of(own, "mean_examples") for own in (small, large))
    words = (
        f"96 units gain {as_points(gain)} on 64. Their threshold is {spell_threshold(after)} mean "
        f"examples, against {spell_threshold(before)}."
    )
    is_lower = bool(after.value and before.value and after.value < before.value)
    return Finding(words, holds=gain.low > 0 and is_lower, fails=gain.high <= 0)


def empty_output(runs: pl.DataFrame) -> Finding:
    """It holds if the cost is near 12 points."""
    without, having = (runs.filter(**{"task.empty_output": each}) for each in (False, True))
    cost = gap_between(without, having, "task.states")
    means = (percent(own["exact_match"].mean()) for own in (without, having))
    words = f"{' against '.join(means)}: they cost {as_points(cost)}."
    return Finding(words, *_agrees(cost.low, cost.high, 0.12))


def ostia_on_few(runs: pl.DataFrame) -> Finding:
    """It holds if the classic order's mean is under 1%."""
    few = runs.filter(pl.col("task.size") == 1250)
    classic, evidence = (
        accuracy_of(few.filter(learner=name)) for name in ("ostia", "ostia-evidence")
    )
    words = f"`ostia` scores {as_percent(classic)}, and `ostia-evidence` {as_percent(evidence)}."
    sizes = few.filter(learner="ostia").group_by("task.states", maintain_order=True)
    means = (f"{percent(own['exact_match'].mean())} at {states}" for (states,), own in sizes)
    words += f" By states, `ostia` has {', '.join(means)}."
    return Finding(words, holds=classic.high < 0.01, fails=classic.low > 0.01)


def ostia_on_all(runs: pl.DataFrame) -> Finding:
    """It holds if the classic order solves no machine from the full data, or takes an hour."""
    full = runs.filter(pl.col("task.size") == 20_000)
    classic, evidence = (full.filter(learner=name) for name in ("ostia", "ostia-evidence"))
    solved = [share_of(each["exact_match"] >= SOLVED) for each in (classic, evidence)]
    words = (
        f"`ostia` solves {as_percent(solved[0])} and `ostia-evidence` {as_percent(solved[1])}. "
        f"Within the default budget, no fit takes over {quantity(full['fit_seconds'].max())} s."
    )
    is_usable = solved[0].value > 0 and classic["fit_seconds"].max() < 3600
    return Finding(words, holds=not is_usable, fails=is_usable)


def scan_states(runs: pl.DataFrame) -> Finding:
    """It holds if the minimal machine is within a fifth of the estimate."""
    states = runs["states"].unique().item()
    is_near = abs(states / 7728 - 1) < 0.2
    return Finding(
        f"The minimal transducer has exactly {count(states)}.", holds=is_near, fails=not is_near
    )


def _network_on(runs: pl.DataFrame, *labels: str) -> list[pl.DataFrame]:
    return [runs.filter(learner="lstm-small", **{"task.label": label}) for label in labels]


def scan_splits(runs: pl.DataFrame) -> Finding:
    """It holds if the network solves the random split, and gets under half of the length split."""
    simple, length = map(accuracy_of, _network_on(runs, "simple", "length"))
    return Finding(
        f"{as_percent(simple)} and {as_percent(length)}.",
        holds=simple.low >= SOLVED and length.high < 0.5,
        fails=simple.high < SOLVED or length.low >= 0.5,
    )


def length_and_coverage(runs: pl.DataFrame) -> Finding:
    """It holds if matching the random split's coverage closes the gap to the random split."""
    random, length, matched = (
        runs.filter(learner="lstm-small", **{"task.split": split})
        for split in ("random", "length", "length-matched")
    )
    before, after = (gap_between(random, own, "task.states") for own in (length, matched))
    symbolic = accuracy_of(runs.filter(learner="ostia-evidence", **{"task.split": "length"}))
    words = (
        f"The length split costs {as_points(before)}, and {as_points(after)} once its coverage is "
        f"matched. `ostia-evidence` scores {as_percent(symbolic)} on it unmatched."
    )
    return Finding(
        words, holds=before.low > _SLIGHT and after.high < _SLIGHT, fails=after.low > _SLIGHT
    )


def repetition(runs: pl.DataFrame) -> Finding:
    """It holds if, on the same machines, they make at most a slight difference."""
    cost = gap_between(*_network_on(runs, "10 states", "10 states, twice and thrice"))
    words = f"At 10 states they cost {as_points(cost)}."
    return Finding(words, holds=cost.high < _SLIGHT, fails=cost.low > _SLIGHT)


def copies(runs: pl.DataFrame) -> Finding:
    """It holds if copies of one block are easier than an unrelated machine of their size."""
    joined, unrelated = _network_on(runs, "6 copies of 10 states", "61 unrelated states")
    gain = gap_between(joined, unrelated)
    words = (
        f"At 61 states, six copies of one block score {as_percent(accuracy_of(joined))}, "
        f"and an unrelated machine {as_percent(accuracy_of(unrelated))}."
    )
    return Finding(words, holds=gain.low > _SLIGHT, fails=gain.high < _SLIGHT)


STATES = "valvoda-states-reduced"
CLAIMS = [
    Claim(
        "Accuracy falls off between 20 and 40 states.",
        "From nearly 100% to nearly 0%",
        STATES,
        cliff,
    ),
    Claim(
        "It is the states alone, and not the transitions or the alphabet (our own hypothesis).",
        "Does not separate them, and blames coverage",
        "valvoda-alphabet-reduced",
        states_alone,
    ),
    Claim(
        "Networks learn a machine completely or not at all.",
        "In the authors' raw results, 66% of the 800 runs on the cliff score at least 90% or at most 10%",
        STATES,
        all_or_nothing,
    ),
    Claim(
        "The threshold is about 400 examples per transition.",
        "400, as an average minimum",
        STATES,
        threshold,
    ),
    Claim(
        "A larger network moves the threshold.",
        "300 units beat 200",
        "valvoda-capacity-reduced",
        capacity,
    ),
    Claim(
        "Empty outputs cost about 12 points.",
        "47% against 35%",
        "valvoda-empty-output-reduced",
        empty_output,
    ),
    Claim(
        "OSTIA scores under 1% on 1,000 pairs.", "Under 1%", "valvoda-ostia-reduced", ostia_on_few
    ),
    Claim(
        "OSTIA is too slow for the full data.",
        "No end after 3 days",
        "valvoda-ostia-reduced",
        ostia_on_all,
    ),
    Claim("SCAN has about 7,728 states.", "An estimate", "scan-reduced", scan_states),
    Claim(
        "SCAN's random split is learnable, and its length split is not.",
        "100% and 21%, from Lake and Baroni",
        "scan-reduced",
        scan_splits,
    ),
    Claim(
        "Length splits fail because of coverage.",
        "A conjecture",
        "length-vs-coverage",
        length_and_coverage,
    ),
    Claim(
        "`twice` and `thrice` do not make a machine harder.",
        "No difference at 20 states",
        "repetition",
        repetition,
    ),
    Claim(
        "Repeated sub-graphs make a large machine easy.", "Inferred from SCAN", "repetition", copies
    ),
]
