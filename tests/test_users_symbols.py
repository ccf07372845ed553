"""Users' symbols and labels stay text, wherever they are shown."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest

import compolab
from compolab import fst

HOSTILE = [
    "<script>document.title='x'</script>",
    "<img/src=missing.png/id=injected>",
    "$\\undefined{$",
    "=1+1",
    "[/bold]",
    "\x1b[2J",
    "日本",
]
LABEL = "=<i/id=injected>$\\x$_%&#~^{"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A real study, in which every part of the report has these symbols to show."""
    folder = tmp_path_factory.mktemp("hostile")
    arcs = [
        (state, symbol, [HOSTILE[(number + state) % 7]], (state + (number > 3)) % 3)
        for state in range(3)
        for number, symbol in enumerate(HOSTILE)
    ]
    fst.write_att(fst.Transducer(arcs, dict.fromkeys(range(3), ())), folder / "m.att")
    (folder / "groups.tsv").write_text(
        "".join(f"{each} {number}\tb\t{each}\n" for each in HOSTILE for number in range(9))
    )
    study = {
        "name": HOSTILE[0],
        "description": HOSTILE[1],
        "task": [
            {"kind": "machine", "label": HOSTILE[2], "file": folder / "m.att", "size": 40},
            {
                "kind": "files",
                "label": "@SUM(日本\x1b)",
                "train": folder / "groups.tsv",
                "group_column": 3,
            },
        ],
        "learners": [{"kind": "ostia", "label": LABEL, "copy_unseen": True}],
    }
    compolab.run_study(study, folder / "out", workers=1)
    return folder / "out"


def visit(browser, path):
    page, events = browser.new_page(), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri(), wait_until="load")
    unexpected = [each for each in events if each != path.as_uri() and not each.startswith("data:")]
    return page, unexpected, page.locator("script:not(#run-data, body > *), i, #injected").count()


def test_a_browser_finds_no_error_no_request_and_no_injected_markup(browser, folder):
    page, unexpected, injected = visit(browser, folder / "report.html")
    assert (unexpected, injected) == ([], 0)
    page.get_by_role("link", name="Runs and wrong predictions").click()
    page.locator(".run").first.click()
    shown = set(page.locator(".line > *").all_inner_texts())
    assert shown >= {*HOSTILE[:5], "@U+001B@[2J", "日本"}
    assert all(text in page.inner_text("body") for text in (*HOSTILE[:3], LABEL))
    assert (page.locator("i, #injected").count(), page.title()) == (0, f"{HOSTILE[0]} · compolab")
    assert page.evaluate(
        "document.images.length > 2 && [...document.images].every(i => i.naturalWidth)"
    )
    spoilt = folder / "spoilt.html"
    spoilt.write_text(
        (folder / "report.html")
        .read_text()
        .replace("<main>", '<main><img id="injected" src="missing.png">')
    )
    assert all(visit(browser, spoilt)[1:])


def test_a_figure_keeps_letters_that_its_font_lacks(folder):
    assert "@SUM(日本)" in ElementTree.parse(folder / "figures/tasks.svg").getroot().itertext()


def test_no_cell_of_the_results_is_a_formula(folder):
    rows = list(csv.DictReader((folder / "results.csv").read_text().splitlines()))
    assert (rows[0]["learner"], rows[1]["task.label"]) == (f"'{LABEL}", "'@SUM(日本\x1b)")
    assert not any(cell.startswith(("=", "+", "@", "-")) for row in rows for cell in row.values())
    assert compolab.load_results(folder)["learner"][0] == LABEL


def test_the_terminal_gets_no_markup_and_no_control_codes(cli, folder):
    printed = cli(
        "train",
        folder.parent / "groups.tsv",
        "--test",
        folder.parent / "groups.tsv",
        "--group-column 3 --learner lookup",
    ).out
    assert "[/bold]" in printed
    assert "@U+001B@[2J" in printed
    assert LABEL in cli("report", folder).out


def test_data_files_round_trip(cli, folder):
    data = compolab.generate("machine", file=folder.parent / "m.att", size=40)
    data.save("data")
    assert compolab.read_pairs("data/train.tsv").pairs == data.train.pairs
    assert fst.read_att(Path("data/machine.att")) == data.machine
