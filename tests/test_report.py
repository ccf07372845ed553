"""Reports of made-up results, so that what they must say is known."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import compolab
from compolab.core.spelling import percent
from compolab.report.findings import findings, problems
from compolab.report.summary import summary_table
from compolab.studies.loading import load_study
from compolab.studies.plan import plan
from compolab.studies.store import Store

LABEL = "_<script>$\\x$ & [red]"


def folder_with(path, accuracies, **sweep):
    """A study with three seeds, whose runs score `accuracies[states][seed]`. None is a failure."""
    document = {
        "name": "<b>made up</b>",
        "seeds": 3,
        "task": {"kind": "sfst"},
        "sweep": {"task.states": list(accuracies), **sweep},
        "learners": [{"kind": "lstm", "label": LABEL}],
    }
    study, store = load_study(document, {}), Store(path)
    runs = plan(study)
    store.begin(study, runs)
    for run in runs:
        states = run.task["states"]
        if run.seed >= len(accuracies[states]):
            continue
        score = accuracies[states][run.seed]
        outcome = {"status": "failed", "error": "<i>broke</i>", "versions": {"compolab": "0"}}
        if score is not None:
            data = {
                "states": states,
                "transitions": 10 * states,
                "input_symbols": 10,
                "fingerprint": run.run_id,
            }
            scores = {
                "exact_match": score,
                "train_exact_match": score,
                "test_rows": 50,
                "reached_limit": 0,
            }
            outcome |= {
                "status": "ok",
                "error": None,
                "data": data
                | {"mean_examples": 8000 / states + run.seed, "min_examples": 100 // states},
                "scores": scores
                | {
                    "curve": [
                        {"step": step, "loss": 1 / step, "batch_exact_match": score}
                        for step in (1, 2)
                    ],
                    "by_length": [
                        {"length": length, "rows": 25, "exact_match": score} for length in (3, 4)
                    ],
                },
            }
        store.save(run, outcome)
    return store


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_whole_escaped_and_repeatable(tmp_path):
    folder_with(
        tmp_path,
        {10: [1, 0.99, 0.98], 200: [0.1, None, 0.12]},
        **{"task.empty_output": [False, True]},
    )
    page = Page(compolab.write_report(tmp_path))
    assert not page.tags & {"script", "b", "i"}
    assert all(text in page.text for text in (LABEL, "<b>made up</b>", "failed: <i>broke</i>"))
    assert len(re.findall(r"never fitted\s*\n", page.text)) == 4
    assert all(address.startswith("data:") for address in page.addresses)
    pictures = [base64.b64decode(address.partition(",")[2]) for address in page.addresses[1:]]
    assert [ElementTree.fromstring(picture).tag[-3:] for picture in pictures] == ["svg"] * 7
    assert (tmp_path / "figures/coverage.pdf").read_bytes().startswith(b"%PDF")

    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    (tmp_path / "figures/complexity-2.svg").write_text("of an earlier report")
    compolab.write_report(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_a_clear_fall_is_stated_with_its_coverage(tmp_path):
    text = " ".join(
        findings(folder_with(tmp_path, {80: [0.1, 0.11, 0.12], 10: [1, 0.99, 0.98]}).read())
    )
    assert (
        "falls from 99.0% at 10 states (801 examples per transition) to 11.0% at 80 states" in text
    )
    assert "3 of 6 runs" in text
    assert "at least 800 examples per transition, and never with 102 or fewer" in text
    assert "3 runs never fitted" in text


def test_a_difference_within_the_noise_is_not_claimed(tmp_path):
    text = " ".join(findings(folder_with(tmp_path, {10: [1, 0.1, 1], 20: [0, 1, 0.1]}).read()))
    assert "falls" not in text
    assert "too few to decide" in text


def test_failed_and_missing_runs_are_declared_and_never_solved(tmp_path):
    stored = folder_with(tmp_path, {10: [1, None, 0.9], 20: [0.5]}).read()
    assert [row[-3:] for row in summary_table(stored, brief=True).rows] == [
        ["95.0%", "31–100%", "2 of 3 (1 failed)"],
        ["50.0%", "–", "0 of 1"],
    ]
    assert [problem[:16] for problem in problems(stored)] == [
        "1 run failed. Me",
        "Only 4 of 6 runs",
    ]


@pytest.mark.parametrize("scores", [[None], [0.0]])
def test_a_single_run_still_gives_a_page(tmp_path, scores):
    folder_with(tmp_path, {10: scores})
    assert "1 run, 1 learner" in Page(compolab.write_report(tmp_path)).text


def test_a_damaged_result_is_named(tmp_path):
    folder_with(tmp_path, {10: [1]})
    (path,) = (tmp_path / "runs").iterdir()
    path.write_text("{")
    with pytest.raises(compolab.CompolabError, match=f"{path.name} is damaged"):
        compolab.write_report(tmp_path)


def test_percentages_never_round_to_all_or_nothing():
    assert list(map(percent, (4.74, 1, 0.99999, 0.00001, 0))) == [
        "474%",
        "100%",
        "99.9%",
        "0.1%",
        "0%",
    ]


def test_repeats_of_one_result_on_fixed_data_get_no_interval(tmp_path):
    for name, rows in (("train", "a\ta\nb\tb\n"), ("test", "a\ta\nc\tc\n")):
        (tmp_path / f"{name}.tsv").write_text(rows)
    task = {"kind": "files", **{name: tmp_path / f"{name}.tsv" for name in ("train", "test")}}
    study = {"name": "fixed", "seeds": 6, "task": task, "learners": [{"kind": "lookup"}]}
    compolab.run_study(study, tmp_path / "out", workers=1)
    stored = Store(tmp_path / "out").read()
    assert summary_table(stored)[:2] == (
        ["learner", "train", "test", "solved"],
        [["lookup", "100%", "50.0%", "0 of 6"]],
    )
    assert "its seeds only repeat one result" in findings(stored)[0]


def test_a_new_report_removes_only_its_own_outdated_tables(tmp_path):
    folder_with(tmp_path / "out", {10: [1.0]})
    outdated = tmp_path / "out/tables/complexity-1.csv"
    outdated.parent.mkdir()
    outdated.write_text("of runs that the study no longer has")
    outdated.with_name("notes.csv").write_text("the user's own")
    compolab.write_report(tmp_path / "out")
    assert {path.stem for path in outdated.parent.iterdir()} == {"summary", "notes"}
