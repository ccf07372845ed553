"""Reports of made-up results, so that what they must say is known."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from made_up import fill, outcome

import compolab
from compolab.api.jobs import build_report, thresholds_of
from compolab.core.spelling import percent
from compolab.report.groups import GroupedResults
from compolab.report.summary import summary_table
from compolab.studies.store import Store

LABEL = "_<script>$\\x$ & [red]"


def folder_with(path, accuracies, on_training=None, **sweep):
    """A study with three seeds, whose runs score `accuracies[states][seed]`. None is a failure.

    They score the same on their training rows, unless `on_training` has them in the same form.
    """
    document = {
        "name": "<b>made up</b>",
        "seeds": 3,
        "task": {"kind": "sfst"},
        "sweep": {"task.states": list(accuracies), **sweep},
        "learners": [{"kind": "lstm", "label": LABEL}],
    }

    def outcome_of(run):
        states = run.task["states"]
        if run.seed >= len(accuracies[states]):
            return None
        score = accuracies[states][run.seed]
        data = {"states": states, "transitions": 10 * states, "input_symbols": 10}
        data |= {"mean_examples": 8000 / states + run.seed, "min_examples": 100 // states}
        return outcome(
            score,
            data | {"fingerprint": run.run_id},
            train_exact_match=(on_training or accuracies)[states][run.seed],
            curve=[{"step": step, "loss": 1 / step, "batch_exact_match": score} for step in (1, 2)],
            by_length=[{"length": length, "rows": 25, "exact_match": score} for length in (3, 4)],
        )

    return fill(path, document, outcome_of)


def findings(store):
    return " ".join(build_report(store.folder).findings)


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
    assert [ElementTree.fromstring(picture).tag[-3:] for picture in pictures] == ["svg"] * 6
    assert (tmp_path / "figures/coverage.pdf").read_bytes().startswith(b"%PDF")

    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    (tmp_path / "figures/complexity-2.svg").write_text("of an earlier report")
    compolab.write_report(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


FALL = {80: [0.1, 0.11, 0.12], 10: [1, 0.99, 0.98]}


def test_a_fall_in_runs_that_fitted_is_put_down_to_coverage(tmp_path):
    text = findings(folder_with(tmp_path, FALL, dict.fromkeys(FALL, (1, 1, 1))))
    assert (
        "falls from 99.0% at 10 states (801 examples per transition) to 11.0% at 80 states" in text
    )
    assert "3 of 6 runs" in text
    assert "at least 800 examples per transition, and never with 102 or fewer" in text
    assert "needs about 286 examples" in text


def test_a_fall_in_runs_that_never_fitted_is_put_down_to_training(tmp_path):
    text = findings(folder_with(tmp_path, FALL))
    assert "training was the limit: 3 of its 3 unsolved runs never fitted" in text
    assert not re.search("needs|at least 800", text)
    rows = thresholds_of(build_report(tmp_path))
    assert {(row["threshold"], row["limited_by_training"]) for row in rows} == {(None, True)}
    assert "training was the limit" in (tmp_path / "tables/thresholds.csv").read_text()


def test_a_few_runs_that_never_fitted_do_not_move_the_threshold(tmp_path):
    scores = FALL | {20: [0.5]}
    text = findings(folder_with(tmp_path, scores, dict.fromkeys(FALL, (1, 1, 1)) | {20: [0.5]}))
    assert "needs about 286 examples" in text
    assert "leaves out 1 run that never fitted" in text


def test_a_difference_within_the_noise_is_not_claimed(tmp_path):
    text = findings(folder_with(tmp_path, {10: [1, 0.1, 1], 20: [0, 1, 0.1]}))
    assert "falls" not in text
    assert "too few to decide" in text


def test_runs_are_shown_where_an_interval_would_mislead(tmp_path):
    scores = {10: [1, 0, 1], 20: [0.5, 0.51, 0.52], 30: [0, 0, 0]}
    headings, rows, _ = summary_table(GroupedResults(folder_with(tmp_path, scores).read()))
    place = headings.index("95% interval")
    assert [row[place : place + 2] for row in rows] == [
        ["–", "0, 100, 100%"],
        ["48.5 to 53.5%", "–"],
        ["–", "–"],
    ]


def test_failed_and_missing_runs_are_declared_and_never_solved(tmp_path):
    folder_with(tmp_path, {10: [1, None, 0.9], 20: [0.5]})
    report = build_report(tmp_path)
    assert [row[-2:] for row in summary_table(report.results, brief=True).rows] == [
        ["95.0%", "2 of 3 (1 failed)"],
        ["50.0%", "0 of 1"],
    ]
    assert [problem[:16] for problem in report.problems] == ["1 run failed. Me", "Only 4 of 6 runs"]


def test_one_change_at_a_time_gives_the_effect_of_each(tmp_path):
    document = {
        "name": "limits",
        "seeds": 3,
        "vary": "one-at-a-time",
        "task": {"kind": "sfst"},
        "sweep": {"task.train_rows": [10, 100], "learner.steps": [5, 50], "learner.hidden": [2, 4]},
        "learners": [{"kind": "lstm"}],
    }

    def outcome_of(run):
        gain = 0.5 * (run.learner["steps"] == 50) - 0.1 * (run.learner["hidden"] == 4)
        noise = 0.01 * (run.seed - 1) * (run.task["train_rows"] == 100)
        return outcome(0.2 + 0.1 * run.seed + gain + noise, {})

    store = fill(tmp_path, document, outcome_of)
    assert store.read().planned == 3 * 4
    data, steps, size = build_report(tmp_path).findings[:3]
    assert re.search("train_rows 100 in place of train_rows 10 .*−2.5 to 2.5.*undecided", data)
    assert re.search(
        r"steps 50 in place of steps 5 .*\+50 points \(the same in 3 pairs of runs\): it helps",
        steps,
    )
    assert re.search("hidden 4 .*−10 points.*it hurts", size)


@pytest.mark.parametrize("scores", [[None], [0.0]])
def test_a_single_run_still_gives_a_page(tmp_path, scores):
    folder_with(tmp_path, {10: scores})
    assert "1 run, 1 learner" in Page(compolab.write_report(tmp_path)).text


def test_a_damaged_result_is_named(tmp_path):
    folder_with(tmp_path, {10: [1]})
    (path,) = (tmp_path / "runs").iterdir()
    path.write_text(path.read_text().replace('"versions"', '"other"'))
    with pytest.raises(compolab.CompolabError, match=f"{path.name} .* versions is missing"):
        compolab.write_report(tmp_path)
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
    store = Store(tmp_path / "out")
    assert summary_table(GroupedResults(store.read()))[:2] == (
        ["learner", "train", "test", "solved"],
        [["lookup", "100%", "50.0%", "0 of 6"]],
    )
    assert "its seeds only repeat one result" in findings(store)


def test_a_new_report_removes_only_its_own_outdated_tables(tmp_path):
    folder_with(tmp_path / "out", {10: [1.0]})
    outdated = tmp_path / "out/tables/complexity-1.csv"
    outdated.parent.mkdir()
    outdated.write_text("of runs that the study no longer has")
    outdated.with_name("notes.csv").write_text("the user's own")
    compolab.write_report(tmp_path / "out")
    assert {path.stem for path in outdated.parent.iterdir()} == {"summary", "by-length", "notes"}
