"""Comparisons and exported tables, on made-up results."""

import re

import pytest
from made_up import fill, outcome, told
from scipy import stats

import compolab
from compolab.analysis.intervals import sign_test
from compolab.core.spelling import TextTable
from compolab.report.exports import as_csv, as_markdown
from compolab.report.latex import as_latex


def study(folder, scores, sizes=(100,)):
    """A study whose runs score `scores[label][seed]`. None has diverged."""
    document = {
        "name": "made up",
        "seeds": len(scores["a"]),
        "task": {"kind": "sfst"},
        "sweep": {"task.size": list(sizes)},
        "learners": [{"kind": "lstm", "label": label, "hidden": ord(label)} for label in scores],
    }
    return fill(
        folder,
        document,
        lambda run: outcome(scores[run.label][run.seed], {"fingerprint": str(run.seed)}),
    )


def test_six_machines_can_decide_and_a_diverged_run_is_unsolved(tmp_path):
    scores = {"a": [1, 1, 1, 0.95, 0.5, 1], "b": [0.1, 0.2, None, 0.92, 0.4, 0]}
    _, found = told(study(tmp_path, scores))
    assert [found["comparisons"][0][key] for key in ("first ahead", "verdict")] == [
        "6",
        "a is better",
    ]
    assert [(row["solved"], row["share solved, 95% interval"]) for row in found["summary"]] == [
        ("5 of 6", "35 to 100%"),
        ("1 of 6 (1 failed)", "0 to 65%"),
    ]


def test_more_runs_on_the_same_few_machines_stay_undecided(tmp_path):
    _, found = told(study(tmp_path, {"a": [1, 1, 1], "b": [0, 0, 0]}, sizes=(100, 200, 300)))
    assert [(row["machines"], row["verdict"]) for row in found["comparisons"]] == [
        ("3", "undecided")
    ] * 4
    page = compolab.write_report(tmp_path).read_text()
    assert page.count("undecided") == page.count("takes 6 machines to decide") == 1
    assert {path.suffix for path in tmp_path.glob("tables/comparisons.*")} == {
        ".csv",
        ".md",
        ".tex",
    }
    assert "better than places" not in found["ranking"][0]


def test_the_ranking_claims_only_the_pairs_that_are_decided(tmp_path):
    scores = {"a": [0.5, 0.4] * 3, "b": [1] * 6, "c": [0.4, 0.48] * 3}
    answer, found = told(study(tmp_path, scores))
    assert [list(row.values()) for row in found["ranking"]] == [
        ["1", "b", "100%", "6 of 6", "2, 3"],
        ["2", "a", "45.0%", "0 of 6", "–"],
        ["3", "c", "44.0%", "0 of 6", "–"],
    ]
    assert answer.findings == [
        "By mean exact match, the ranking is b (100%), a (45.0%) and c (44.0%). A sign test over 6 "
        "machines confirms the first place, but not the whole order."
    ]


def test_the_ranking_says_where_the_sign_test_disagrees_with_the_means(tmp_path):
    answer, found = told(study(tmp_path, {"a": [1] + [0.1] * 9, "b": [0.15] * 10}))
    assert "a (19.0%), then b (15.0%). A sign test over 10 machines reverses" in answer.findings[0]
    assert [row["better than places"] for row in found["ranking"]] == ["–", "1"]


def test_a_learner_does_not_lead_on_the_one_run_that_did_not_diverge(tmp_path):
    _, found = told(study(tmp_path, {"a": [1, None, None], "b": [0.8] * 3, "c": [None] * 3}))
    assert [list(row.values())[1:3] for row in found["ranking"]] == [
        ["b", "80.0%"],
        ["a", "33.3%"],
        ["c", "failed"],
    ]


@pytest.mark.parametrize(("wins", "losses"), [(5, 0), (6, 0), (9, 3), (4, 4), (0, 11)])
def test_the_sign_test(wins, losses):
    assert sign_test(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_users_words_stay_text_in_every_export():
    table = TextTable(["name", "score"], [["[=\\input{x}|$a_b$&<i>#~^\n", "99.5%"], ["=1+1", "-3"]])
    assert as_latex(table).splitlines()[4] == (
        r"{[}=\textbackslash{}input\{x\}\textbar{}\$a\_b\$\&\textless{}i\textgreater{}\#"
        r"\textasciitilde{}\textasciicircum{}@U+000A@ & 99.5\% \\"
    )
    assert as_csv(table).endswith("'=1+1,-3\n")
    row = as_markdown(table).splitlines()[2]
    assert not set(re.sub(r"\\.", "", row).replace("|", "", 3)) & set("|<[$_&")
