"""The report in a browser, on a desk and on a phone, in the light scheme and the dark."""

import io
import re
import shutil
from functools import cache

import made_up_studies
import polars as pl
import pytest
from browsing import HEIGHT, VIEWS, column, downloaded, open_all, open_runs, serious_findings
from made_up import figures_in
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

import compolab
from compolab.report.contents import read_report
from compolab.report.sections import mistakes
from compolab.studies.store import Store

TASK = {"kind": "sfst", "states": 3, "input_symbols": 3, "size": 300}
STUDY = {
    "name": "browsed",
    "seeds": 2,
    "task": TASK | {"train_lengths": "1-10", "test_lengths": "70", "test_rows": 30},
    "sweep": {"task.train_rows": [3, 200]},
    "learners": [{"kind": "ostia"}, {"kind": "window"}],
}


WORDS = {"train": "犬\t犬 声\n鳥\t犬 声\n", "test": "שלום עולם\t犬 שלום עולם\n"}
NUMBERS = {"train": "a\t-3\nb\t-3\nc\t4\n", "test": "d\t-12\n"}
NEEDS = {"sure": [6, 7, 8, 9, 12], "unsure": [30, 35, 50, 60, 900]}
MODELS = {"mine": {"score": 0.95, "weights": 1000}, "theirs": {"score": 0.6, "weights": 9000}}


def run_on_files(folder):
    tasks = []
    for label, files in (("слова", WORDS), ("numbers", NUMBERS)):
        paths = {name: folder.with_name(f"{label}-{name}.tsv") for name in files}
        for name, path in paths.items():
            path.write_text(files[name], encoding="utf-8")
        tasks.append({"kind": "files", "label": label, **paths})
    tasks[1]["answer"] = "integer"
    study = {"name": "files", "task": tasks, "learners": [{"kind": "most-frequent"}]}
    compolab.run_study(study, folder, workers=1, progress=False)


MAKERS = {
    "browsed": lambda folder: compolab.run_study(STUDY, folder, workers=1, progress=False),
    "files": run_on_files,
    "search": lambda folder: made_up_studies.search(folder, NEEDS),
    "comparison": lambda folder: made_up_studies.comparison(folder, MODELS, seeds=4, finished=2),
    "large": made_up_studies.large_sweep,
    "integers": made_up_studies.integers,
}


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory):
    @cache
    def make(name):
        MAKERS[name](folder := tmp_path_factory.mktemp(name) / "out")
        if not (folder / "report.html").exists():
            compolab.write_report(folder)
        # As it reaches a reader, with no other file beside it.
        shutil.copy(folder / "report.html", folder.with_name("alone.html"))
        return folder

    return make


@pytest.fixture(scope="module", params=VIEWS, ids=lambda view: f"{view[0]}-{view[1]}")
def view(request):
    return request.param


@pytest.fixture(scope="module")
def page(browser, view):
    width, scheme = view
    page = browser.new_page(viewport={"width": width, "height": HEIGHT}, color_scheme=scheme)
    page.set_default_timeout(20_000)
    page.context.grant_permissions(["clipboard-read"])
    yield page
    page.close()


@pytest.fixture
def show(page, folder_of):
    """Opens a study's page, and gives its folder. An error of the page's script fails the test."""
    errors = []

    def on_error(error):
        errors.append(error)

    def open_page(name):
        page.goto(folder_of(name).with_name("alone.html").as_uri())
        return folder_of(name)

    page.on("pageerror", on_error)
    yield open_page
    page.remove_listener("pageerror", on_error)
    assert not errors


@pytest.mark.parametrize("name", MAKERS)
def test_the_answer_is_on_the_first_screen_of_an_accessible_page(page, show, view, name):
    show(name)
    findings, picture = page.locator(".findings"), page.locator("#answer img")
    box = findings.bounding_box()
    assert 0 < box["height"] < HEIGHT - box["y"]
    assert "series" not in findings.inner_text()
    assert picture.evaluate("picture => picture.naturalWidth") > 0
    if view[0] > 1000:
        assert picture.bounding_box()["y"] + picture.bounding_box()["height"] < HEIGHT
    assert page.locator("details[open]").count() == 1
    open_all(page)
    assert page.evaluate("document.documentElement.scrollWidth") == view[0]
    page.locator(".run").first.click()
    # Later rows repeat the markup of the first, and axe takes long over thousands of entries.
    page.add_style_tag(content=":is(tbody > tr, .detail dl):nth-child(n + 4) { display: none; }")
    assert serious_findings(page) == []


def test_the_scheme_is_the_readers_and_axe_would_notice_a_pale_text(page, show, view):
    show("files")
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (max(figures_in(ground.replace(",", " "))) < 50) == (view[1] == "dark")
    assert ("invert" in page.evaluate("getComputedStyle(document.images[0]).filter")) == (
        view[1] == "dark"
    )
    page.evaluate("document.querySelector('h1').style.color = 'var(--faint)'")
    assert [name for name, _ in serious_findings(page)] == ["color-contrast"]


def test_the_winner_is_named_with_how_sure_that_is_and_leads_to_its_runs(page, show):
    show("large")
    finding = page.locator(".findings li", has_text="is the best")
    assert finding.inner_text().startswith("ostia-evidence is the best, with 95% confidence")
    assert figures_in(finding.inner_text())[-1] == 10  # seeds
    assert finding.get_by_role("link").all_inner_texts() == ["ostia-evidence", "ostia"]
    finding.get_by_role("link").first.focus()
    page.keyboard.press("Enter")
    page.get_by_text("40 of 120 runs").wait_for()
    assert set(column(page, "learner")) == {"ostia-evidence"}
    assert page.evaluate("document.activeElement.ariaLabel") == "Runs"
    page.get_by_role("link", name="Ranking").click()
    page.wait_for_function("() => document.activeElement.textContent === 'Ranking'")
    page.get_by_label("Learners in order", exact=True).get_by_text("ostia-tolerant").last.click()
    page.wait_for_function("() => document.activeElement.ariaLabel === 'Runs'")
    assert set(column(page, "learner")) == {"ostia-tolerant"}


def test_the_sentence_on_a_threshold_agrees_with_its_figure(page, show):
    show("search")
    _, numbers = downloaded(page, page.locator("#answer").get_by_label("Download CSV"))
    drawn = pl.read_csv(io.BytesIO(numbers)).filter(pl.col("seed").is_null())
    sure, unsure = drawn.sort("learner").iter_rows(named=True)
    told = re.findall(
        r"(\w+) solves half of the 5 machines (.*?)\.(?: |$)", page.inner_text(".findings")
    )
    assert {learner: figures_in(text) for learner, text in told} == {
        "sure": pytest.approx([sure["examples"], sure["low"], sure["high"]], abs=0.6),
        "unsure": pytest.approx([unsure["examples"]], abs=0.6),
    }
    assert (unsure["decided"], unsure["low"], unsure["high"]) == (False, None, None)
    assert "never solves the machine of seed 4" in page.inner_text(".findings")


def test_no_dot_of_a_search_hides_another_and_only_a_decided_interval_is_drawn(folder_of):
    (axes,) = (figure := compolab.load_figure(folder_of("search"))).axes
    dots = [each for each in axes.collections if each.get_label() != "interval"]
    (band,) = set(axes.collections) - set(dots)
    assert band.get_paths()[0].vertices[:, 1].max() < 0.5  # in the place of the first learner
    points = axes.transData.transform([point for each in dots for point in each.get_offsets()])
    diameter = dots[0].get_sizes()[0] ** 0.5 * figure.dpi / 72
    assert (len(points), pdist(points).min() > diameter) == (50, True)


def test_a_comparison_tells_its_true_seeds_and_weights_and_only_its_own_learners(page, show):
    show("comparison")
    assert page.inner_text(".scale").endswith("3 learners, 2 seeds")
    first = page.locator(".findings li").first.inner_text()
    assert first.startswith("No learner is surely the best")
    assert first.endswith("About 6 seeds would decide, and this study has 2.")
    weights = page.locator("#chapter-1 tbody", has_text="weights").locator("td")
    assert weights.all_inner_texts() == ["mine", "1,003", "1,007", "theirs", "9,003", "9,007"]
    assert page.locator("table strong").count() == 0
    assert "earlier outputs" not in page.text_content("main")
    runs = open_runs(page)
    runs.get_by_label("learner").select_option("window")
    assert set(column(page, "outcome")) == {"unsolved"}
    assert "Baselines are exempt: they are too simple by design" in page.inner_text("#runs + .note")


def test_the_filter_finds_what_the_rows_show_and_nothing_else(page, show):
    show("large")
    box = open_runs(page).get_by_label("Filter")
    box.fill("evidence")
    assert column(page, "learner") == ["ostia-evidence"] * 40
    for typed in ("4,000", "4000"):
        box.fill(typed)
        assert column(page, "train_rows") == ["4000"] * 30
    box.fill("failed")
    assert column(page, "outcome") == ["failed"] * 2
    page.locator(".run").first.click()
    assert "failed: <i>broke</i>" in page.inner_text(".detail")
    box.fill("broke")
    assert page.locator(".run").count() == 0


def test_all_runs_can_be_shown_and_sorting_leaves_a_run_open(page, show):
    show("large")
    runs = open_runs(page)
    assert page.locator(".run").count() == 100
    page.locator(".run").nth(2).click()
    opened = page.locator(".run").nth(2).inner_text()
    for _ in range(2):
        runs.get_by_role("button", name="test").click()
        assert page.locator(".run:has(+ .detail)").inner_text() == opened
    runs.get_by_role("button", name="Show all 120").click()
    *scores, failed, also_failed = column(page, "test")
    scores = [float(score.rstrip("%")) for score in scores]
    assert (len(scores), failed, also_failed) == (118, "–", "–")
    assert scores == sorted(scores, reverse=True)


def test_figures_and_tables_can_be_taken_from_the_page_alone(page, show):
    folder = show("integers")
    open_all(page)
    offered = page.eval_on_selector_all("a[download]", "links => links.map(link => link.download)")
    figures = {path.name for path in folder.glob("figures/*")}
    assert {"effects.pdf", "complexity.svg"} <= figures <= set(offered)
    assert sum(name.endswith(".tex") for name in offered) == page.locator("table").count()
    for name in ("figures/effects.svg", "figures/complexity.pdf", "tables/profile.tex"):
        link = page.locator(f"a[download='{(path := folder / name).name}']")
        assert downloaded(page, link) == (path.name, path.read_bytes())
    for kind, suffix in (("CSV", "csv"), ("LaTeX", "tex")):
        page.get_by_label(f"Copy {kind}: Learners by tasks").click()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == (folder / f"tables/profile.{suffix}").read_text(encoding="utf-8")
        assert made_up_studies.WIDE_LABEL in copied


@pytest.mark.parametrize(("name", "bold"), [("large", 4), ("comparison", 0)])
def test_the_best_value_is_bold_only_where_it_is_decided(page, show, name, bold):
    show(name)
    rows = page.locator("#chapter-1 tr:has(strong) > :first-child").all_inner_texts()
    assert rows == ["ostia-evidence"] * (bold > 0)
    values = page.locator("#chapter-1 strong").all_inner_texts()
    _, latex = downloaded(page, page.get_by_label("Download LaTeX: Learners by tasks"))
    assert re.findall(r"\\textbf\{([\d.]+)", latex.decode()) == [text.split()[0] for text in values]
    assert len(values) == bold


def test_errors_and_negative_differences_are_told_and_sorted_as_numbers(page, show):
    show("integers")
    finding = page.locator(".findings li").first.inner_text()
    assert re.search(r"MSE changes by −11\S* .*helps; by \+90\S* .*hurts", finding)
    assert page.get_attribute("#answer img", "alt") == "The effect of each change"
    open_all(page)
    assert page.get_by_alt_text("MSE by complexity").evaluate("picture => picture.naturalWidth")
    table = page.get_by_label("Each effect", exact=True)
    for signs in ("−+", "+−"):
        table.get_by_role("button", name="difference").click()
        assert (
            "".join(text[0] for text in table.locator("td:nth-child(4)").all_inner_texts()) == signs
        )
    runs = open_runs(page)
    runs.get_by_role("button", name="MSE").click()
    errors = list(map(float, column(page, "MSE")))
    assert errors == sorted(errors) != sorted(errors, key=str)
    runs.get_by_label("Filter").fill("СЛОЙ 层")
    assert column(page, "learner") == [made_up_studies.WIDE_LABEL] * 18


def test_wrong_predictions_keep_their_signs_their_letters_and_their_order(page, show):
    show("files")
    open_runs(page)
    for run in page.locator(".run").all():
        run.click()
    words, numbers = page.locator(".detail").all()
    assert numbers.locator("mark").all_inner_texts() == ["-12", "-3"]
    assert words.locator("mark").all_inner_texts() == ["שלום", "声"]
    tokens = words.locator(".line").nth(1).locator("> *")
    assert tokens.all_inner_texts() == ["犬", "שלום", "עולם"]
    lefts = [token.bounding_box()["x"] for token in tokens.all()]
    assert lefts == sorted(lefts)


def test_scores_are_in_sight_and_headings_and_names_stay_there(page, show, view):
    show("large")
    for score in page.locator("#chapter-1 tbody").first.locator("td").all():
        box = score.bounding_box()
        assert box["x"] + box["width"] <= view[0]
    frame = open_runs(page).get_by_role("group")
    expect(frame).to_have_class(f"scroll{' continues' * (view[0] < 1000)} continues-below")
    moved = frame.evaluate(
        "frame => (frame.scrollTo(500, 500), [frame.scrollLeft, frame.scrollTop])"
    )
    assert (moved[0] > 0, moved[1]) == (view[0] < 1000, 500)
    corner = frame.bounding_box()
    assert frame.locator("th").last.bounding_box()["y"] == pytest.approx(corner["y"], abs=1)
    assert frame.locator("td").first.bounding_box()["x"] == pytest.approx(corner["x"], abs=1)


def test_a_test_of_length_says_how_far_it_goes(page, show):
    criteria = {cell.criterion for cell in read_report(Store(show("browsed"))).results.cells}
    assert {(criterion.longest_trained, criterion.far_end) for criterion in criteria} == {(10, 70)}
    assert {10, 70} <= set(figures_in(page.inner_text(".findings")))


def test_a_cell_leads_to_its_runs_and_those_to_their_first_departures(page, show):
    folder = show("browsed")
    page.locator("#chapter-1 tr", has_text="window").first.get_by_role("link").last.click()
    page.get_by_text("2 of 8 runs").wait_for()
    assert (column(page, "learner"), column(page, "train_rows")) == (["window"] * 2, ["200"] * 2)
    page.locator(".run").last.click()
    run = compolab.load_results(folder).row(-1, named=True)
    assert (run["learner"], run["task.train_rows"], run["seed"]) == ("window", 200, 1)
    kept = compolab.load_predictions(folder, run["run_id"]).filter(test_set="test", correct=False)
    expected = set()
    for row in kept.select("source", "target", "prediction").rows():
        columns = list(zip(*map(str.split, row), strict=True))
        place = next(place for place, each in enumerate(columns) if each[1] != each[2])
        expected.add(tuple((place, token) for token in columns[place]))
    shown = page.evaluate(
        """[...document.querySelectorAll('.detail dl')].map(row => [...row.querySelectorAll('mark')]
            .map(mark => {
                const boxes = [...mark.parentElement.children];
                const skipped = boxes[0].className ? parseInt(boxes[0].textContent.slice(1)) - 1 : 0;
                return [boxes.indexOf(mark) + skipped, mark.textContent];
            }))"""
    )
    assert len(shown) == min(20, len(kept)) > 3
    assert {tuple(map(tuple, row)) for row in shown} <= expected
    assert f"of {len(kept)} wrong rows" in page.inner_text(".detail")


def test_tables_sort_by_number_and_filter(page, show):
    show("browsed")
    open_runs(page).get_by_role("button", name="score").click()
    scores = [float(each.rstrip("%")) for each in column(page, "score")]
    assert scores == sorted(scores) != sorted(scores, key=str)
    page.locator("#runs").get_by_label("Filter").fill("solved")
    assert column(page, "outcome") == ["solved"] * sum(score >= 90 for score in scores)
    page.locator("#runs").get_by_label("learner").select_option("ostia")
    assert column(page, "learner") == ["ostia"] * 2
    profile = page.locator("#chapter-1 table")
    for first in ("(chance)", "window"):
        profile.get_by_role("button", name="learner").click()
        assert profile.locator("td").first.inner_text() == first


def test_every_cell_has_its_turn_and_a_damaged_file_is_named(
    browser, folder_of, monkeypatch, tmp_path
):
    folder = shutil.copytree(folder_of("browsed"), tmp_path / "out")
    monkeypatch.setattr(mistakes, "MOST_RUNS", 2)
    damaged = compolab.load_results(folder)["run_id"][0]
    (folder / f"predictions/{damaged}.parquet").write_bytes(b"PAR1")
    compolab.write_report(folder)
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())
    open_runs(page)
    for run in page.locator(".run").all()[:2]:
        run.click()
    first, second = page.locator(".detail").all_inner_texts()
    assert "parquet is damaged" in first
    assert ("holds none of its" in second, "load_predictions" in second) == (True, True)
