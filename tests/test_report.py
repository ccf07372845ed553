"""Reports of made-up results, so that what they must say is known."""

import base64
import json
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from made_up import figures_in, fill, outcome, told

import compolab
from compolab.core.spelling import percent
from compolab.report.contents import read_report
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
            train_exact_match=score,
            curve=[{"step": step, "loss": 1 / step, "batch_exact_match": score} for step in (1, 2)],
            by_length=[{"length": length, "rows": 25, "exact_match": score} for length in (3, 4)],
        )

    return fill(path, document, outcome_of)


def table(folder, name):
    return told(Store(folder))[1][name]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [
            value
            for name, value in attributes
            if name in ("src", "srcset", "href") and value[0] != "#"
        ]

    def handle_data(self, data):
        self.text += data

    @property
    def runs(self):
        return json.loads(re.search(r'{"headings".*', self.text)[0])["runs"]


def test_the_page_is_whole_escaped_and_repeatable(tmp_path):
    folder_with(
        tmp_path,
        {10: [1, 0.99, 0.98], 200: [0.1, None, 0.12]},
        **{"task.empty_output": [False, True]},
    )
    page = Page(compolab.write_report(tmp_path))
    assert not page.tags & {"i", "red"}
    assert all(text in page.text for text in (LABEL, "<b>made up</b>", "reason: <i>broke</i>"))
    assert [run[-1][3] for run in page.runs].count("never fitted") == 4
    assert all(address.startswith("data:") for address in page.addresses)
    pictures = [
        base64.b64decode(address.partition(",")[2])
        for address in page.addresses
        if address.startswith("data:image/")
    ]
    assert {ElementTree.fromstring(picture).tag[-3:] for picture in pictures} == {"svg"}
    assert len(pictures) == len(list(tmp_path.glob("figures/*.svg"))) + 1  # for phones
    assert (tmp_path / "figures/coverage.pdf").read_bytes().startswith(b"%PDF")

    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    users_file = tmp_path / "figures/complexity-2.svg"
    users_file.write_bytes(before.setdefault(users_file, b"a figure that no report wrote"))
    compolab.write_report(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


FALL = {80: [0.1, 0.11, 0.12], 10: [1, 0.99, 0.98]}


def test_the_sentence_the_table_and_the_figure_show_the_claim(tmp_path):
    report = read_report(store := folder_with(tmp_path, FALL))
    (trend,) = report.results.trends
    assert (trend.before, trend.after, trend.decided) == (
        pytest.approx(0.99),
        pytest.approx(0.11),
        True,
    )
    assert re.findall(r"[\d.]+%", report.answer.findings[0]) == ["99.0%", "11.0%"]
    (row,) = told(store)[1]["trends"]
    assert (row["from"], row["to"], row["difference"]) == ("99.0%", "11.0%", "−88.0 points")
    means = [row["score"] for row in report.answer.chart.data if row["seed"] is None]
    assert means == [trend.before, trend.after]


def test_runs_are_shown_where_an_interval_would_mislead(tmp_path):
    scores = {10: [1, 0, 1], 20: [0.5, 0.51, 0.52], 30: [0, 0, 0]}
    folder_with(tmp_path, scores)
    assert [[row["95% interval"], row["runs"]] for row in table(tmp_path, "summary")] == [
        ["–", "0, 100, 100%"],
        ["48.5 to 53.5%", "–"],
        ["–", "–"],
    ]


def test_failed_and_missing_runs_are_declared_and_never_solved(tmp_path):
    answer, _ = told(folder_with(tmp_path, {10: [1, None, 0.9], 20: [0.5]}))
    assert [[row["test"], row["solved"]] for row in table(tmp_path, "summary")] == [
        ["95.0%", "2 of 3 (1 failed)"],
        ["50.0%", "0 of 1"],
    ]
    failed, missing = answer.caveats[:2]
    assert (figures_in(failed), figures_in(missing)) == ([1], [4, 6])
    assert "<i>broke</i>" in failed


@pytest.mark.parametrize("scores", [[None], [0.0]])
def test_a_single_run_still_gives_a_page(tmp_path, scores):
    folder_with(tmp_path, {10: scores})
    page = Page(compolab.write_report(tmp_path))
    assert len(page.runs) == 1
    assert re.findall(r"(\d+) runs?, (\d+) learner", page.text) == [("1", "1")]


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
    assert table(tmp_path / "out", "summary") == [
        {"learner": "lookup", "train": "100%", "test": "50.0%", "solved": "0 of 6"}
    ]
    assert table(tmp_path / "out", "profile")[0]["exact match (%)"] == "50.0"
    report = read_report(Store(tmp_path / "out"))
    assert [cell.is_one_result for cell in report.results.cells] == [True]
    assert ["lookup" in caveat for caveat in report.answer.caveats] == [True]


def test_a_run_that_is_right_only_at_some_complexities_is_not_solved(tmp_path):
    curves = {"gru": (1, 1, 1, 1), "srn": (1, 0, 0.2, 1), "cnn": (1, 1, 1, 0)}
    learners = [{"kind": kind} for kind in curves]

    def outcome_of(run):
        entries = [
            {"complexity": level, "exact_match": score, "trained": level == 1}
            | {"rows": 50, "overlap": 0, "mse": None}
            for level, score in enumerate(curves[run.learner["kind"]], 1)
        ]
        return outcome(0.7, {"fingerprint": str(run.seed)}, by_complexity=entries)

    document = {"name": "gaps", "seeds": 2, "task": {"kind": "relations"}, "learners": learners}
    report = read_report(fill(tmp_path, document, outcome_of))
    solved = {row["learner"]: row["solved"] for row in table(tmp_path, "summary")}
    assert solved == {"gru": "2 of 2", "srn": "0 of 2", "cnn": "0 of 2"}
    failed_at = {
        cell.learner: [cell.criterion.failed_complexities(run) for run in cell.runs]
        for cell in report.results.cells
    }
    assert failed_at == {"gru": [[], []], "srn": [[2, 3], [2, 3]], "cnn": [[4], [4]]}
    # The answer counts the two runs that fail only below the greatest complexity, and says where.
    sentences = " ".join([*report.answer.findings, *report.answer.caveats]).split(". ")
    assert [2, 2, 3] in map(figures_in, sentences)


def test_the_answer_is_short_however_large_the_study(cli):
    learners = [{"kind": "lstm", "label": f"my layer, size {n}", "hidden": n} for n in range(1, 14)]
    document = {"name": "large", "seeds": 2, "task": {"kind": "sfst"}, "learners": learners}
    document["sweep"] = {"task.states": [2, 20], "task.sampler": ["dense", "matrix"]}

    def outcome_of(run):
        data = {"fingerprint": str((run.cell, run.seed)), "mean_examples": 900 / run.task["states"]}
        return outcome(min(1, run.learner["hidden"] / run.task["states"]), data)

    fill(Path("out"), document, outcome_of)
    printed = cli("report out").out.partition("Results:")[0]
    findings = [text for text in printed.strip().split("\n\n") if not text.startswith("Caveat")]
    assert 1 < len(findings) <= 3
    assert 40 < len(" ".join(findings).split()) <= 120


def test_what_has_nothing_to_show_is_left_out(tmp_path):
    document = {"name": "one", "seeds": 2, "task": {"kind": "sfst"}, "learners": [{"kind": "lstm"}]}
    one_point = {
        "curve": [{"step": 1, "loss": 1, "batch_exact_match": 0}],
        "by_length": [{"length": 3, "rows": 50, "exact_match": 1}],
    }
    fill(tmp_path, document, lambda run: outcome(1, {"fingerprint": str(run.seed)}, **one_point))
    page = Page(compolab.write_report(tmp_path)).text
    report = read_report(Store(tmp_path))
    (cell,), (finding,) = report.results.cells, report.answer.findings
    assert (cell.score, cell.solved, len(cell.attempts)) == (1, 2, 2)
    assert (figures_in(finding), finding in page) == ([100, 2, 2], True)
    assert not (tmp_path / "figures").exists()
    for path in tmp_path.glob("tables/*.csv"):
        columns = zip(*(row.values() for row in table(tmp_path, path.stem)), strict=True)
        assert all(set(column) != {"–"} for column in columns)
    with pytest.raises(compolab.CompolabError, match="no figure"):
        compolab.load_figure(tmp_path)


def test_a_figure_comes_with_its_numbers_and_can_be_restyled(tmp_path):
    compolab.write_report(folder_with(tmp_path, FALL).folder)
    numbers = pl.read_csv(tmp_path / "figures/sweep.csv")
    means = numbers.filter(pl.col("seed").is_null()).select("task.states", "score")
    assert means.to_numpy().ravel().tolist() == pytest.approx([10, 0.99, 80, 0.11])
    assert sorted(numbers.drop_nulls("seed")["score"]) == sorted(FALL[10] + FALL[80])
    figure = compolab.load_figure(tmp_path)
    assert figure.axes[0].lines[0].get_xydata().tolist() == means.to_numpy().tolist()
    figure.axes[0].set_xlabel("Size")
    figure.savefig(tmp_path / "own.png")  # with the dollar signs of LABEL, outside our style
    for path in tmp_path.glob("figures/*.svg"):
        assert len(pl.read_csv(path.with_suffix(".csv"))) > 1
    with pytest.raises(compolab.CompolabError, match="Did you mean 'coverage'"):
        compolab.load_figure(tmp_path, "coverag")
