"""Comparisons and exported tables, on made-up results."""

import csv
import re

import pytest
from made_up import fill, outcome
from scipy import stats

import compolab
from compolab.analysis.intervals import sign_test
from compolab.core.spelling import TextTable
from compolab.report.exports import as_csv, as_latex, as_markdown


def tables(folder, scores, sizes=(100,)):
    """The exported tables of a study whose runs score `scores[label][seed]`. None has diverged."""
    document = {
        "name": "made up",
        "seeds": len(scores["a"]),
        "task": {"kind": "sfst"},
        "sweep": {"task.size": list(sizes)},
        "learners": [{"kind": "lstm", "label": label, "hidden": ord(label)} for label in scores],
    }
    fill(
        folder,
        document,
        lambda run: outcome(scores[run.label][run.seed], {"fingerprint": str(run.seed)}),
    )
    compolab.write_report(folder)
    return {
        path.stem: list(csv.DictReader(path.read_text().splitlines()))
        for path in folder.glob("tables/*.csv")
    }


def test_six_machines_can_decide_and_a_diverged_run_is_unsolved(tmp_path):
    found = tables(tmp_path, {"a": [1, 1, 1, 0.95, 0.5, 1], "b": [0.1, 0.2, None, 0.92, 0.4, 0]})
    assert [found["comparisons"][0][key] for key in ("first ahead", "verdict")] == [
        "6",
        "a is better",
    ]
    assert [(row["solved"], row["exact interval"]) for row in found["summary"]] == [
        ("5 of 6", "35 to 100%"),
        ("1 of 6 (1 failed)", "0 to 65%"),
    ]
    assert {path.suffix for path in tmp_path.glob("tables/summary.*")} == {".csv", ".md", ".tex"}


def test_more_runs_on_the_same_few_machines_stay_undecided(tmp_path):
    found = tables(tmp_path, {"a": [1, 1, 1], "b": [0, 0, 0]}, sizes=(100, 200, 300))
    assert [(row["machines"], row["verdict"]) for row in found["comparisons"]] == [
        ("3", "undecided")
    ] * 4
    assert "takes 6 machines to decide" in (tmp_path / "report.html").read_text()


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
