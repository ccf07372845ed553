"""The claims of Valvoda et al. (2022), each with the rule by which our runs judge it."""

from functools import partial

import polars as pl
from claims import HOLDS, NOT_TESTABLE, SLIGHT, Claim, Finding, claim, decide, support
from runs import as_points, cells, gaps, mean_of, mean_score, scores

from compolab.analysis.intervals import SOLVED, share, sign_test
from compolab.core.spelling import count, percent, plural, quantity
from compolab.report.layout import listed

CLAIMS: list[Claim] = []
judges = partial(claim, CLAIMS)

CLIFF, LIMITS, SCAN = "valvoda-cliff-reduced", "limits", "scan-reduced"
OSTIA, LENGTH = "valvoda-ostia-reduced", "length-vs-coverage"


def network(runs: pl.DataFrame) -> pl.DataFrame:
    """The runs of the small LSTM."""
    return runs.filter(learner="lstm-small")


def arms(runs: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The runs of `limits`: those with the first value of each key, and those with one key raised."""
    runs, keys = network(runs), ("train_rows", "steps", "hidden")
    raised = {key: pl.col(key) > pl.col(key).min() for key in keys}
    return {"base": runs.filter(~pl.any_horizontal(*raised.values()))} | {
        key: runs.filter(is_raised) for key, is_raised in raised.items()
    }


def _never_fitted(runs: pl.DataFrame) -> str:
    unsolved = runs.filter(pl.col("exact_match") < SOLVED)
    return (
        f"{(~unsolved['fitted']).sum()} of our {len(unsolved)} unsolved runs never fitted their "
        "training rows"
    )


@judges("Accuracy falls off between 20 and 40 states.", "From nearly 100% to nearly 0%", CLIFF)
def cliff(runs: pl.DataFrame) -> Finding:
    """It holds if machines of 39 states surely score 50 points less than those of 20."""
    sizes = cells(network(runs), "states")
    fall = mean_of(gaps(sizes[20], sizes[39]))
    words = f"From {mean_score(sizes[20])} at 20 states to {mean_score(sizes[39])} at 39."
    return Finding(words, support(holds=fall.low > 0.5))


@judges("The cause is too few examples per transition.", "Coverage falls with accuracy", LIMITS)
def cause(runs: pl.DataFrame) -> Finding:
    """It holds if ten times the data surely gain 5 points, and no less than ten times the steps."""
    own = arms(runs)
    data, steps = (mean_of(gaps(own[key], own["base"])) for key in ("train_rows", "steps"))
    words = (
        f"For `lstm-small` at 35 states, ten times the data gain {as_points(data)}, and ten times "
        f"the steps {as_points(steps)}."
    )
    return Finding(words, support(holds=data.low > SLIGHT and data.value >= steps.value))


@judges(
    "Networks learn a machine completely or not at all.",
    "814 of the authors' 1,100 raw results are at least 90% or at most 10%",
    CLIFF,
)
def all_or_nothing(runs: pl.DataFrame) -> Finding:
    """It holds if, at each size from 29 states, surely most runs score at least 90% or at most 10%."""
    runs = network(runs).filter(pl.col("states") >= 29)
    extreme = {
        states: share(int((~own["exact_match"].is_between(0.1, SOLVED, "none")).sum()), len(own))
        for states, own in cells(runs, "states").items()
    }
    return Finding(
        f"{_never_fitted(runs)}, so they had not finished learning.",
        support(holds=all(each.low > 0.5 for each in extreme.values())),
    )


@judges(
    "Machines are comfortably learned from about 400 examples per transition.",
    "400, as an average minimum",
    CLIFF,
)
def threshold(runs: pl.DataFrame) -> Finding:
    """Only the paper's network, fully trained, can test it. We give the coverage of such machines."""
    sizes = cells(network(runs), "states")
    rarest = {states: count(own["min_examples"].mean()) for states, own in sizes.items()}
    words = (
        f"The rarest transition has {rarest[29]} examples on average at 29 states, where the authors "
        f"solved 97 of 100 machines, and {rarest[39]} at 39, where they solved none."
    )
    return Finding(words, NOT_TESTABLE)


@judges("Partial success comes from early, well-covered transitions.", "An observation", CLIFF)
def partial_success(runs: pl.DataFrame) -> Finding:
    """It holds if, by the sign test, unsolved runs err least out of the start and most where rare.

    The rates are first errors per crossing: of the start's transitions, and of the best and the
    worst covered quarter of the others.
    """
    unsolved = network(runs).filter(pl.col("exact_match") < SOLVED)
    rates = [f"error_rate_{part}" for part in ("at_start", "well_covered", "poorly_covered")]
    start, well, poorly = map(unsolved.__getitem__, rates)
    ordered = int(((start < well) & (well < poorly)).sum())
    largest = cells(unsolved, "states")[39]
    words = (
        f"At 39 states, {mean_score(largest, rates[0])} of the crossings out of the start go wrong, "
        f"{mean_score(largest, rates[1])} of well-covered later ones and "
        f"{mean_score(largest, rates[2])} of rare ones. That order shows in {ordered} of "
        f"{len(unsolved)} unsolved runs."
    )
    others = len(unsolved) - ordered
    return Finding(words, support(holds=ordered > others and sign_test(ordered, others) < 0.05))


@judges("A larger network learns more machines.", "300 units beat 200", LIMITS)
def capacity(runs: pl.DataFrame) -> Finding:
    """It holds if the wider network surely scores higher on the same machines."""
    own = arms(runs)
    gain = mean_of(gaps(own["hidden"], own["base"]))
    return Finding(f"128 units gain {as_points(gain)} on 64.", support(holds=gain.low > 0))


@judges(
    "Empty outputs make a machine harder.",
    "By 12 points: 47% against 35%",
    "empty-output-any-alphabet",
)
def empty_output(runs: pl.DataFrame) -> Finding:
    """It holds if, by the sign test, a graph scores less with empty outputs than without."""
    costs = {
        states: gaps(own.filter(empty_output=False), own.filter(empty_output=True))
        for states, own in cells(runs, "states").items()
    }
    every = pl.concat(costs.values())
    harder, easier = int((every > 0).sum()), int((every < 0).sum())
    by_size = listed(f"{100 * own.mean():.1f} at {states}" for states, own in costs.items())
    words = (
        f"With alphabets of any size, they cost in {harder} of {len(every)} pairs, and "
        f"{100 * every.mean():.1f} points on average: {by_size} states."
    )
    return Finding(words, support(holds=harder > easier and sign_test(harder, easier) < 0.05))


@judges("OSTIA scores under 1% on 1,000 pairs.", "Under 1%", OSTIA)
def ostia_on_few(runs: pl.DataFrame) -> Finding:
    """It holds if, for each sampler, surely most runs score under 1%, and fails if surely most do not."""
    words, shares = [], []
    for sampler, own in cells(runs.filter(learner="ostia", train_rows=1000), "label").items():
        under = int((own["exact_match"] < 0.01).sum())
        shares.append(share(under, len(own)))
        words.append(f"{under} of {len(own)} `{sampler}` machines")
    return Finding(
        f"On a sample of the training rows, `ostia` is under 1% on {listed(words)}.",
        decide(
            holds=all(each.low > 0.5 for each in shares),
            fails=all(each.high < 0.5 for each in shares),
        ),
    )


@judges(
    "OSTIA is too slow for the full data.",
    "No end after 3 days, with another implementation",
    OSTIA,
)
def ostia_on_all(runs: pl.DataFrame) -> Finding:
    """It is a fact about the implementation alone if ours solves some machines within an hour."""
    full = runs.filter(learner="ostia", train_rows=16_000)
    solved = full.filter(pl.col("exact_match") >= SOLVED)
    words = (
        f"Our `ostia` solves {len(solved)} of {len(full)} machines from 16,000 pairs, each within "
        f"{quantity(solved['fit_seconds'].max())} s. On the others it goes astray."
    )
    is_usable = len(solved) and solved["fit_seconds"].max() < 3600
    return Finding(words, "holds of that implementation only" if is_usable else HOLDS)


@judges(
    "SCAN's transducer has far more than 100 states.",
    "An estimate of 7,728, for a construction that it does not call minimal",
    SCAN,
)
def scan_states(runs: pl.DataFrame) -> Finding:
    """It holds if even the minimal transducer has more than 1,000 states."""
    states = runs["states"].unique().item()
    words = f"No construction can have fewer than the minimal one's {count(states)}."
    return Finding(words, decide(holds=states > 1000, fails=states <= 100))


@judges(
    "SCAN's random split is learnable, and its length split is not.",
    "100% and 21%, from Lake and Baroni",
    SCAN,
)
def scan_splits(runs: pl.DataFrame) -> Finding:
    """It holds if every run solves the random split, and gets under half of the length split."""
    splits = cells(network(runs), "label")
    simple, length = splits["simple"], splits["length"]
    return Finding(
        f"{mean_score(simple)} and {mean_score(length)}.",
        support(holds=simple["exact_match"].min() >= SOLVED and length["exact_match"].max() < 0.5),
    )


@judges("Length splits lower the coverage.", "Stated without a figure", LENGTH, SCAN)
def length_lowers_coverage(random_machines: pl.DataFrame, scan: pl.DataFrame) -> Finding:
    """It holds if it is so on every random machine and on SCAN, and fails if it is on none."""
    splits, on_scan = cells(network(random_machines), "split"), cells(network(scan), "label")
    pairs = splits["length"].join(splits["random"], on="fingerprint", validate="1:1")
    lower = pairs["mean_examples"] < pairs["mean_examples_right"]
    before, after = (on_scan[name]["uncovered_transitions"].mean() for name in ("simple", "length"))
    words = (
        f"The mean examples per transition fall on {lower.sum()} of {len(pairs)} random machines. "
        f"SCAN's uncovered transitions rise from {count(before)} to {count(after)}."
    )
    return Finding(
        words,
        decide(holds=lower.all() and after > before, fails=not lower.any() and after <= before),
    )


@judges("Enough coverage would close the gap on SCAN's length split.", "A conjecture", SCAN)
def coverage_closes_the_gap(runs: pl.DataFrame) -> Finding:
    """It holds if, with 400 long commands in training, the gap is surely under 5 points."""
    splits = cells(network(runs), "label")
    few, many = splits["length + 40 long"], splits["length + 400 long"]
    words = (
        f"With 40 long commands in training it scores {mean_score(few)}, and with 400 "
        f"{mean_score(many)}. They add length as well as coverage, so the cause stays open."
    )
    return Finding(words, support(holds=mean_of(gaps(splits["simple"], many)).high < SLIGHT))


@judges(
    "`twice` and `thrice` do not make a machine harder.", "No difference at 20 states", "repetition"
)
def repetition(runs: pl.DataFrame) -> Finding:
    """It holds if, on the same machines, they surely cost under 5 points."""
    tasks = cells(network(runs), "label")
    repeating = tasks["10 states, twice and thrice"]
    cost = mean_of(gaps(tasks["10 states"], repeating))
    solved = int((repeating["exact_match"] >= SOLVED).sum())
    words = (
        f"At 10 states they cost {as_points(cost)}, and {solved} of "
        f"{plural(len(repeating), 'machine')} are still solved."
    )
    return Finding(words, support(holds=cost.high < SLIGHT))


@judges("Repeated sub-graphs make a large machine easy.", "Inferred from SCAN", "repetition")
def copies(runs: pl.DataFrame) -> Finding:
    """It holds if copies of one block surely score 5 points more than an unrelated machine."""
    tasks = cells(network(runs), "label")
    joined, unrelated = tasks["6 copies of 10 states"], tasks["61 unrelated states"]
    words = (
        f"At 61 states, six copies of one block score {scores(joined)}. Unrelated machines score "
        f"at most {percent(unrelated['exact_match'].max())}."
    )
    return Finding(words, support(holds=mean_of(gaps(joined, unrelated)).low > SLIGHT))
