"""The manual's examples and links work."""

import re
import runpy
import shutil
import tomllib
from pathlib import Path

import pytest

import compolab
from compolab.studies.loading import load_study
from compolab.studies.plan import plan

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("python.md", "python"), {})
    assert Path("sizes/report.html").exists()


def test_the_study_example_can_be_planned():
    assert len(plan(load_study(tomllib.loads(example("studies.md", "toml")), {}))) == 5 * 3 * 2


@pytest.mark.parametrize(
    "page", ["getting-started.md", "splits.md", "own-machine.md", "transducers.md"]
)
def test_the_first_commands_of_a_page_run(cli, page):
    shutil.copytree(ROOT / "examples", "examples")
    for line in example(page, "sh").splitlines():
        piped, _, command = line.rpartition("compolab ")
        outcome = cli(command, stdin=piped.removeprefix("echo ").removesuffix(" | "))
        assert (outcome.status, bool(outcome.out)) == (0, True), outcome.err


def test_every_flag_that_the_manual_names_exists(cli):
    commands = ["run", "frontier", "train", "predict", "score", "audit", "fst apply"]
    commands += [f"generate {task}" for task in compolab.available()["tasks"]]
    flags = set(re.findall(r"--[a-z-]+", " ".join(cli(each, "--help").out for each in commands)))
    others = {"--help", "--host", "--gres"}  # the last two are Dask's and Slurm's
    for page in ROOT.glob("docs/*.md"):
        assert (
            set(re.findall(r"`[^`\n]*?(--[a-z][a-z-]+)", page.read_text())) - flags - others
            == set()
        )


def test_the_reproduction_is_what_the_results_give(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "reproduction")
    page = runpy.run_path(ROOT / "reproduction/page.py")["text"]()
    assert page == (ROOT / "docs/reproduction.md").read_text(encoding="utf-8")


def test_the_word_list_gives_what_the_manual_shows(cli):
    printed = cli("train", ROOT / "examples/final-devoicing.tsv", "--learner ostia-evidence").out
    assert printed.startswith(
        re.findall(r"```text\n(.*?)```", (ROOT / "docs/ostia.md").read_text(), re.DOTALL)[1]
    )


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
