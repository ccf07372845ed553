"""Thresholds on made-up outcomes whose truth is known, and the search on a real learner."""

from pathlib import Path

import numpy as np
import pytest
from processes import stored
from threshold_intervals import TRUTH, searched, shared, simulate, swept

import compolab
from compolab.analysis.threshold import fit_threshold
from compolab.studies.frontier import next_rung


@pytest.mark.parametrize("design", [swept, shared, searched])
def test_intervals_cover_the_truth_at_about_their_nominal_rate(design):
    covered, middle, width = simulate(design, 120)
    assert 0.89 <= covered <= 0.995
    assert (middle, width < 3) == (pytest.approx(TRUTH, rel=0.1), True)


def test_copies_of_a_run_do_not_narrow_the_interval():
    coverages, solved, machines = shared(np.random.default_rng(1))
    once, often = (
        fit_threshold(*(np.tile(column, copies) for column in (coverages, solved, machines)))
        for copies in (1, 20)
    )
    assert often.high / often.low == pytest.approx(once.high / once.low, rel=0.1)


@pytest.mark.parametrize("solved", [[1, 1, 1, 1], [0, 0, 0, 0], [1, 1, 0, 0]])
def test_runs_that_do_not_bracket_it_give_none(solved):
    assert fit_threshold([0, 10, 100, 1000], solved, range(4)) == (None, None, None, 4)


def test_two_machines_give_no_interval():
    assert fit_threshold([9, 99], [False, True], "ab") == (
        pytest.approx(30.6, abs=0.1),
        None,
        None,
        2,
    )


@pytest.mark.parametrize("edge", range(-1, 14))
def test_the_search_ends_on_neighbouring_sizes(edge):
    solved = {}
    while (rung := next_rung(solved, 12)) is not None:
        assert rung not in solved
        solved[rung] = rung <= edge
    assert {min(12, max(0, edge)), min(12, edge + 1)} <= solved.keys()
    assert len(solved) <= 5


def test_training_rows_are_nested_and_spare_rows_serve_as_dev():
    few, more = (compolab.generate("sfst", size=1000, train_rows=rows) for rows in (50, 700))
    assert set(few.train) < set(more.train)
    assert (len(few.train), few.test, len(few.dev), len(more.dev)) == (50, more.test, 13, 100)
    assert set(more.dev).isdisjoint([*more.train, *more.test])


def test_frontier_finds_brackets_resumes_and_plots(cli):
    arguments = "frontier --learner ostia-evidence --learner lookup --machines 4 --workers 1"
    arguments += " --set states=4 --set size=1500 --out out"
    planned = cli(arguments, "--dry-run --json").json
    assert (len(planned["pending"]), planned["estimated_seconds"] > 0) == (8, True)
    assert not Path("out").exists()
    outcome = cli(arguments)
    assert cli(arguments, "--dry-run --json").json["pending"] == []
    assert "ostia-evidence needs about" in outcome.out
    assert "lookup do not bracket" in outcome.out
    assert Path("out/figures/frontier.pdf").exists()
    results, before = compolab.load_results("out"), stored("out")
    ours = results.filter(results["learner"] == "ostia-evidence")
    solved = ours["exact_match"] >= 0.9
    found = compolab.frontier(
        ["ostia-evidence", "lookup"], "out", machines=4, overrides={"states": 4, "size": 1500}
    )
    assert stored("out") == before
    assert found["threshold"].is_null().to_list() == [False, False, True, True]
    assert (
        ours.filter(~solved)["mean_examples"].min()
        < found["low"][0]
        < found["threshold"][0]
        < found["high"][0]
    )
    assert found["high"][0] < ours.filter(solved)["mean_examples"].max()
    assert cli(
        "frontier --learner lookup --task scan --set reverse=true --set size=200 --out other"
    ).refuses("reference machine")


def test_a_network_trains_until_its_dev_score_is_level():
    data = compolab.generate(
        "sfst",
        sampler="permutation",
        states=1,
        input_symbols=3,
        max_length=6,
        size=400,
        train_rows=200,
    )
    settings = {
        "hidden": 16,
        "steps": 50_000,
        "schedule": "plateau",
        "warmup_share": 0,
        "check_every": 40,
        "patience": 5,
    }
    scores = compolab.train(data.train, "lstm-small", dev=data.dev, settings=settings).scores
    assert scores["steps"] < 3000
    assert scores["dev_exact_match"] == pytest.approx(
        max(point["dev_exact_match"] for point in scores["curve"]), abs=1e-4
    )
    assert scores["dev_exact_match"] > 0.9
