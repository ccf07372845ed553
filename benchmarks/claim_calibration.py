"""The claims of reports, tested as an instrument is: on simulated runs whose truth is known."""

import itertools
import math

import numpy as np
from measuring import show
from scipy import special

from compolab.evaluation.record import Scores
from compolab.report.claims.analysis import Analysis
from compolab.studies.definition import Study
from compolab.studies.records import DataFacts, RunRecord
from compolab.studies.search import TRAIN_ROWS, next_rung
from compolab.studies.store import StudyResults

TRUTH = 40
"""The median machine's threshold."""

CURVES = (3, 0.15), (1000, 0.15), (1000, 0)
"""How steeply a score rises with the data, and how much the machines of a task differ."""

NOISES = {
    "normal": lambda random, machine: 0.3 + 0.2 * machine + random.normal(0, 0.05),
    "all or nothing": lambda random, machine: abs(
        (random.random() < 0.5) - random.uniform(0, 0.02)
    ),
    "by machine": lambda random, machine: float(random.random() < machine),
    "three levels": lambda random, machine: random.choice([0.25, 0.5, 1]),
    "skewed": lambda random, machine: min(1, random.lognormal(-2, 1)),
}
"""A run's score where no setting matters, given how easy its machine is, from 0 to 1."""

DESIGNS = {
    "one trend": {"learners": 1, "sweep": {TRAIN_ROWS: [10, 100]}},
    "two learners": {"learners": 2, "sweep": {}},
    "12 effects": {
        "learners": 1,
        "sweep": {"learner.hidden": list(range(13))},
        "vary": "one-at-a-time",
    },
    "a switch on 3 sizes": {
        "learners": 1,
        "sweep": {"task.empty_output": [False, True], TRAIN_ROWS: [10, 30, 100]},
    },
    "4 learners on 3 × 2": {
        "learners": 4,
        "sweep": {TRAIN_ROWS: [10, 30, 100], "learner.hidden": [1, 2]},
    },
}


def record(label, cell, seed, score, **facts):
    data = DataFacts(
        fingerprint=f"{seed} {facts.get('transitions')}", test_digest=str(seed), **facts
    )
    return RunRecord(
        run_id=f"{label} {cell} {seed}",
        label=label,
        cell=cell,
        task={"kind": "sfst"},
        learner={"kind": "ostia"},
        seed=seed,
        task_seed=seed,
        status="ok",
        error=None,
        versions={},
        data=data,
        scores=Scores(exact_match=min(1, max(0, score)), test_rows=1000),
    )


def analysed(records, **document):
    tables = {"task": {"kind": "sfst"}, "learners": [{"kind": "ostia"}]}
    study = Study.parse({"name": "simulated", **tables, **document}, "simulated")
    return Analysis(StudyResults(study, len(records), records, 0), None)


def simulated(random, design, seeds, score):
    """A study whose runs score `score(label, cell, ease of the machine)`."""
    document = dict(design)
    labels, sweep = "abcdefgh"[: document.pop("learners")], document["sweep"]
    cells = [dict(zip(sweep, values, strict=True)) for values in itertools.product(*sweep.values())]
    records = [
        record(label, cell, seed, score(label, cell, machine))
        for seed, machine in enumerate(random.random(seeds))
        for label in labels
        for cell in cells
    ]
    return analysed(records, **document)


def false_findings(design, noise, seeds, trials):
    """The share of studies without any effect that have a decided claim."""
    random = np.random.default_rng(0)
    studies = (
        simulated(random, design, seeds, lambda _, __, machine: noise(random, machine))
        for _ in range(trials)
    )
    return np.mean([any(claim.decided for claim in study.claims) for study in studies])


def power(design, deviation, trials, gain=0.2, seeds=6):
    """How often a gain of the first learner, or of the last swept value, is found and is covered."""
    random, found, covered = np.random.default_rng(0), [], []
    key, values = next(iter(design["sweep"].items()), (None, [None]))

    def score(label, cell, machine):
        has_gain = cell[key] == values[-1] if key else label == "a"
        return 0.3 + 0.2 * machine + gain * has_gain + random.normal(0, deviation)

    for _ in range(trials):
        study = simulated(random, design, seeds, score)
        on_key = [each for each in (*study.trends[:1], *study.effects) if each.varied == key]
        claim = (on_key or study.leads)[-1]
        sign = -1 if claim.learner == "b" else 1
        found.append(claim.decided and sign * claim.estimate > 0)
        covered.append(claim.low <= sign * gain <= claim.high)
    return np.mean(found), np.mean(covered)


def _accuracy(random, examples, threshold, steepness):
    """It crosses 90% at the threshold. A network's rises gently, and OSTIA's in one step."""
    return special.expit(
        special.logit(0.9) + steepness * math.log(examples / threshold) + random.normal(0, 0.2)
    )


def searched(random, threshold, steepness, most=600, spread=0.2):
    """The rows that a search would try on one machine, with their scores."""
    top, solved = most * random.lognormal(0, spread), {}
    while (rung := next_rung(solved, 20)) is not None:
        score = _accuracy(random, examples := top / 2 ** (rung / 2), threshold, steepness)
        solved[rung] = score >= 0.9
        yield examples, score


def swept(random, threshold, steepness):
    """Four sizes, a factor of four apart."""
    for examples in (3, 12, 48, 192):
        yield examples, _accuracy(random, examples, threshold, steepness)


def _runs_on_machine(points, seed, cell, label="a", **facts):
    for examples, score in points:
        coverage = {"mean_examples": examples, "min_examples": int(examples / 3), **facts}
        yield record(label, cell | {TRAIN_ROWS: round(10 * examples)}, seed, score, **coverage)


def threshold_coverage(sizes, steepness, deviation, machines, trials):
    """The share of intervals that hold the truth, the median estimate, and the median width."""
    random, claims = np.random.default_rng(0), []
    for _ in range(trials):
        needs = TRUTH * random.lognormal(0, deviation, machines)
        records = [
            run
            for seed, need in enumerate(needs)
            for run in _runs_on_machine(sizes(random, need, steepness), seed, {})
        ]
        claims.append(analysed(records, search=True).thresholds[0])
    lows, highs = np.array([(claim.low or 1e-9, claim.high or np.inf) for claim in claims]).T
    estimates = [claim.estimate or np.inf for claim in claims]
    return (
        ((lows <= TRUTH) & (highs >= TRUTH)).mean(),
        np.median(estimates),
        np.median(highs / lows),
    )


def least_data_findings(ratio, deviation, machines, trials):
    """How often a search ranks one of two learners first, where the second needs `ratio` times as much."""
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        records = [
            run
            for seed, machine in enumerate(random.lognormal(0, deviation, machines))
            for label, need in (("a", TRUTH), ("b", ratio * TRUTH))
            for run in _runs_on_machine(
                searched(random, need * machine * random.lognormal(0, deviation), 3),
                seed,
                {},
                label,
            )
        ]
        found += [claim.decided for claim in analysed(records, search=True).least_data]
    return np.mean(found)


def growth_verdicts(slope, trials, steepness=3, deviation=0.15):
    """The shares of studies that find the threshold constant and not, and whose interval has the slope.

    The thresholds of a task's machines vary by `deviation`, but they are tried at much the same amounts.
    """
    random, claims = np.random.default_rng(0), []
    for _ in range(trials):
        tops = {size: 600 * 2 ** random.random() for size in (40, 90, 170, 190, 380)}
        records = [
            run
            for size, top in tops.items()
            for seed in range(5)
            for need in [TRUTH * (size / 100) ** slope * random.lognormal(0, deviation)]
            for run in _runs_on_machine(
                searched(random, need, steepness, top, 0.02),
                seed,
                {"task.label": str(size)},
                transitions=size,
            )
        ]
        claims += analysed(records, search=True).growths
    outcomes = [(each.is_constant, each.decided, each.low <= slope <= each.high) for each in claims]
    return np.mean(outcomes, axis=0)


if __name__ == "__main__":
    for (name, design), seeds in itertools.product(DESIGNS.items(), (3, 6, 12)):
        trials = 2000 if design["sweep"].keys() <= {TRAIN_ROWS} else 200
        rates = [false_findings(design, noise, seeds, trials) for noise in NOISES.values()]
        show(
            f"no effect, {name}, {seeds} seeds: decided, by noise",
            ", ".join(f"{rate:.1%}" for rate in rates),
        )
    for (name, design), deviation in itertools.product(DESIGNS.items(), (0.03, 0.05, 0.08)):
        found, covered = power(design, deviation, 300)
        show(
            f"20 points, {name}, deviation {deviation:.0%}: found, covered",
            f"{found:.1%}, {covered:.1%}",
        )
    for sizes, steepness, deviation, machines in itertools.product(
        (searched, swept), (3, 100), (0.1, 0.7), (5, 12)
    ):
        covered, middle, width = threshold_coverage(sizes, steepness, deviation, machines, 400)
        show(
            f"{sizes.__name__}, steepness {steepness}, deviation {deviation}, {machines} machines: "
            f"covered, median for {TRUTH}, high over low",
            f"{covered:.1%}, {middle:.0f}, {width:.1f}",
        )
    for deviation, machines in itertools.product((0.1, 0.4), (5, 12)):
        rates = (least_data_findings(ratio, deviation, machines, 300) for ratio in (1, 2, 4))
        show(
            f"least data, deviation {deviation}, {machines} machines: ranked at 1, 2 and 4 times",
            ", ".join(f"{rate:.1%}" for rate in rates),
        )
    for slope, (steepness, deviation) in itertools.product((0, 0.15, 0.4), CURVES):
        shares = growth_verdicts(slope, 200, steepness, deviation)
        show(
            f"slope {slope}, steepness {steepness}, deviation {deviation}: "
            "constant, not constant, covered",
            ", ".join(f"{share:.1%}" for share in shares),
        )
