"""Every rule of the reproduction can hold and can fail, and no baseline passes for a network."""

import itertools

import bezema
import numpy as np
import polars as pl
import pytest
import runs as results
import valvoda
from verdicts import FAILS, HOLDS, NOT_FOR_OURS, NOT_RUN, UNDECIDED

CLAIMS = {claim.judge.__name__: claim for claim in (*valvoda.CLAIMS, *bezema.CLAIMS)}
LSTM, LEVELS = ["lstm-small"], range(1, 10)


def runs(figures, **grid):
    """Eight seeds of each cell, with `figures(row)` and a little noise. A number is the exact match."""
    random, rows = np.random.default_rng(0), []
    for values in itertools.product(range(8), *grid.values()):
        row = dict(zip(["seed", *grid], values, strict=True))
        found = figures(row)
        found = found if isinstance(found, dict) else {"exact_match": found}
        noisy = {
            key: value * random.uniform(0.99, 1) if type(value) is float else value
            for key, value in found.items()
        }
        rows.append({"fitted": True} | row | noisy)
    frame = pl.DataFrame(rows)
    return frame.with_columns(pl.col("states").alias("task.states")) if "states" in grid else frame


def limits(steps, hidden):
    scores = {(1, 1, 1): 0.1, (2, 1, 1): 0.1, (1, 2, 1): steps, (1, 1, 2): hidden}
    every = runs(
        lambda row: scores.get((row["train_rows"], row["steps"], row["hidden"]), -1.0),
        learner=LSTM,
        **{key: [1, 2] for key in ("train_rows", "steps", "hidden")},
    )
    return every.filter(pl.col("exact_match") >= 0)


def by_label(scores, key="label"):
    return runs(lambda row: scores[row[key]], learner=LSTM, **{key: scores})


def thresholds(least, is_constant):
    ends = {"estimate": least, "low": least * 0.9, "high": least * 1.1, "is_bound": False}
    kinds = [
        {
            "kind": "threshold",
            "statistic": statistic,
            "task": str(kind),
            "varied": "task.train_rows",
        }
        | ends
        for kind in range(5)
        for statistic in ("mean_examples", "min_examples")
    ]
    slope = {
        "kind": "growth",
        "varied": "rules",
        "tasks": ["0", "1", "2"],
        "low": 0,
        "high": 0,
        "estimate": 0,
    }
    growth = slope | {"is_constant": is_constant, "decided": not is_constant}
    return [{"learner": "lstm-small"} | claim for claim in (*kinds, growth)]


def error_rates(poorly):
    def figures(row):
        rare = poorly if row["learner"] == "lstm-small" else 0.3
        rates = {"at_start": 0.01, "well_covered": 0.2, "poorly_covered": rare}
        return {"exact_match": 0.2} | {f"error_rate_{part}": rate for part, rate in rates.items()}

    return runs(figures, learner=[*LSTM, "window"], states=[35, 39])


def ostia(few, seconds):
    def figures(row):
        return {"exact_match": few if row["train_rows"] == 1000 else 1.0, "fit_seconds": seconds}

    return runs(figures, learner=["ostia"], label=["dense"], train_rows=[1000, 16_000])


def scan(*, length=0.1, many=1.0, uncovered=20, states=4459):
    scores = {"simple": 1.0, "length": length, "length + 400 long": many}

    def figures(row):
        facts = {"test_rows": 100, "test_rows_on_uncovered": 10, "mean_examples": 11}
        lacking = uncovered if row["label"] == "length" else 10
        return facts | {"exact_match": scores[row["label"]], "uncovered_transitions": lacking}

    return runs(figures, learner=LSTM, label=scores).with_columns(states=states)


def lengths(*, matched=0.3, examples=50):
    splits = {"random": (1.0, 100), "length": (0.3, examples), "length-matched": (matched, 100)}
    figures = {name: {"exact_match": a, "mean_examples": b} for name, (a, b) in splits.items()}
    return by_label(figures, "split")


def arithmetic(error, staged=1):
    """The CNN's MSE is `error(complexity)`, and `staged` times that with a curriculum."""

    def figures(row):
        factor = staged if row["curriculum"] else 1
        is_cnn = row["learner"] == "cnn"
        errors = {f"mse_at_{n}": float(factor * error(n) if is_cnn else 36 * n) for n in LEVELS}
        return errors | {"exact_match_at_9": 0.2}

    every = runs(figures, learner=["cnn", "most-frequent"], curriculum=[False, True])
    return every.filter((pl.col("learner") == "cnn") | ~pl.col("curriculum"))


def relations(plain, staged):
    def figures(row):
        score = (staged if row["curriculum"] else plain) if row["learner"] == "cnn" else 0.25
        trained = 0.9 if row["learner"] == "cnn" else 0.25
        return {"train_exact_match": trained} | {f"exact_match_at_{n}": score for n in LEVELS}

    every = runs(figures, learner=["cnn", "most-frequent"], curriculum=[False, True])
    return every.filter((pl.col("learner") == "cnn") | ~pl.col("curriculum"))


def classes(many_uneven):
    def figures(row):
        is_many = (row["label"][:2], row["balance"]) in (("20", "uneven"), ("21", "uneven"))
        score = (many_uneven if is_many else 0.4) if row["learner"] == "cnn" else 0.1
        return {f"exact_match_at_{n}": score for n in LEVELS}

    labels = ["4 people", "20 people", "5 numerals", "21 numerals"]
    return runs(figures, learner=["cnn", "most-frequent"], label=labels, balance=["even", "uneven"])


def search(best):
    def figures(row):
        is_cnn = row["learner"] != "most-frequent"
        score = best if (row["learner"], row["epochs"]) == ("batch 8", 200) else 0.25
        deep = {f"exact_match_at_{n}": score for n in (8, 9)}
        return deep | {"train_exact_match": 0.9 if is_cnn else 0.25, "label": "40 draws"}

    every = runs(figures, learner=["batch 8", "batch 20", "most-frequent"], epochs=[50, 200])
    return every.filter((pl.col("learner") != "most-frequent") | (pl.col("epochs") == 50))


def rivals(cnn, gru=9.0):
    errors = {"cnn": cnn, "srn": 9.0, "gru": gru, "tree-rnn": 9.0, "most-frequent": 300.0}
    return runs(lambda row: {"mse_at_9": errors[row["learner"]]}, learner=errors)


def branchings(right):
    return runs(
        lambda row: {
            f"exact_match_at_{n}": right if row["branching"] == "right" else 1.0 for n in LEVELS
        },
        learner=["lstm-classifier"],
        branching=["left", "right"],
        curriculum=[False, True],
    )


def switched(key, score):
    def figures(row):
        return 0.1 if row["learner"] == "window" else score if row[key] else 1.0

    return runs(figures, learner=[*LSTM, "window"], states=[20], **{key: [False, True]})


# For each rule, the results that it reads, where its claim is true or is not.
PLANTED = {
    "constant_threshold": lambda true: [thresholds(50, true)],
    "four_hundred": lambda true: [thresholds(400 if true else 50, is_constant=True)],
    "own_examples": lambda true: [
        runs(
            lambda row: 0.3 if true and row["starve_examples"] == 2 else 1.0,
            learner=LSTM,
            label=["small", "large"],
            starve_examples=[2, 128],
        )
    ],
    "cliff": lambda true: [by_label({20: 1.0, 39: 0.1 if true else 0.9}, "states")],
    "cause": lambda true: [limits(0.5, 0.1), runs(lambda _: 0.9 if true else 0.5, learner=LSTM)],
    "all_or_nothing": lambda true: [
        by_label({29: 1.0, 39: 0.0} if true else {29: 0.6, 39: 0.4}, "states")
    ],
    "partial_success": lambda true: [error_rates(0.6 if true else 0.2)],
    "capacity": lambda true: [
        limits(0.1, 1.0)
        if true
        else limits(0.1, 0.9).with_columns(exact_match=1.05 - pl.col("exact_match"))
    ],
    "empty_output": lambda true: [switched("empty_output", 0.8 if true else 1.0)],
    "ostia_on_few": lambda true: [ostia(0.001 if true else 0.5, 1)],
    "ostia_on_all": lambda true: [ostia(0.001, 9999 if true else 1)],
    "scan_states": lambda true: [scan(states=4459 if true else 12)],
    "scan_splits": lambda true: [scan(length=0.1 if true else 1.0)],
    "length_lowers_coverage": lambda true: [
        lengths(examples=50 if true else 150),
        scan(uncovered=20 if true else 5),
    ],
    "length_is_coverage": lambda true: [lengths(matched=0.9 if true else 0.3)],
    "coverage_closes_the_gap": lambda true: [scan(many=1.0 if true else 0.2)],
    "repetition": lambda true: [switched("repetition", 1.0 if true else 0.5)],
    "copies": lambda true: [
        by_label({"6 copies of 10 states": 1.0 if true else 0.2, "61 unrelated states": 0.2})
    ],
    "cnn_arithmetic": lambda true: [arithmetic(lambda n: n if true else 30 * n)],
    "linear_growth": lambda true: [arithmetic(lambda n: n if true else n**3 / 10)],
    "between_and_beyond": lambda true: [arithmetic(lambda n: n**2 if true else 1)],
    "cnn_relations": lambda true: [relations(0.25 if true else 0.9, 0.25)],
    "curriculum_on_arithmetic": lambda true: [arithmetic(lambda n: n, 2 if true else 0.5)],
    "curriculum_on_relations": lambda true: [relations(0.25, 0.25 if true else 0.9)],
    "composition": lambda true: [classes(0.9 if true else 0.4)],
    "table_as_printed": lambda true: [rivals(9.0 if true else 90.0), rivals(500.0)],
    "table_with_mixed": lambda true: [rivals(9.0 if true else 500.0)] * 2,
    "same_head": lambda true: [rivals(9.0 if true else 90.0)] * 2,
    "search_on_relations": lambda true: [search(0.3 if true else 0.9)],
    "right_branching": lambda true: [rivals(9.0), rivals(9.0, gru=90.0 if true else 9.0)],
    "plain_rnn": lambda true: [
        runs(
            lambda _: {f"exact_match_at_{n}": 0.3 if true else 1.0 for n in LEVELS}, learner=["srn"]
        )
    ],
    "paperno": lambda true: [branchings(0.2 if true else 1.0)],
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_rule_holds_where_its_claim_is_true_and_fails_where_it_is_not(name):
    true, false = (CLAIMS[name].judge(*PLANTED[name](truth)).verdict for truth in (True, False))
    assert true == HOLDS
    assert false not in (HOLDS, UNDECIDED, NOT_RUN)


@pytest.mark.parametrize(("longer", "verdict"), [(500.0, FAILS), (9.0, UNDECIDED)])
def test_a_cnn_that_never_fitted_fails_only_if_more_epochs_do_not_save_it(longer, verdict):
    unfitted = rivals(500.0).with_columns(fitted=pl.col("learner") != "cnn")
    assert bezema.table_with_mixed(unfitted, rivals(longer)).verdict == verdict


def test_a_slight_gain_from_coverage_does_not_explain_a_length_split():
    assert valvoda.length_is_coverage(lengths(matched=0.4)).verdict == NOT_FOR_OURS


def test_a_head_that_mostly_never_fitted_is_no_comparison():
    usual = rivals(9.0)
    swapped = rivals(90.0, gru=300.0).with_columns(
        fitted=(pl.col("learner") != "gru") | (pl.col("seed") == 0)
    )
    assert bezema.same_head(usual, swapped).verdict == FAILS


def with_baseline_as_network(frame):
    """The results, as if the network had scored what the study's baseline did on the same data."""
    baseline = frame.filter(pl.col("learner").is_in(["window", "most-frequent"]))
    is_network = pl.col("learner").str.contains("^(lstm-|cnn|gru|srn|batch )")
    if baseline.is_empty():
        return frame
    keys = ["seed", *(name for name in frame.columns if name.startswith("task."))]
    prefixes = "exact_match", "train_exact_match", "mse", "error_rate", "fitted"
    scores = [name for name in frame.columns if name.startswith(prefixes)]
    posing = frame.filter(is_network).drop(scores).join(baseline.select(*keys, *scores), on=keys)
    return pl.concat([frame.filter(~is_network), posing.select(frame.columns)])


NOT_OF_NETWORKS = {"ostia_on_few", "ostia_on_all", "scan_states", "length_lowers_coverage"}
JUDGED = [
    name
    for name, claim in CLAIMS.items()
    if name not in NOT_OF_NETWORKS
    and all(results.is_run(study) and not study.endswith(".json") for study in claim.studies)
    and {"window", "most-frequent"} & set(results.load(claim.studies[0])["learner"])
]


@pytest.mark.parametrize("name", JUDGED)
def test_a_baseline_in_the_networks_place_passes_no_rule(name):
    frames = (with_baseline_as_network(results.load(study)) for study in CLAIMS[name].studies)
    assert CLAIMS[name].judge(*frames).verdict != HOLDS
