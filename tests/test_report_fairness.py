"""What a report shows so that a comparison of architectures can be judged fair."""

import math

import numpy as np
import pytest
from made_up import figures_in, fill, outcome, told
from made_up_studies import comparison, search

from compolab.report.contents import read_report


def panel(store, quantity):
    rows = told(store)[1]["profile"]
    return {
        row["learner"]: [row["few"], row["several"]] for row in rows if row["quantity"] == quantity
    }


def caveats_on(store, word):
    return [caveat for caveat in told(store)[0].caveats if word in caveat]


def test_each_model_has_its_own_weights_and_state_beside_chance(tmp_path):
    models = {
        "small": {"score": 0.5, "weights": 1000, "state_size": 64, "state_grows": False},
        "large": {"score": 0.7, "weights": 9000, "state_size": 2048, "state_grows": True},
    }
    store = comparison(tmp_path, models)
    assert panel(store, "weights") == {"small": ["1,003", "1,007"], "large": ["9,003", "9,007"]}
    assert panel(store, "state size") == {"small": ["64"] * 2, "large": ["2,048, grows"] * 2}
    assert panel(store, "exact match (%)")["(chance)"] == ["25.0"] * 2
    for axes in read_report(store).figure("tasks").axes:
        assert [line.get_xdata()[0] for line in axes.lines if line.get_label() == "chance"] == [
            0.25
        ]


def test_weights_that_are_over_five_percent_off_are_declared(tmp_path):
    weights = {"near": 1040, "over": 1050, "under": 940}
    models = {
        label: {"score": 0.5, "weights": count, "weights_wanted": 1000}
        for label, count in weights.items()
    }
    (caveat,) = caveats_on(comparison(tmp_path, models), "could not be matched")
    assert ("near" in caveat, figures_in(caveat)) == (False, [1057, 1000, 943, 1000])


@pytest.mark.parametrize(("score", "figures"), [(0.5, [[12, 24, 12]]), (1, [])])
def test_a_choice_at_the_edge_of_a_grid_is_marked_and_matters_if_unsolved(tmp_path, score, figures):
    usual = {"score": score, "weights": 1000}
    models = {
        "inner": usual | {"chosen.learning_rate": 0.006, "grid_edges": []},
        "outer": usual | {"chosen.learning_rate": 0.02, "grid_edges": ["learning_rate"]},
    }
    store = comparison(tmp_path, models)
    chosen = panel(store, "chosen learning_rate")
    assert chosen == {"inner": ["0.006"] * 2, "outer": ["0.02 (edge)"] * 2}
    assert list(map(figures_in, caveats_on(store, "edge"))) == figures
    notes = [block.text for block in read_report(store).chapters["Notes"] if "edge" in block.text]
    assert [("outer" in note, "inner" in note) for note in notes] == [(True, False)]


def pairs_in(report):
    rankings = (claim for claim in report.results.claims if claim.kind == "ranking")
    return {frozenset((claim.learner, claim.rival)) for claim in rankings}


def test_models_that_see_outputs_are_never_ranked_with_those_that_do_not(tmp_path):
    scores = {"reader": 0.95, "tagger": 0.7, "second reader": 0.6, "second tagger": 0.4}
    models = {
        label: {"score": score, "weights": 1000, "sees_outputs": "reader" in label}
        for label, score in scores.items()
    }
    report = read_report(comparison(tmp_path, models))
    assert {sum("reader" in name for name in pair) for pair in pairs_in(report)} == {0, 2}
    assert [ranking.winner for ranking in report.results.rankings] == ["tagger", "reader"]
    assert [finding.split()[0] for finding in report.answer.findings[:2]] == ["tagger", "reader"]


def test_a_search_ranks_them_apart_too(tmp_path):
    needs = {"reader": [6] * 5, "tagger": [15] * 5, "second tagger": [60] * 5}
    scores = {label: {"weights": 1000, "sees_outputs": label == "reader"} for label in needs}
    report = read_report(search(tmp_path, needs, **scores))
    assert pairs_in(report) == {frozenset(("tagger", "second tagger"))}


@pytest.mark.parametrize(("tasks", "decided"), [(6, True), (7, False)])
def test_the_tasks_of_a_search_divide_its_error_rate(tmp_path, tasks, decided):
    """Luck sets five machines wholly apart from five others once in 126 times."""
    needs = {"less": [6, 7, 8, 9, 9], "more": [45, 50, 55, 60, 70]}
    claims = read_report(search(tmp_path, needs, tasks=tasks)).results.least_data
    assert [(claim.learner, claim.decided) for claim in claims] == [("less", decided)] * tasks


def test_a_sweep_of_widths_opens_with_the_score_against_the_state_size(tmp_path):
    per_unit = {"attention": 100, "delta": 16, "lstm": 2}
    document = {
        "name": "recall",
        "seeds": 2,
        "task": {"kind": "mqar"},
        "sweep": {"learner.hidden": [64, 16, 32]},
        "learners": [
            *({"kind": "tagger", "label": mixer, "mixer": mixer} for mixer in per_unit),
            {"kind": "window"},
        ],
    }

    def recall(state):
        return min(1, state / 512)

    def outcome_of(run):
        scores = {"answer": "aligned", "unscored_tokens": 9, "token_accuracy": 0.12}
        if run.label in per_unit:
            state = per_unit[run.label] * run.learner["hidden"]
            scores |= {"state_size": state, "state_grows": run.label == "attention"}
            scores["token_accuracy"] = recall(state)
        return outcome(0, {"lookup_of_nothing": 0.05}, **scores)

    report = read_report(fill(tmp_path, document, outcome_of))
    *learners, window, chance = (figure := report.figure(None)).axes[0].lines
    for line, units in zip(learners, per_unit.values(), strict=True):
        states = [units * width for width in (16, 32, 64)]
        assert np.array_equal(line.get_data(), [states, list(map(recall, states))])
    assert math.isclose(window.get_ydata()[0], 0.12)
    assert math.isclose(chance.get_ydata()[0], 0.05)
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == ["attention (grows)", "delta", "lstm", "window", "chance"]
    assert figures_in(finding := report.answer.findings[0]) == [512, 1600]
    assert finding.index("delta") < finding.index("attention") < finding.index("lstm")


def two_languages(folder, learners):
    """Each learner is better than the one before it: by exact match on relations, by MSE on sums."""
    tasks = [{"kind": "relations"}, {"kind": "arithmetic"}]
    tables = [
        {"kind": "cnn", "label": label, "epochs": 1 + number} | own
        for number, (label, own) in enumerate(learners.items())
    ]

    def outcome_of(run):
        merit = run.learner["epochs"] + run.seed * run.learner["epochs"] / 100
        errors = {"mse": 50 - 10 * merit} if run.task["kind"] == "arithmetic" else {}
        return outcome(merit / 5, {"fingerprint": str(run.seed)}, **errors)

    document = {"name": "two", "seeds": 8, "task": tasks, "learners": tables}
    return read_report(fill(folder, document, outcome_of))


def test_shares_and_errors_each_have_a_winner(tmp_path):
    only = {"task": "relations"}, {"task": "arithmetic"}
    report = two_languages(tmp_path, {"a": {}, "b": only[0], "c": only[1]})
    assert [ranking.winner for ranking in report.results.rankings] == ["b", "c"]
    assert [finding.partition(",")[0] for finding in report.answer.findings[:2]] == [
        "b is the best on relations",
        "c is the best on arithmetic",
    ]


def test_learners_that_share_no_task_are_ranked_on_each(tmp_path):
    scores = {"first": {"a": 0.5, "b": 0.9}, "second": {"c": 0.7, "d": 0.7}}
    document = {
        "name": "apart",
        "seeds": 8,
        "task": [{"kind": "sfst", "label": task, "states": 20 + len(task)} for task in scores],
        "learners": [
            {"kind": "lstm", "label": label, "task": task, "hidden": ord(label)}
            for task in scores
            for label in scores[task]
        ],
    }

    def outcome_of(run):
        return outcome(scores[run.cell["task.label"]][run.label], {"fingerprint": str(run.seed)})

    (finding, *_), *_ = told(fill(tmp_path, document, outcome_of))[0]
    assert "the best is b on first. No learner is surely the best on second." in finding


def test_one_seed_gives_only_a_least_number_of_seeds(tmp_path):
    models = {"a": {"score": 0.9, "weights": 1000}, "b": {"score": 0.5, "weights": 1000}}
    answer, _ = told(comparison(tmp_path, models, finished=1))
    assert answer.findings[0].endswith("It takes at least 6 seeds to decide, and this study has 1.")


def test_a_tie_on_one_seed_asks_for_seeds_and_not_for_a_harder_task(tmp_path):
    models = {name: {"score": 0.6, "weights": 1000} for name in ("one", "other")}
    findings = " ".join(told(comparison(tmp_path, models, seeds=1))[0].findings)
    assert "It takes at least 6 seeds to decide, and this study has 1." in findings


def test_the_trained_lengths_are_scored_on_rows_of_those_lengths(tmp_path):
    """A network that reads a long source first fails at its first positions too."""

    def scores(length, accuracy):
        entry = {"rows": 40, "token_accuracy": accuracy, "exact_match": accuracy}
        return {
            "by_source_length": [entry | {"length": length}],
            "by_position": [entry | {"position": place + 1} for place in range(length)],
        }

    figures = scores(50, 0.5) | {"answer": "aligned", "token_accuracy": 0.5}
    figures["by_test_set"] = [
        figures | {"test_set": "test"},
        scores(10, 1) | {"test_set": "trained-lengths"},
    ]
    study = {"name": "s", "task": {"kind": "parity"}, "learners": [{"kind": "lstm-small"}]}
    store = fill(
        tmp_path, study, lambda run: outcome(0.5, {"longest_trained_source": 10}, **figures)
    )
    (cell,) = read_report(store).results.cells
    assert (cell.score, cell.criterion.trained_score(cell.runs[0])) == (0.5, 1)
