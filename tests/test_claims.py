"""The claims of a study, on made-up runs whose truth is planted, and on small real studies."""

import math
from pathlib import Path

import claim_calibration as calibration
import numpy as np
import pytest
from made_up import fill, outcome, told
from scipy import stats

from compolab.analysis.machine_threshold import crossing
from compolab.analysis.paired_differences import critical_value
from compolab.analysis.threshold import growth
from compolab.api.jobs import claims_of
from compolab.report.contents import read_report

STUDIES = Path(__file__).with_name("inputs") / "studies"


def claims(store, kind):
    return [claim for claim in claims_of(read_report(store)) if claim["kind"] == kind]


def study(folder, score, learners=("ostia",), seeds=6, facts=lambda run: {}, **document):
    """Runs on a machine for each seed, which score `score(run)`. None has failed."""
    tables = [each if isinstance(each, dict) else {"kind": each} for each in learners]
    document = {
        "name": "made up",
        "seeds": seeds,
        "task": {"kind": "sfst"},
        "learners": tables,
    } | document

    def outcome_of(run):
        examples = run.task.get("train_rows", 100) / 10
        data = {"fingerprint": f"{run.seed} {run.task['states']}", "mean_examples": examples}
        scores = score(run)
        scores = scores if isinstance(scores, dict) else {"exact_match": scores}
        return outcome(scores.pop("exact_match"), data | facts(run), **scores)

    return fill(folder, document, outcome_of)


def ranked(folder, scores, **options):
    learners = [{"kind": "lstm", "label": label, "hidden": ord(label)} for label in scores]
    seeds = len(scores["a"])
    return study(folder, lambda run: scores[run.label][run.seed], learners, seeds, **options)


def decided_leads(store):
    return [
        (each["learner"], each["rival"]) for each in claims(store, "ranking") if each["decided"]
    ]


@pytest.mark.parametrize("pairs", [3, 5, 8])
@pytest.mark.parametrize("error_rate", [0.05, 0.002])
def test_the_critical_value_holds_for_every_way_that_tosses_can_fall(pairs, error_rate):
    critical = critical_value(pairs, error_rate)
    tosses = np.array(np.meshgrid(*[[-1, 0, 0, 1]] * pairs)).reshape(pairs, -1)
    passes = (
        np.abs(tosses.mean(0)) > critical * np.maximum(tosses.std(0, ddof=1), 1e-9) / pairs**0.5
    )
    assert passes.mean() <= error_rate
    assert critical >= stats.t.ppf(1 - error_rate / 2, pairs - 1) - 1e-9


@pytest.mark.parametrize("noise", ["normal", "all or nothing"])
@pytest.mark.parametrize(("design", "trials"), [("one trend", 600), ("12 effects", 100)])
def test_a_study_without_any_effect_seldom_finds_one(design, trials, noise):
    rate = calibration.false_findings(
        calibration.DESIGNS[design], calibration.NOISES[noise], 6, trials
    )
    assert rate <= 0.06


@pytest.mark.parametrize("design", ["one trend", "two learners"])
def test_a_gain_of_20_points_over_six_seeds_is_found(design):
    found, covered = calibration.power(calibration.DESIGNS[design], 0.08, 200)
    assert (found >= 0.8, covered >= 0.93) == (True, True)


@pytest.mark.parametrize(
    ("sizes", "steepness"), [(calibration.searched, 3), (calibration.swept, 100)]
)
def test_the_interval_of_a_threshold_holds_the_planted_one(sizes, steepness):
    covered, middle, width = calibration.threshold_coverage(sizes, steepness, 0.4, 5, 100)
    assert covered >= 0.9
    if sizes is calibration.searched:
        assert (middle, width < 4) == (pytest.approx(calibration.TRUTH, rel=0.1), True)


def test_a_search_ranks_a_learner_first_only_where_it_needs_less():
    equal, apart = (calibration.least_data_findings(ratio, 0.1, 5, 60) for ratio in (1, 4))
    assert (equal <= 0.05, apart >= 0.8) == (True, True)


def test_a_threshold_is_called_constant_only_where_it_is():
    flat, rising = calibration.growth_verdicts(0, 200), calibration.growth_verdicts(0.4, 20)
    assert (flat[0] >= 0.8, flat[1]) == (True, 0)
    assert (rising[0], rising[1] >= 0.8) == (0, True)


def test_the_steps_of_a_search_are_no_slope_where_learning_is_all_or_nothing():
    _, decided, covered = calibration.growth_verdicts(0, 40, steepness=1000, deviation=0)
    assert (decided, covered >= 0.9) == (0, True)


def test_a_machine_is_solved_though_its_rarest_rule_has_no_example_at_any_size(tmp_path):
    scores = {100: 0.1, 400: 0.5, 1600: 0.95}
    store = study(
        tmp_path,
        lambda run: scores[run.task["train_rows"]],
        facts=lambda run: {"min_examples": run.task["train_rows"] // 100 * (run.seed > 1)},
        sweep={"task.train_rows": list(scores)},
    )
    claim = claims(store, "threshold")[1]
    assert sorted(machine["solved_at"] for machine in claim["machines"]) == [0, 0, 16, 16, 16, 16]
    assert (claim["low"], claim["high"], claim["decided"]) == (0, 16, True)


@pytest.mark.parametrize("steps", [[100, 300], [300, 100]])
@pytest.mark.parametrize("fits", [True, False])
def test_a_lack_of_data_is_named_only_of_runs_that_fitted(tmp_path, fits, steps):
    def score(run):
        is_solved = run.task["train_rows"] > 100
        return {"exact_match": float(is_solved), "train_exact_match": float(is_solved or fits)}

    sweep = {"task.train_rows": [100, 1000], "learner.steps": steps}
    assert ("lacks data" in sentences(study(tmp_path, score, ["lstm"], 10, sweep=sweep))) == fits


@pytest.mark.parametrize(
    ("needs", "obstacle"),
    [
        ((100, 400, 1600), None),
        ((100, 400, 10**6), None),  # never solved, which could only steepen the rise
        ((1, 400, 1600), None),
        ((100, 100, 1), "not-bracketed"),  # the least rows tried would pass for a rise
        ((10**6, 10**6, 10**6), "not-bracketed"),
        ((10**6, 1600, 1600), "not-bracketed"),
    ],
)
def test_a_slope_never_rests_on_where_the_data_happened_to_end(needs, obstacle):
    tried = {40: (25, 50, 200), 160: (50, 200, 800, 3200), 640: (800, 3200, 12800)}
    records = [
        run
        for (size, amounts), need in zip(tried.items(), needs, strict=True)
        for seed in range(5)
        for run in calibration._runs_on_machine(
            [(amount, float(amount > need)) for amount in amounts],
            seed,
            {"task.label": str(size)},
            transitions=size,
        )
    ]
    (claim,) = calibration.analysed(records, search=True).growths
    assert (claim.low > 0.15, claim.obstacle) == (True, obstacle)


def test_the_slope_is_that_of_least_squares():
    sizes, needs = np.random.default_rng(0).uniform(10, 400, (2, 9))
    line = stats.linregress(np.log(sizes), np.log(needs))
    margin = stats.t.ppf(0.975, 7) * line.stderr
    assert growth(sizes, needs, [1] * 9, list("aaabbbccc")) == pytest.approx(
        (line.slope, line.slope - margin, line.slope + margin)
    )


def test_an_unlucky_run_does_not_hide_a_crossing():
    assert crossing([10, 20, 40, 80, 160], [0.1, 0.99, 0.85, 1, 1])[1:] == (10, 20)


def test_only_the_pairs_that_differ_are_ranked(tmp_path):
    store = ranked(tmp_path, {"a": [0.5, 0.4] * 3, "b": [1] * 6, "c": [0.4, 0.48] * 3})
    assert decided_leads(store) == [("b", "a"), ("b", "c")]
    lead = claims(store, "ranking")[0]
    assert (lead["before"], lead["after"], lead["estimate"]) == pytest.approx((0.45, 1, 0.55))
    assert [row["learner"] for row in told(store)[1]["ranking"]] == ["b", "a", "c"]


def test_more_runs_on_the_same_three_machines_decide_no_ranking(tmp_path):
    store = ranked(tmp_path, {"a": [1] * 3, "b": [0.2] * 3}, sweep={"task.noise": [0, 0.1, 0.2]})
    assert {claim["obstacle"] for claim in claims(store, "ranking")} == {"too-few-seeds"}


def test_one_lucky_run_is_no_lead(tmp_path):
    assert decided_leads(ranked(tmp_path, {"a": [1] + [0.1] * 9, "b": [0.15] * 10})) == []


def test_a_learner_does_not_lead_on_the_one_run_that_did_not_diverge(tmp_path):
    _, tables = told(ranked(tmp_path, {"a": [1, None, None], "b": [0.8] * 3, "c": [None] * 3}))
    rows = [[row["learner"], row["mean exact match"]] for row in tables["ranking"]]
    assert rows == [["b", "80.0%"], ["a", "33.3%"], ["c", "failed"]]


def test_a_learner_at_chance_is_not_ranked_above_another(tmp_path):
    scores = {"a": [0.5, 0.51] * 3, "b": [0.0] * 6, "c": [0.9] * 6}
    store = ranked(tmp_path, scores, facts=lambda run: {"lookup_of_nothing": 0.5})
    assert sorted(decided_leads(store)) == [("c", "a"), ("c", "b")]


def test_a_ranking_counts_every_complexity(tmp_path):
    curves = {"gru": (1, 1, 1, 0.8), "srn": (1, 0, 0, 1)}

    def score(run):
        entries = [
            {"complexity": level, "exact_match": value, "trained": level == 1}
            | {"rows": 50, "overlap": 0, "mse": None}
            for level, value in enumerate(curves[run.label], 1)
        ]
        return {"exact_match": np.mean(curves[run.label]), "by_complexity": entries}

    assert decided_leads(study(tmp_path, score, curves)) == [("gru", "srn")]


def test_each_change_has_its_effect_and_a_wider_interval_than_one_alone(tmp_path):
    def score(run):
        gain = 0.5 * (run.learner["steps"] == 50) - 0.1 * (run.learner["hidden"] == 4)
        return (
            0.2 + 0.02 * run.seed + gain + 0.01 * (run.seed - 2.5) * (run.task["train_rows"] == 100)
        )

    sweep = {"task.train_rows": [10, 100], "learner.steps": [5, 50], "learner.hidden": [2, 4]}
    store = study(tmp_path, score, ["lstm"], sweep=sweep, vary="one-at-a-time")
    rows, steps, hidden = claims(store, "effect")
    assert [each["decided"] for each in (rows, steps, hidden)] == [False, True, True]
    assert [each["estimate"] for each in (rows, steps, hidden)] == pytest.approx([0, 0.5, -0.1])
    assert rows["high"] > 1.3 * stats.t.ppf(0.975, 5) * 0.01 * np.std(range(6), ddof=1) / 6**0.5
    assert steps["fixed"] == {
        "task.train_rows": 10,
        "learner.hidden": 2,
        "machines": True,
        "test_rows": True,
    }


def test_a_switch_of_the_task_has_one_effect_over_the_sweep(tmp_path):
    def score(run):
        cost = {10: 0.1, 20: 0.3}[run.task["states"]] + 0.01 * (run.seed - 2.5)
        return 0.9 - run.task["states"] / 100 - cost * run.task["empty_output"]

    sweep = {"task.empty_output": [False, True], "task.states": [10, 20]}
    store = study(
        tmp_path, score, sweep=sweep, facts=lambda run: {"fingerprint": f"{run.seed} {run.cell}"}
    )
    (effect,) = claims(store, "effect")
    assert (effect["decided"], effect["estimate"]) == (True, pytest.approx(-0.2))
    assert (len(effect["runs"]), "task.states" in effect["fixed"]) == (24, False)
    assert any("−20.0 points" in finding for finding in told(store)[0].findings)


def test_an_open_ranking_names_a_rival_that_is_still_unbeaten(tmp_path):
    steady = [0.9 + 0.001 * seed for seed in range(6)]
    scores = {"a": steady, "b": [each - 0.2 for each in steady], "c": [1, 0.1] * 3}
    (sentence,) = (each for each in told(ranked(tmp_path, scores))[0].findings if "best" in each)
    assert "against 55.0% for c, the best that it does not surely beat" in sentence


def test_repetition_makes_another_language_whose_cost_is_in_the_answer(tmp_path):
    def score(run):
        if run.label == "window":
            return {"exact_match": 0.3, "baseline": True}
        cost = 0.1 * run.task.get("repetition", False)
        return 1 - run.task["states"] / 100 - 0.001 * run.seed - cost

    sweep = {"task.repetition": [False, True], "task.states": [5, 20]}
    store = study(tmp_path, score, ["gru", "window"], sweep=sweep)
    assert any("−10.0 points" in finding for finding in told(store)[0].findings)


def test_without_an_overall_winner_the_answer_names_those_of_the_tasks(tmp_path):
    def score(run):
        is_suited = (run.label == "gru") == (run.task["sampler"] == "dense")
        return 0.2 + 0.6 * is_suited + 0.01 * run.seed

    store = study(tmp_path, score, ["gru", "srn"], sweep={"task.sampler": ["dense", "matrix"]})
    (sentence,) = (each for each in told(store)[0].findings if "surely the best" in each)
    assert sentence.endswith("the best is gru on dense sampler and srn on matrix sampler.")


@pytest.mark.parametrize(
    ("key", "facts", "decided"),
    [
        ("task.train_rows", lambda run: {}, True),
        ("task.states", lambda run: {}, True),
        ("task.size", lambda run: {}, False),
        ("task.size", lambda run: {"test_digest": str(run.seed)}, True),
        ("task.train_rows", lambda run: {"test_digest": run.run_id}, False),
    ],
)
def test_a_trend_needs_the_same_test_rows_or_another_machine(tmp_path, key, facts, decided):
    store = study(tmp_path, lambda run: run.cell[key] / 100, sweep={key: [20, 90]}, facts=facts)
    (trend,) = claims(store, "trend")
    assert (trend["decided"], trend["estimate"]) == (
        decided,
        pytest.approx(0.7) if decided else None,
    )


ROWS = [100, 140, 200, 280, 400, 560, 800, 1120, 1600, 2240]


def solved_from(needs, **scores):
    return lambda run: {"exact_match": float(run.task["train_rows"] >= needs(run))} | scores


def test_a_threshold_names_the_machines_that_were_never_solved(tmp_path):
    needs = [180, 230, 1660, math.inf]
    store = study(
        tmp_path, solved_from(lambda run: needs[run.seed]), seeds=4, sweep={"task.train_rows": ROWS}
    )
    claim = claims(store, "threshold")[0]
    assert [machine["solved_at"] for machine in claim["machines"]] == [20, 28, 224, None]
    assert (claim["never_solved"], claim["decided"], claim["high"]) == ([3], False, None)
    assert 28 < claim["estimate"] < 160


def test_a_threshold_counts_the_dev_rows_that_guided_the_fit(tmp_path):
    def estimate(name, learner, **options):
        score = solved_from(lambda run: 500, train_rows=100, dev_rows=25)
        store = study(tmp_path / name, score, [learner], sweep={"task.train_rows": ROWS}, **options)
        return claims(store, "threshold")[0]["estimate"]

    def with_dev(run):
        return {"mean_examples_with_dev": run.task["train_rows"] / 5}

    plain, stopped = estimate("plain", "lstm"), {"kind": "lstm", "patience": 3}
    assert estimate("stored", stopped) == pytest.approx(1.25 * plain, rel=0.01)
    assert estimate("counted", stopped, facts=with_dev) == pytest.approx(2 * plain, rel=0.01)


@pytest.mark.parametrize(("with_more_steps", "is_bound"), [(500, False), (250, True)])
def test_a_networks_threshold_is_a_bound_until_more_steps_leave_it(
    tmp_path, with_more_steps, is_bound
):
    score = solved_from(lambda run: with_more_steps if run.learner["steps"] == 20 else 500)
    store = study(
        tmp_path, score, ["lstm"], sweep={"task.train_rows": ROWS, "learner.steps": [10, 20]}
    )
    fewer, more = (
        each for each in claims(store, "threshold") if each["statistic"] == "mean_examples"
    )
    assert (fewer["is_bound"], fewer["decided"]) == (is_bound, not is_bound)
    assert (more["is_bound"], more["obstacle"]) == (True, "no-longer-run")


@pytest.mark.parametrize("order", [[10, 40], [40, 10]])
@pytest.mark.parametrize(("gain", "lacks_steps"), [(0.3, True), (0, False)])
def test_only_more_steps_show_whether_steps_were_lacking(tmp_path, order, gain, lacks_steps):
    def score(run):
        return (
            0.4 + 0.001 * run.seed * run.learner["steps"] / 40 + gain * (run.learner["steps"] == 40)
        )

    store = study(tmp_path, score, ["lstm"], sweep={"learner.steps": order})
    found = {claim["learner"]: claim for claim in claims(store, "undertrained")}
    fewer, more = found["lstm (steps 10)"], found["lstm (steps 40)"]
    assert (fewer["decided"], fewer["steps_suffice"]) == (lacks_steps, not lacks_steps)
    assert fewer["estimate"] == pytest.approx(gain, abs=0.01)
    assert (more["decided"], more["steps_suffice"], more["obstacle"]) == (
        False,
        False,
        "no-longer-run",
    )


def run_small(cli, name, *changes):
    sets = (f"--set {change}" for change in changes)
    found = cli("run", STUDIES / f"{name}.toml", "--out out --workers 1 --json", *sets).json
    return found["claims"]


def test_a_learner_without_steps_is_never_undertrained(cli):
    found = run_small(cli, "no-steps")
    (trend,) = (claim for claim in found if claim["decided"])
    assert (trend["kind"], trend["before"] < 0.01, trend["after"] > 0.99) == ("trend", True, True)
    assert "undertrained" not in {claim["kind"] for claim in found}


def test_larger_machines_tell_no_threshold(cli):
    found = run_small(cli, "states-swept", "task.states=[10,160]")
    assert [claim["kind"] for claim in found] == ["trend"]


@pytest.mark.parametrize(
    ("name", "sizes"), [("size-swept", "[500,5000]"), ("no-effect", "[1001,1009]")]
)
def test_sizes_with_other_test_rows_are_not_compared(cli, name, sizes):
    found = run_small(cli, name, f"task.size={sizes}")
    assert {claim["obstacle"] for claim in found} == {"different-test-rows"}


def test_a_learner_that_abstains_has_no_mse_to_be_ranked_by(cli):
    found = run_small(cli, "abstaining")
    assert {claim["measure"] for claim in found} == {"exact match"}
    assert not any(claim["decided"] for claim in found if claim["learner"] == "lookup")


def sentences(store):
    answer, _ = told(store)
    return " ".join([*answer.findings, *answer.caveats])


def test_a_gain_at_any_longer_training_is_a_lack_of_steps(tmp_path):
    def score(run):
        is_solved = run.task["train_rows"] == 400 or run.learner["steps"] == 2000
        return (0.96 if is_solved else 0.3) + run.seed / 1000

    sweep = {"task.train_rows": [100, 400], "learner.steps": [1000, 2000, 8000]}
    store = study(tmp_path, score, ["lstm"], 8, sweep=sweep)
    assert "lacks steps" in sentences(store)
    assert "lacks data" not in sentences(store)
    assert claims(store, "threshold")[0]["moved_by"] == ["steps"]


@pytest.mark.parametrize(
    ("scores", "ends", "decided"),
    [
        ((0.2, 0.99, None), (10, 40), True),
        ((None, 0.99, 0.99), (0, 40), False),
        ((0.2, 0.99, 0.8), (160, None), False),
    ],
)
def test_a_failed_or_worse_run_hides_no_solved_one(tmp_path, scores, ends, decided):
    scores = dict(zip([100, 400, 1600], scores, strict=True))
    sweep = {"task.train_rows": list(scores)}
    store = study(tmp_path, lambda run: scores[run.task["train_rows"]], sweep=sweep)
    claim = claims(store, "threshold")[0]
    assert ((claim["low"], claim["high"]), claim["decided"]) == (ends, decided)
    assert not claim["never_solved"]


def test_more_seeds_are_not_advised_for_a_lead_that_is_too_slight(tmp_path):
    store = ranked(tmp_path, {"a": [0.505, 0.605] * 6, "b": [0.5, 0.6] * 6})
    assert [claim["obstacle"] for claim in claims(store, "ranking")] == ["too-slight"]
    assert "would decide" not in sentences(store)


@pytest.mark.parametrize(("level", "is_advised"), [(0.4, False), (0.98, True)])
def test_a_harder_task_is_advised_only_where_the_task_is_solved(tmp_path, level, is_advised):
    store = ranked(tmp_path, {"a": [level + 0.005] * 6, "b": [level] * 6})
    assert "too slight" in sentences(store)
    assert ("harder task" in sentences(store)) == is_advised


@pytest.mark.parametrize("vary", ["together", "one-at-a-time"])
@pytest.mark.parametrize("steps", [[10], [10, 40], [10, 20, 40]])
def test_a_sweep_of_steps_is_advised_only_where_there_is_none(tmp_path, steps, vary):
    def score(run):
        share = 0.2 + run.learner["steps"] / 100 + run.seed / 1000
        return {"exact_match": share, "train_exact_match": share}

    sweep = {"learner.steps": steps, "learner.hidden": [8, 16]}
    text = sentences(study(tmp_path, score, ["lstm"], sweep=sweep, vary=vary))
    assert ("a sweep of steps" in text) == (len(steps) == 1)
    assert ("only at other settings" in text) == (len(steps) > 1 and vary != "together")


def test_an_unfinished_study_orders_learners_by_the_seeds_that_all_have(tmp_path):
    store = ranked(tmp_path, {"a": [0.8, 0.81] * 6, "b": [0.9, 0.92] * 3 + [0.1] * 6})
    for run in store.read().results:
        if run.label == "a" and run.seed > 5:
            for path in tmp_path.rglob(f"{run.run_id}*"):
                path.unlink()
    assert decided_leads(store) == [("b", "a")]
    assert "for the 6 seeds that all have" in sentences(store)


def test_the_sentence_on_a_trend_names_a_peak_between_its_ends(tmp_path):
    scores = {5: 0.5, 10: 0.99, 20: 0.49}
    store = study(
        tmp_path, lambda run: scores[run.task["states"]], sweep={"task.states": list(scores)}
    )
    assert "99.0% at states 10" in sentences(store)
