"""The manual's examples and links work."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from compolab.studies.plan import plan
from compolab.studies.study_files import load_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GENERATED = {"commands.md", "python.md", "settings.md", "reproduction.md", "results.md"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("getting-started.md", "python"), {})
    assert Path("sizes/report.html").exists()


def test_the_study_example_can_be_planned():
    assert (
        len(plan(load_study(tomllib.loads(example("reference/studies.md", "toml")), {})))
        == 5 * 3 * 2
    )


def commands_of(page):
    """Each line of the page's shell blocks that runs compolab, as its input and its arguments."""
    for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            if "compolab" in words and "--cluster" not in words:  # test_cluster.py has those
                yield words[1] if words[0] == "echo" else "", words[words.index("compolab") + 1 :]


def shortened(words):
    """The same command with little training, or for a bundled study with none."""
    if words[0] == "run" and not words[1].endswith(".toml"):
        return [*(word for word in words if word != "--dry-run"), "--set", "seeds=1", "--dry-run"]
    if words[0] == "run":
        return [*words, "--set", "seeds=1", "--set", "task.size=200", "--set", "steps=2"]
    if words[0] == "frontier":
        return [*words, "--machines", "1", "--set", "size=500"]
    return [*words, "--set", "steps=2"] if {"lstm-small", "gru", "tagger"} & set(words) else words


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands_of(page))], ids=name_of)
def test_the_commands_of_a_page_run(cli, page, monkeypatch):
    # A dry run still checks its study. Its trial fits take long, and have a test of their own.
    monkeypatch.setattr("compolab.studies.dry_run._TRIALS_PER_LEARNER", 0)
    shutil.copytree(ROOT / "examples", "examples")
    Path("cliff.toml").write_text(example("reference/studies.md", "toml"))
    for piped, words in commands_of(page):
        if "draw" in words and not shutil.which("dot"):
            continue
        outcome = cli(shortened(words), stdin=piped)
        assert (outcome.status, bool(outcome.out)) == (0, True), (words, outcome.err)


def test_every_flag_that_the_manual_names_exists():
    flags = set(re.findall(r"--[a-z-]+", (ROOT / "docs/reference/commands.md").read_text()))
    settings = re.findall(
        r"^\| `(\w+)`", (ROOT / "docs/reference/settings.md").read_text(), re.MULTILINE
    )
    flags |= {f"--{setting.replace('_', '-')}" for setting in settings}
    dask = "--host --nthreads --protocol --local-directory --tls-ca-file --tls-cert --tls-key"
    others = {"--help", "--gres", *dask.split()}  # --gres is Slurm's
    for page in PAGES:
        assert (
            set(re.findall(r"`[^`\n]*?(--[a-z][a-z-]+)", page.read_text())) - flags - others
            == set()
        )


@pytest.mark.parametrize(
    ("script", "page"), [("page.py", "reproduction.md"), ("results_page.py", "results.md")]
)
def test_a_page_of_results_is_what_the_results_give(script, page):
    text = runpy.run_path(ROOT / "reproduction" / script)["text"]()
    assert text == (ROOT / "docs" / page).read_text(encoding="utf-8"), "run make reproduction"


def test_the_reference_is_what_the_code_gives():
    for path, text in runpy.run_path(ROOT / "docs/reference/write.py")["pages"]().items():
        assert text == path.read_text(encoding="utf-8"), "run make docs"


def test_the_manual_stays_short():
    written = [page for page in PAGES[1:] if page.name not in GENERATED]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in written) <= 25_000


def test_the_word_list_gives_what_the_manual_shows(cli):
    printed = cli("train", ROOT / "examples/final-devoicing.tsv", "--learner ostia-evidence").out
    assert printed.startswith(example("learn-from-a-word-list/transducers.md", "text"))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
