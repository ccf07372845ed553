"""Studies that are killed, limited, starved of disk or run twice at once."""

import errno
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
import torch
from processes import GATE, has_ended, started, stored, table, wait_for, waiting

import compolab
from compolab.evaluation.grid_search import fit_best
from compolab.learners.checkpoint import Checkpoint
from compolab.studies import engine
from compolab.studies.plan import plan
from compolab.studies.study_files import load_study

NETWORKS = """
seeds = 2

[task]
kind = "sfst"
states = 2
size = 100
max_length = 6

[[learners]]
kind = "lstm-small"
steps = 4_000_000
hidden = 16

[[learners]]
kind = "lookup"
"""
LEARNER = """
import os, pathlib, re, signal, subprocess, sys, time
import helper

class Moody:
    def __init__(self, mood="fine", seed=0):
        self.mood, self.seed = mood, seed

    def fit(self, train, dev=None):
        with open("fits", "a") as fits:
            print(self.mood, self.seed, file=fits)
        if self.mood == "stuck":
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(500)"])
            pathlib.Path("stuck").touch()
            re.match("(a+)+b", "a" * 60)  # never lets another thread run
        if self.mood == "greedy":
            self.hoard = b"x" * 400_000_000
            time.sleep(500)
        if self.mood in ("SIGKILL", "SIGSEGV"):
            os.kill(os.getpid(), getattr(signal, self.mood))
        if self.mood == "exits":
            os._exit(3)
        assert self.mood != "raises", "not today"

    def predict(self, sources):
        return [helper.ANSWER for _ in sources]
"""
OWN = """
name = "own"

[task]
kind = "files"
train = "pairs.tsv"
test = "pairs.tsv"

[[learners]]
kind = "moody.py:Moody"
"""


@pytest.fixture
def own(cli):
    files = {
        "moody.py": LEARNER,
        "helper.py": "ANSWER = 'x'",
        "own.toml": OWN,
        "pairs.tsv": "a\tx\nb\ty\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)


def results_of(folder):
    runs = {path.name: json.loads(path.read_text()) for path in Path(folder, "runs").glob("*.json")}
    for run in runs.values():
        del run["scores"]["fit_seconds"], run["sha256"]
    return runs


def test_a_study_that_is_killed_again_and_again_ends_as_an_unbroken_one(cli, monkeypatch):
    Path("task.py").write_text(
        GATE + "def echo(random, length):\n    return [random.integers(3, size=length)] * 2"
    )
    Path("study.toml").write_text(
        "seeds = 2\ncheckpoint_seconds = 0\n"
        'task = {kind = "task.py:echo", size = 50, train_lengths = "1-4", '
        'test_rows = 5}\nlearners = [{kind = "lookup"}, {kind = "lstm-small", steps = 30, hidden = 16}]'
    )
    monkeypatch.setenv("GATE", str(Path.cwd()))
    assert cli("run study.toml --out whole --workers 1").status == 0
    Path("closed").touch()
    finished = {}

    def next_at_gate():
        (worker,) = wait_for(lambda: waiting("."))
        next(Path().glob("waiting-*")).unlink()
        return worker

    for blow in ("early", signal.SIGKILL, signal.SIGINT):
        with started(
            "compolab run study.toml --out broken --workers 1", stderr=subprocess.PIPE
        ) as driver:
            worker = wait_for(driver.children) if blow == "early" else next_at_gate()
            if blow == signal.SIGINT:  # a killed worker is replaced
                os.kill(worker, signal.SIGKILL)
                assert next_at_gate() != worker
            workers = driver.children(recursive=True)
            driver.send_signal(signal.SIGTERM if blow == "early" else blow)
            assert "Traceback" not in driver.communicate()[1]
        wait_for(lambda: all(map(has_ended, workers)))  # noqa: B023
        assert finished.items() <= stored("broken").items()
        finished = stored("broken")
    assert (len(finished), len(list(Path().glob("resumed-*")))) == (1, 1)
    Path("closed").unlink()
    assert cli("run study.toml --out broken --workers 1").status == 0
    assert (table("broken"), results_of("broken")) == (table("whole"), results_of("whole"))
    assert finished.items() <= stored("broken").items()
    assert not Path("broken/checkpoints").exists()


class Interruption(BaseException):
    pass


def interrupt_at(moment, steps_seen):
    def progress(step, total, remark):
        steps_seen.append(step)
        if step == moment:
            raise Interruption

    return progress


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("lstm-small", {"hidden": 8, "dropout": 0.3, "curriculum": True}),
        (
            "transformer",
            {
                "hidden": 8,
                "layers": 1,
                "dropout": 0.2,
                "schedule": "plateau",
                "patience": 5,
                "learning_rate": 0.2,
            },
        ),
        ("cnn", {"patience": 9}),
    ],
)
def test_a_resumed_fit_has_the_same_bytes(tmp_path, kind, settings):
    rows = compolab.generate("relations", draws=12).train

    def fit(moment, name):
        learner = compolab.make_learner(
            kind, {"steps": 40, "check_every": 3, "batch_size": 8} | settings
        )
        learner.learner.checkpoint, steps = Checkpoint(tmp_path / f"{name}.checkpoint", 0), []
        learner.fit(rows, progress=interrupt_at(moment, steps)).save(tmp_path / name)
        return steps, {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    for moment in (5, 15):
        with pytest.raises(Interruption):
            fit(moment, "resumed")
    (steps, resumed), (_, whole) = fit(None, "resumed"), fit(None, "whole")
    assert (steps[0], resumed) == (15, whole)
    (tmp_path / "damaged.checkpoint").write_bytes((tmp_path / "whole.checkpoint").read_bytes()[:-1])
    steps, restarted = fit(None, "damaged")
    assert (steps[0], restarted) == (1, whole)


def test_a_resumed_grid_makes_the_same_choice(tmp_path):
    data = compolab.generate("sfst", states=1, size=60, max_length=3)
    candidates = [
        (
            {"learning_rate": rate},
            compolab.make_learner("lstm-small", {"steps": 30, "hidden": 8, "learning_rate": rate}),
        )
        for rate in (1e30, 0.05, 1e-6)
    ]

    def choose(moment, name):
        checkpoint = Checkpoint(tmp_path / name, 0)
        fitted, choice = fit_best(
            candidates, data.train, data.test, interrupt_at(moment, []), checkpoint
        )
        return fitted.model.record, choice

    with pytest.raises(Interruption):
        choose(70, "resumed")
    record, choice = choose(None, "whole")
    assert choose(None, "resumed") == (record, choice)
    assert (choice["chosen.learning_rate"], "diverged" in choice["grid"][0]["error"]) == (
        0.05,
        True,
    )


def test_each_way_to_fail_is_recorded_and_the_rest_go_on(cli, own):
    reasons = {
        "raises": "moody.py, line 23, in fit: AssertionError: not today",
        "greedy": "memory limit of 300 MB",
        "SIGSEGV": "ended with SIGSEGV",
        "SIGKILL": "killed 3 times",
        "exits": "status 3",
        "fine": "",
    }
    moods = f"--set sweep.learner.mood={json.dumps(list(reasons), separators=(',', ':'))}"
    arguments = "run own.toml --out out --workers 2 --memory-limit 300", moods
    outcome = cli(*arguments)
    assert (outcome.status, "5 runs failed" in outcome.out) == (1, True)
    for row, reason in zip(table("out"), reasons.values(), strict=True):
        assert (row["status"], reason in row["error"]) == ("failed" if reason else "ok", True)
    Path("fits").unlink()
    assert cli(*arguments).status == 1
    assert not Path("fits").exists()
    cli(
        'run own.toml --out out --workers 1 --retry-failed --set sweep.learner.mood=["raises","fine"]'
    )
    assert Path("fits").read_text() == "raises 0\n"
    assert cli("run own.toml --out out --time-limit 0.2 --set mood=stuck").status == 1
    assert "time limit of 0.2 s" in table("out")[0]["error"]


def test_a_second_command_is_refused_a_report_is_not_and_nothing_outlives_a_kill(cli, own):
    arguments = 'run own.toml --out out --workers 1 --set sweep.learner.mood=["fine","stuck"]'
    with started("compolab", arguments) as driver:
        wait_for(lambda: Path("stuck").exists() and stored("out"))
        assert cli(arguments).refuses("another command is running")
        assert "Only 1 of 2 runs finished" in cli("report out").out
        family = driver.children(recursive=True)
    assert len(family) >= 2
    wait_for(lambda: all(map(has_ended, family)))
    assert cli("run own.toml --out out").status == 0


def test_a_full_disk_stops_the_study_and_loses_nothing(cli, own, monkeypatch):
    def sync_until_full(descriptor):
        if len(stored("out")) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    arguments = "run own.toml --out out --workers 1 --set seeds=4"
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        assert cli(arguments).refuses("no space left")
        checkpoint = Checkpoint(Path("checkpoint"), 0)
        checkpoint.offer(bytes)  # which is only a note
    before = stored("out")
    assert (len(before), cli(arguments, "--json").json["finished"]) == (2, 4)
    assert before.items() < stored("out").items()
    assert not list(Path("out").rglob("*.tmp"))


def test_a_run_is_its_files_contents_and_not_their_places(cli, own):
    def run_id(study="own.toml"):
        (run,) = plan(load_study(study, {}))
        return run.run_id

    ids = [run_id()]
    for name in ("pairs.tsv", "moody.py", "helper.py"):
        Path(name).write_text(Path(name).read_text() + "\n")
        ids.append(run_id())
    Path("unrelated.py").touch()
    Path("moved").mkdir()
    for name in ("pairs.tsv", "moody.py", "helper.py", "own.toml"):
        Path(name).rename(f"moved/{name}")
    assert (len(set(ids)), run_id("moved/own.toml")) == (4, ids[-1])


def test_a_changed_learner_gets_a_new_result_beside_the_old(cli, own):
    cli("run own.toml --out out")
    before = stored("out")
    Path("helper.py").write_text("ANSWER = 'neither'")
    cli("run own.toml --out out")
    assert "also keeps 1 run of other settings" in Path("out/report.html").read_text()
    assert (table("out")[0]["exact_match"], before.items() < stored("out").items()) == ("0.0", True)


def test_a_file_that_changes_during_a_study_stops_it(cli, own):
    Path("helper.py").write_text(
        "ANSWER = 'x'\nimport os\nif 'COMPOLAB_WORKER' in os.environ: open('pairs.tsv', 'a').write('c\\tz')"
    )
    assert cli("run own.toml --out out --workers 1 --set seeds=2").refuses(
        "pairs.tsv", "has changed"
    )
    assert len(stored("out")) == 1


def test_mixed_versions_are_said_and_a_newer_format_is_refused(cli, own):
    cli("run own.toml --out out --workers 1 --set seeds=2")
    path = next(Path("out/runs").iterdir())
    run = json.loads(path.read_text())
    del run["sha256"]
    path.write_text(json.dumps(run | {"versions": run["versions"] | {"compolab": "0.0.1"}}))
    assert "mix versions of compolab: 0.0.1" in cli("report out").out
    Path("out/study.json").write_text('{"format_version": 99}')
    assert cli("run own.toml --out out").refuses("format 99", "Upgrade")


def test_models_are_kept_on_request_and_a_grid_is_chosen_on_dev_rows(cli):
    Path("study.toml").write_text(
        'task = {kind = "sfst", sampler = "permutation", states = 1, size = 300}\n'
        'learners = [{kind = "ostia-evidence", grid = {budget = [1, 1000000]}}]'
    )
    assert cli("run study.toml --out out --keep-models").status == 0
    (row,) = table("out")
    assert (row["chosen.budget"], row["train_rows"], row["dev_rows"], row["exact_match"]) == (
        "1000000",
        "216",
        "24",
        "1.0",
    )
    assert compolab.load_model(f"out/models/{row['run_id']}").settings.budget == 1_000_000
    assert cli("run study.toml --out out --set ostia-evidence.budget=5").refuses(
        "both a setting and in the grid"
    )


def test_a_dry_run_estimates_the_time_and_stores_nothing(cli):
    Path("study.toml").write_text(NETWORKS)
    estimate = cli("run study.toml --out out --dry-run --json --workers 2").json
    assert len(estimate["pending"]) == 4
    # No machine takes a step in under ten microseconds.
    assert estimate["estimated_core_seconds"] == pytest.approx(
        2 * estimate["estimated_seconds"], rel=0.01
    )
    assert estimate["estimated_seconds"] > 40
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("device", "gpus", "learner", "workers"),
    [
        ("auto", 0, "lstm", 64),
        ("auto", 1, "lstm", 2),
        ("cuda", 4, "lstm", 8),
        ("cuda:1", 4, "lstm", 2),
        ("cpu", 4, "lstm", 64),
        ("auto", 4, "ostia", 64),
    ],
)
def test_the_default_number_of_workers_follows_the_gpus_and_tries_none(
    monkeypatch, device, gpus, learner, workers
):
    monkeypatch.setattr(engine, "usable_cores", lambda: 64)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("the driver uses a GPU"))
    assert engine.ComputeOptions(device=device).local_workers(["lookup", learner]) == workers
    assert engine.ComputeOptions(5, device=device).local_workers([learner]) == 5


def test_a_package_counts_with_what_it_imports_and_the_files_that_it_lists(cli, own):
    Path("moods").mkdir()
    Path("moods/sulky.py").write_text(LEARNER + "    input_files = ['words.txt']\n")
    Path("own.toml").write_text(OWN.replace("moody.py", "moods.sulky"))
    ids = set()
    for name in ("moods/words.txt", "moods/words.txt", "helper.py"):
        with Path(name).open("a") as file:
            file.write("\n")
        ids |= {run.run_id for run in plan(load_study("own.toml", {}))}
    assert len(ids) == 3


def test_a_dry_run_points_out_a_run_that_would_fail_and_a_failed_save_keeps_the_scores(cli, own):
    assert "not today" in cli("run own.toml --out out --dry-run --set mood=raises").err
    Path("moody.py").write_text(LEARNER + "    load = save = None\n")
    outcome = cli("run own.toml --out out --keep-models")
    assert (outcome.status, "could not be kept" in outcome.err) == (0, True)


def test_repeats_of_one_observation_decide_nothing(cli, own):
    found = cli("run own.toml --out out --learner lookup --set seeds=6 --workers 1 --json").json
    (claim,) = (claim for claim in found["claims"] if claim["kind"] == "ranking")
    assert (claim["decided"], claim["seeds"]) == (False, 1)
