"""Each claim of the two papers, with the rule by which our runs judge it."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl
from runs import (
    STATISTICS,
    as_percent,
    as_range,
    is_run,
    load,
    mean_of,
    share_of,
    spell_threshold,
    threshold_of,
)

from compolab.analysis.intervals import SOLVED, mean_accuracy, mean_estimate
from compolab.report.summary import percent, quantity

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided at this scale"
SAMPLERS = ("dense", "matrix")


def verdict(holds: bool, fails: bool) -> str:
    """An interval that settles neither leaves it undecided."""
    return HOLDS if holds else FAILS if fails else UNDECIDED


def cliff(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if, for both samplers, the exact intervals of the shares solved do not overlap."""
    words, apart = [], []
    for sampler in SAMPLERS:
        own = runs.filter(pl.col("task.sampler") == sampler)
        small, large = (
            share_of(own.filter(sizes)["exact_match"] >= SOLVED)
            for sizes in (pl.col("task.states") <= 20, pl.col("task.states") >= 40)
        )
        words.append(
            f"`{sampler}`: {as_percent(small)} solved up to 20 states, and {as_percent(large)} from 40."
        )
        apart.append(small.low > large.high)
    return " ".join(words), verdict(all(apart), fails=False)


def all_or_nothing(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if most runs score at least 90% or at most 10%."""
    extreme = share_of((runs["exact_match"] >= SOLVED) | (runs["exact_match"] <= 0.1))
    nothing = share_of(runs.filter(pl.col("exact_match") < SOLVED)["exact_match"] <= 0.1)
    words = (
        f"{as_percent(extreme)} of the runs. Of the unsolved, {as_percent(nothing)} are under 10%."
    )
    return words, verdict(extreme.low > 0.5, extreme.high < 0.5)


def threshold(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if the interval for some statistic contains 400, on the machines of the authors' code."""
    found = {
        (sampler, statistic): threshold_of(
            runs.filter(pl.col("task.sampler") == sampler), statistic
        )
        for sampler in SAMPLERS
        for statistic in STATISTICS
    }
    fitting = {
        sampler: [
            name
            for statistic, name in STATISTICS.items()
            if (each := found[sampler, statistic]).low
            and each.high
            and each.low <= 400 <= each.high
        ]
        for sampler in SAMPLERS
    }
    words = " ".join(
        f"`{sampler}`: {spell_threshold(found[sampler, 'mean_examples'])} mean examples, and 400 fits "
        f"{' and '.join(fitting[sampler]) or 'no statistic'}."
        for sampler in SAMPLERS
    )
    words = f"For `lstm-small`, and not the paper's network. {words}"
    return words, verdict(bool(fitting["dense"]), all(each.high for each in found.values()))


def ostia_on_few(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if the classic order's mean is under 1%."""
    few = runs.filter(pl.col("task.size") == 1250)
    classic, evidence = (
        mean_accuracy(few.filter(learner=name)["exact_match"].to_list())
        for name in ("ostia", "ostia-evidence")
    )
    words = f"`ostia` scores {as_percent(classic)}, and `ostia-evidence` {as_percent(evidence)}."
    sizes = few.filter(learner="ostia").group_by("task.states", maintain_order=True)
    means = (f"{percent(own['exact_match'].mean())} at {states}" for (states,), own in sizes)
    words += f" By states, `ostia` has {', '.join(means)}."
    return words, verdict(classic.high < 0.01, classic.low > 0.01)


def ostia_on_all(runs: pl.DataFrame) -> tuple[str, str]:
    """It fails if OSTIA solves machines from the full data, and never takes an hour."""
    full = runs.filter(pl.col("task.size") == 20_000)
    classic, evidence = (full.filter(learner=name) for name in ("ostia", "ostia-evidence"))
    solved = [share_of(each["exact_match"] >= SOLVED) for each in (classic, evidence)]
    words = (
        f"`ostia` solves {as_percent(solved[0])} and `ostia-evidence` {as_percent(solved[1])}. "
        f"Within the default budget, no fit takes over {quantity(full['fit_seconds'].max())} s."
    )
    return words, verdict(holds=False, fails=solved[0].low > 0 and full["fit_seconds"].max() < 3600)


def cnn_arithmetic(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if the mean is no worse than the thesis's, and 3 and 6 are easier than 8 and 9."""
    cnn = runs.filter(learner="cnn", **{"learner.curriculum": False})
    hardest = mean_of(cnn["mse_at_9"])
    gap = mean_of((cnn["mse_at_8"] + cnn["mse_at_9"] - cnn["mse_at_3"] - cnn["mse_at_6"]) / 2)
    words = (
        f"Mean {as_range(hardest)}, best {quantity(cnn['mse_at_9'].min())}. The MSE beyond the trained "
        f"complexities is {as_range(gap)} above that between them."
    )
    return words, verdict(hardest.high < 93 and gap.low > 0, hardest.low > 93 or gap.high < 0)


def cnn_relations(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if the mean is nearer to chance than to a half, which word counts alone allow."""
    cnn = runs.filter(learner="cnn", **{"learner.curriculum": False})
    untrained = mean_accuracy(((cnn["exact_match_at_8"] + cnn["exact_match_at_9"]) / 2).to_list())
    fitted = mean_accuracy(cnn["train_exact_match"].to_list())
    cause = "underfitting" if fitted.high < SOLVED else "overfitting"
    words = f"{as_percent(untrained)} at complexities 8 and 9, "
    words += f"and {as_percent(fitted)} on its training rows, so it is {cause}."
    return words, verdict(untrained.high < 0.375, untrained.low > 0.375)


def curriculum(runs: pl.DataFrame) -> tuple[str, str]:
    """It holds if, seed by seed, the curriculum does not lower the MSE."""
    cnn = runs.filter(learner="cnn").sort("seed")
    without, staged = (
        cnn.filter(pl.col("learner.curriculum") == each)["mse_at_9"] for each in (False, True)
    )
    change = mean_estimate((staged - without).to_list())
    words = (
        f"{(without < 10).sum()} of {len(without)} under an MSE of 10 without, {(staged < 10).sum()} of "
        f"{len(staged)} with. It changes the MSE by {as_range(change)}."
    )
    return words, verdict(change.low > 0, change.high < 0)


class Claim(NamedTuple):
    """A claim, the paper's figure for it, and the study whose runs `judge` reads."""

    text: str
    paper: str
    study: str
    judge: Callable[[pl.DataFrame], tuple[str, str]] | None = None

    def finding(self) -> tuple[str, str]:
        """Our figure, and the verdict."""
        return (
            self.judge(load(self.study)) if self.judge and is_run(self.study) else ("–", "not run")
        )


STATES = "valvoda-states-reduced"
VALVODA = [
    Claim(
        "Accuracy falls off between 20 and 40 states.",
        "From nearly 100% to nearly 0%",
        STATES,
        cliff,
    ),
    Claim(
        "It is the states that matter, and not the transitions or the alphabet.",
        "Not separated",
        "valvoda-alphabet-reduced",
    ),
    Claim(
        "Networks learn a machine completely or not at all.",
        "74% of 1,100 runs score at least 90% or at most 10%",
        STATES,
        all_or_nothing,
    ),
    Claim(
        "The threshold is about 400 examples per transition.",
        "400, of an unnamed statistic",
        STATES,
        threshold,
    ),
    Claim(
        "A larger network moves the threshold.", "300 units beat 200", "valvoda-capacity-reduced"
    ),
    Claim("Empty outputs cost about 12 points.", "47% against 35%", "valvoda-empty-output-reduced"),
    Claim(
        "OSTIA scores under 1% on 1,000 pairs.", "Under 1%", "valvoda-ostia-reduced", ostia_on_few
    ),
    Claim(
        "OSTIA is too slow for the full data.",
        "No end after 3 days",
        "valvoda-ostia-reduced",
        ostia_on_all,
    ),
    Claim("SCAN's random split is learnable, and its length split is not.", "100% and 21%", "scan"),
    Claim("Length splits fail because of coverage.", "A conjecture", "length-vs-coverage"),
    Claim(
        "`twice` and `thrice` do not make a machine harder, and repeated blocks make a large one easy.",
        "No difference",
        "repetition",
    ),
]
BEZEMA = [
    Claim(
        "The CNN generalises on arithmetic, and better between trained complexities than beyond them.",
        "MSE at complexity 9: mean 93, best 7.33",
        "bezema-arithmetic",
        cnn_arithmetic,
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
        "Compared across branchings",
        "branching-reduced",
    ),
]
