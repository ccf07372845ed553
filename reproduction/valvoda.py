"""The claims of Valvoda et al. (2022), each with the rule by which our runs judge it."""

from functools import partial
from typing import Any

import polars as pl
from runs import as_points, as_slope, cells, gain, gaps, is_solved, load, mean_score, scores
from verdicts import SLIGHT, Finding, PaperClaim, claim, decide, decide_reduced

from compolab.analysis.intervals import SOLVED, share
from compolab.analysis.paired_differences import paired_estimate
from compolab.core.spelling import count, listed, percent, plural, quantity

CLAIMS: list[PaperClaim] = []
judges = partial(claim, CLAIMS)

CLIFF, LIMITS, BOTH, SCAN = "valvoda-cliff-reduced", "limits", "limits-both", "scan-reduced"
OSTIA, LENGTH, EMPTY = "valvoda-ostia-reduced", "length-vs-coverage", "valvoda-empty-output-reduced"
THRESHOLDS, STARVED, WIDER = "threshold.json", "threshold-starved", "threshold-wider"
LARGE = {"lstm-large": "valvoda-lstm-reduced", "lstm": "valvoda-lstm-200"}

GOT_A_FAILING_SIDE = "It could not fail until its results were in."


def network(runs: pl.DataFrame) -> pl.DataFrame:
    """The runs of the small LSTM."""
    return runs.filter(learner="lstm-small")


def large_networks() -> dict[str, pl.DataFrame]:
    """The runs of each of the paper's own networks."""
    return {name: load(study).filter(learner=name) for name, study in LARGE.items()}


def arms(runs: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The runs of `limits`: those with the first value of each key, and those with one key raised."""
    runs, keys = network(runs), ("train_rows", "steps", "hidden")
    raised = {key: pl.col(key) > pl.col(key).min() for key in keys}
    return {"base": runs.filter(~pl.any_horizontal(*raised.values()))} | {
        key: runs.filter(is_raised) for key, is_raised in raised.items()
    }


def every_threshold(claims: list[dict[str, Any]], statistic: str) -> list[dict[str, Any]]:
    """One for each learner and each kind of machine."""
    wanted = "threshold", statistic
    return [claim for claim in claims if (claim["kind"], claim.get("statistic")) == wanted]


def thresholds(claims: list[dict[str, Any]], statistic: str) -> list[dict[str, Any]]:
    """Those of the small LSTM."""
    return [each for each in every_threshold(claims, statistic) if each["learner"] == "lstm-small"]


def growths(claims: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """How each learner's threshold goes with the transitions."""
    return {claim["learner"]: claim for claim in claims if claim["varied"] == "rules"}


@judges(
    "Networks need a constant number of examples per transition.",
    "One threshold for all sizes of machine",
    THRESHOLDS,
    revised="The last condition was added after three kinds and a few runs of the fourth were in. After "
    "all runs, the interval was widened for scores that jump between two amounts. Neither changes the "
    "verdict.",
)
def constant_threshold(claims: list[dict[str, Any]]) -> Finding:
    """It holds if log threshold surely has a slope within ±0.15 on log transitions.

    It fails if it surely has not. Kinds of machine whose threshold a control shows to be only a bound are
    left out, and three must remain. A machine that was never solved, or always, counts at the last amount
    tried, and only if its true threshold could not flatten the slope.
    """
    growth = growths(claims)["lstm-small"]
    if growth["estimate"] is None:
        words = "Too many of the thresholds are only bounds."
    else:
        power = as_slope(growth["estimate"], growth["low"], growth["high"])
        words = f"On {listed(growth['tasks'])} it goes as the transitions to the power {power}."
    return Finding(words, decide_reduced(holds=growth["is_constant"], fails=growth["decided"]))


@judges(
    "Machines are comfortably learned from about 400 examples per transition.",
    "400, as an average minimum",
    THRESHOLDS,
    revised="It had no rule until earlier studies had solved machines from far fewer.",
)
def four_hundred(claims: list[dict[str, Any]]) -> Finding:
    """It holds if most kinds of machine surely need 200 to 800 examples of the rarest transition.

    It fails if most surely need fewer, or more. A bound can show only fewer.
    """
    found = thresholds(claims, "min_examples")
    ends = [(each["low"] or 0, each["high"] or float("inf"), each["is_bound"]) for each in found]
    within = sum(low >= 200 and high <= 800 and not is_bound for low, high, is_bound in ends)
    outside = sum(high < 200 or (low > 800 and not is_bound) for low, high, is_bound in ends)
    needs = listed(
        f"{'at most ' * each['is_bound']}{count(each['estimate'])} on {each['task']}"
        for each in found
    )
    return Finding(
        f"At the threshold, the examples of the rarest transition are {needs}.",
        decide_reduced(holds=2 * within > len(found), fails=2 * outside > len(found)),
    )


@judges("A transition is learned from its own examples.", "“The linchpin”", STARVED)
def own_examples(runs: pl.DataFrame) -> Finding:
    """It holds if, with the rows fixed, 128 examples surely gain 5 points on 2 on both kinds of machine.

    It fails if they surely gain less on both.
    """
    gains = {
        kind: gain(own.filter(starve_examples=128), own.filter(starve_examples=2))
        for kind, own in cells(network(runs), "label").items()
    }
    words = listed(f"{as_points(gap)} on {kind}" for kind, gap in gains.items())
    return Finding(
        f"128 examples in place of 2 gain {words}.",
        decide_reduced(
            holds=all(gap.low > SLIGHT for gap in gains.values()),
            fails=all(gap.high < SLIGHT for gap in gains.values()),
        ),
    )


@judges(
    "Accuracy falls off between 20 and 40 states.",
    "From nearly 100% to nearly 0%",
    CLIFF,
    revised=f"{GOT_A_FAILING_SIDE} Its margin was set after an earlier study of other machines.",
)
def cliff(runs: pl.DataFrame) -> Finding:
    """It holds if 39 states surely score 50 points less than 20, and fails if they surely do not."""
    sizes = cells(network(runs), "states")
    fall = gain(sizes[20], sizes[39])
    words = f"From {mean_score(sizes[20])} at 20 states to {mean_score(sizes[39])} at 39."
    return Finding(words, decide_reduced(holds=fall.low > 0.5, fails=fall.high < 0.5))


@judges(
    "The cause is too few examples per transition.",
    "Coverage falls with accuracy",
    LIMITS,
    BOTH,
    revised="It first compared the data at the fewer steps, where both scores are at the floor.",
)
def cause(runs: pl.DataFrame, both: pl.DataFrame) -> Finding:
    """It holds if, at ten times the steps, ten times the data surely gain 5 points.

    It fails if they surely gain less. Those steps must have gained something themselves.
    """
    own = arms(runs)
    steps, data = gain(own["steps"], own["base"]), gain(network(both), own["steps"])
    words = (
        f"At 35 states, ten times the steps gain {as_points(steps)}, and ten times the data then "
        f"{as_points(data)}."
    )
    return Finding(
        words,
        decide_reduced(holds=data.low > SLIGHT, fails=data.high < SLIGHT, applies=steps.low > 0),
    )


@judges(
    "Networks learn a machine completely or not at all.",
    "814 of the authors' 1,100 raw results are at least 90% or at most 10%",
    CLIFF,
    revised="It was rewritten twice after its results were in, last so that a baseline cannot pass it.",
)
def all_or_nothing(runs: pl.DataFrame) -> Finding:
    """It holds if, from 29 states, surely most runs score at least 90% or at most 10%, and both occur.

    It fails if surely most lie between.
    """
    runs = network(runs).filter(pl.col("states") >= 29)
    solved, floored = int(is_solved(runs).sum()), int((runs["exact_match"] <= 0.1).sum())
    extreme = share(solved + floored, len(runs))
    words = (
        f"Of {len(runs)} runs, {solved} are solved and {floored} score at most 10%. "
        f"{(~runs['fitted']).sum()} never fitted their training rows."
    )
    holds = extreme.low > 0.5 and bool(solved and floored)
    return Finding(words, decide_reduced(holds=holds, fails=extreme.high < 0.5))


@judges(
    "Partial success comes from early, well-covered transitions.",
    "An observation",
    CLIFF,
    revised="The control was added after `window` was seen to pass the rule without it.",
)
def partial_success(runs: pl.DataFrame) -> Finding:
    """It holds if unsolved runs' errors surely rise more with rarity than those of `window` do.

    It fails if they surely rise no more, within a point. The rise is from the best covered quarter of the
    transitions to the worst, in first errors per crossing.
    """
    rates = [f"error_rate_{part}" for part in ("at_start", "well_covered", "poorly_covered")]
    runs = runs.with_columns(rise=pl.col(rates[2]) - pl.col(rates[1]))
    unsolved = network(runs).filter(pl.col("exact_match") < SOLVED)
    excess = gain(unsolved, runs.filter(learner="window"), "rise")
    largest = cells(unsolved, "states")[39]
    words = (
        f"At 39 states, {mean_score(largest, rates[0])} of the crossings out of the start go wrong, "
        f"{mean_score(largest, rates[1])} of well-covered later ones and "
        f"{mean_score(largest, rates[2])} of rare ones. Over all unsolved runs, that rise exceeds "
        f"`window`'s by {as_points(excess)}."
    )
    return Finding(words, decide_reduced(holds=excess.low > 0.01, fails=excess.high < 0.01))


@judges(
    "A larger network learns more machines.",
    "300 units beat 200",
    LIMITS,
    revised="It first asked only for a higher score.",
)
def capacity(runs: pl.DataFrame) -> Finding:
    """It holds if the wider network surely solves more of the same machines, and fails if fewer."""
    own = {
        name: arm.with_columns(solved=is_solved(arm).cast(int)) for name, arm in arms(runs).items()
    }
    more = gain(own["hidden"], own["base"], "solved")
    words = (
        f"128 units solve {own['hidden']['solved'].sum()} of {len(own['hidden'])} machines, and 64 solve "
        f"{own['base']['solved'].sum()}. They gain {as_points(gain(own['hidden'], own['base']))}."
    )
    return Finding(words, decide_reduced(holds=more.low > 0, fails=more.high < 0))


@judges(
    "Empty outputs make a machine harder.",
    "By 12 points: 47% against 35%",
    EMPTY,
    revised="An earlier study, of easier machines, had found a cost of 11 points.",
)
def empty_output(runs: pl.DataFrame) -> Finding:
    """It holds if a graph surely scores over a point less with empty outputs.

    It fails if it surely does not. Without them, the network must surely lead `window` by 5 points.
    """
    plain, empty = (runs.filter(empty_output=switch) for switch in (False, True))
    cost, lead = (
        gain(network(plain), network(empty)),
        gain(network(plain), plain.filter(learner="window")),
    )
    by_size = listed(
        f"{100 * gaps(own, network(empty).filter(states=states)).mean():.1f} at {states}".replace(
            "-", "−"
        )
        for states, own in cells(network(plain), "states").items()
    )
    return Finding(
        f"They cost {as_points(cost)}: {by_size} states.",
        decide_reduced(holds=cost.low > 0.01, fails=cost.high < 0.01, applies=lead.low > SLIGHT),
    )


@judges(
    "OSTIA scores under 1% on 1,000 pairs.",
    "Under 1%",
    OSTIA,
    revised="It was written after its runs.",
)
def ostia_on_few(runs: pl.DataFrame) -> Finding:
    """It holds if, for each sampler, surely most runs score under 1%, and fails if surely most do not.

    Our OSTIA must solve some machines from more pairs.
    """
    runs, words, shares = runs.filter(learner="ostia"), [], []
    for sampler, own in cells(runs.filter(train_rows=1000), "label").items():
        under = int((own["exact_match"] < 0.01).sum())
        shares.append(share(under, len(own)))
        words.append(f"{under} of {len(own)} `{sampler}` machines")
    return Finding(
        f"On a sample of the training rows, `ostia` is under 1% on {listed(words)}.",
        decide(
            holds=all(each.low > 0.5 for each in shares),
            fails=all(each.high < 0.5 for each in shares),
            applies=is_solved(runs).any(),
        ),
    )


@judges(
    "OSTIA is too slow for the full data.",
    "No end after 3 days, with another implementation",
    OSTIA,
    revised="It was written after its runs.",
)
def ostia_on_all(runs: pl.DataFrame) -> Finding:
    """It holds if most fits to 16,000 pairs take over an hour, and fails if some succeed in less."""
    full = runs.filter(learner="ostia", train_rows=16_000)
    solved = full.filter(is_solved(full))
    words = (
        f"Our `ostia` solves {len(solved)} of {len(full)} machines from 16,000 pairs, each within "
        f"{quantity(solved['fit_seconds'].max())} s. On the others it goes astray."
    )
    verdict = decide(
        holds=full["fit_seconds"].median() > 3600,
        fails=(solved["fit_seconds"] < 3600).any(),
        failure="not so for our implementation",
    )
    return Finding(words, verdict)


@judges(
    "SCAN's transducer has far more than 100 states.",
    "An estimate of 7,728, for a construction that it does not call minimal",
    SCAN,
    revised="It first compared the count with the paper's estimate.",
)
def scan_states(runs: pl.DataFrame) -> Finding:
    """It holds if even the minimal transducer has over 1,000 states, and fails if it has at most 100."""
    states = runs["states"].unique().item()
    words = f"No construction can have fewer than the minimal one's {count(states)}."
    return Finding(words, decide(holds=states > 1000, fails=states <= 100))


@judges(
    "SCAN's random split is learnable, and its length split is not.",
    "100% and 21%, from Lake and Baroni",
    SCAN,
    revised=GOT_A_FAILING_SIDE,
)
def scan_splits(runs: pl.DataFrame) -> Finding:
    """It holds if every run solves the random split and gets under half of the length split.

    It fails if none solves the first, or all get over half of the second.
    """
    splits = cells(network(runs), "label")
    solved, is_hard = is_solved(splits["simple"]), splits["length"]["exact_match"] < 0.5
    return Finding(
        f"{mean_score(splits['simple'])} and {mean_score(splits['length'])}.",
        decide_reduced(
            holds=solved.all() and is_hard.all(), fails=not (solved.any() and is_hard.any())
        ),
    )


@judges("Length splits lower the coverage.", "Stated without a figure", LENGTH, SCAN)
def length_lowers_coverage(random_machines: pl.DataFrame, scan: pl.DataFrame) -> Finding:
    """It holds if it is so on every random machine and on SCAN, and fails if it is on none."""
    splits, on_scan = cells(network(random_machines), "split"), cells(network(scan), "label")
    lower = gaps(splits["length"], splits["random"], "mean_examples") < 0
    before, after = (on_scan[name]["uncovered_transitions"].mean() for name in ("simple", "length"))
    words = (
        f"The mean examples per transition fall on {lower.sum()} of {len(lower)} random machines. "
        f"SCAN's uncovered transitions rise from {count(before)} to {count(after)}."
    )
    return Finding(
        words,
        decide(holds=lower.all() and after > before, fails=not lower.any() and after <= before),
    )


@judges(
    "Length splits are hard because of coverage.",
    "“Little to do with systematicity, but a lot to do with coverage”",
    LENGTH,
    revised="It was dropped for a time, and written again after five seeds had given a gain of −4.0 "
    "points. Those were then run again, with a sixth. It then asked only for a gain of 5 points, which "
    "would leave most of the cost unexplained, and was undecided.",
)
def length_is_coverage(runs: pl.DataFrame) -> Finding:
    """It holds if matching the random split's coverage surely wins back over half of the cost.

    It fails if that surely wins back less. The length split must surely cost 5 points in the first place.
    """
    splits = cells(network(runs), "split")
    cost, back = (
        gain(splits["random"], splits["length"]),
        gain(splits["length-matched"], splits["length"]),
    )
    gained, left = (
        gaps(splits[first], splits[second])
        for first, second in (("length-matched", "length"), ("random", "length-matched"))
    )
    excess = paired_estimate((gained - left).to_list(), 0.05)
    return Finding(
        f"On random machines the length split costs {as_points(cost)}, and matching the coverage gains "
        f"{as_points(back)}.",
        decide_reduced(holds=excess.low > 0, fails=excess.high < 0, applies=cost.low > SLIGHT),
    )


@judges(
    "Enough coverage would close the gap on SCAN's length split.",
    "A conjecture",
    SCAN,
    revised="The condition on coverage was added after the gap was seen to close without it.",
)
def coverage_closes_the_gap(runs: pl.DataFrame) -> Finding:
    """It holds if 400 long commands surely leave a gap under 5 points, and fails if they surely leave more.

    They must bring the test rows on uncovered transitions down to the random split's share, and the
    random split must be solved.
    """
    runs = network(runs).with_columns(
        uncovered=pl.col("test_rows_on_uncovered") / pl.col("test_rows")
    )
    splits = cells(runs, "label")
    simple, length, many = splits["simple"], splits["length"], splits["length + 400 long"]
    gap = gain(simple, many)
    before, after = (split["mean_examples"].mean() for split in (length, many))
    words = (
        f"With 400 long commands in training it scores {mean_score(many)}. But the mean examples per "
        f"transition go only from {before:.1f} to {after:.1f}, "
        f"and {mean_score(many, 'uncovered')} of the test rows still cross an uncovered one, against "
        f"{mean_score(simple, 'uncovered')} in the random split."
    )
    applies = many["uncovered"].mean() <= simple["uncovered"].mean() and is_solved(simple).all()
    return Finding(
        words, decide_reduced(holds=gap.high < SLIGHT, fails=gap.low > SLIGHT, applies=applies)
    )


@judges(
    "`twice` and `thrice` do not make a machine harder.",
    "No difference at 20 states",
    "valvoda-repetition-reduced",
    revised="An earlier study, of `matrix` machines with 10 states, had found a cost of 4.8 points.",
)
def repetition(runs: pl.DataFrame) -> Finding:
    """It holds if, on the same machines, they surely cost under 5 points.

    It fails if they surely cost more. Most machines must be solved without them. As in the paper, this
    compares two languages, each on its own test rows.
    """
    plain, repeating = (network(runs).filter(repetition=switch) for switch in (False, True))
    cost = gain(plain, repeating)
    words = (
        f"At 20 states they cost {as_points(cost)}, and {is_solved(repeating).sum()} of "
        f"{plural(len(repeating), 'machine')} are still solved."
    )
    applies = is_solved(plain).mean() > 0.5
    return Finding(
        words, decide_reduced(holds=cost.high < SLIGHT, fails=cost.low > SLIGHT, applies=applies)
    )


@judges(
    "Repeated sub-graphs make a large machine easy.",
    "Inferred from SCAN",
    "repetition",
    revised=GOT_A_FAILING_SIDE,
)
def copies(runs: pl.DataFrame) -> Finding:
    """It holds if most machines of copies are solved, and surely score 5 points more than unrelated ones.

    It fails if they surely gain less.
    """
    tasks = cells(network(runs), "label")
    joined, unrelated = tasks["6 copies of 10 states"], tasks["61 unrelated states"]
    words = (
        f"At 61 states, six copies of one block score {scores(joined)}. Unrelated machines score "
        f"at most {percent(unrelated['exact_match'].max())}."
    )
    gap = gain(joined, unrelated)
    holds = gap.low > SLIGHT and is_solved(joined).mean() > 0.5
    return Finding(words, decide_reduced(holds=holds, fails=gap.high < SLIGHT))
