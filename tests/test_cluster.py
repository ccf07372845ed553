"""Studies on a real Dask scheduler, with two worker processes on loopback."""

import json
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from processes import has_ended, started, stored, table, wait_for

LEARNER = """
import os
from torch import nn
from sizes import HIDDEN

class Tiny(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.layers = nn.Sequential(nn.Embedding(size, HIDDEN), nn.Dropout(0.2), nn.Linear(HIDDEN, size))

    def forward(self, tokens):
        if self.training and "STEPS" in os.environ:
            with open(os.environ["STEPS"], "a") as steps:
                print(__file__, file=steps)
        return self.layers(tokens)
"""
STUDY = """
seeds = 2
checkpoint_seconds = 0.2
keep_models = true
task = {kind = "files", train = "pairs.src"}
learners = [{kind = "tiny.py:Tiny", steps = 4000, batch_size = 4}, {kind = "lookup"}]
"""


@pytest.fixture
def cluster(cli, tmp_path_factory, monkeypatch):
    """The scheduler's address and the workers, which live in a folder of their own."""
    home = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack, monkeypatch.context() as patch:
        patch.setenv("STEPS", str(home / "steps"))
        quiet = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        quiet += " --scheduler-file scheduler.json"
        scheduler = stack.enter_context(started("dask scheduler --port 0", quiet, cwd=home))
        workers = [
            stack.enter_context(
                started("dask worker --nthreads 1 --no-nanny --local-directory .", quiet, cwd=home)
            )
            for _ in range(2)
        ]
        patch.delenv("STEPS")
        wait_for(
            lambda: (
                (home / "scheduler.json").exists()
                and (home / "scheduler.json").read_text().endswith("}")
            )
        )
        yield json.loads((home / "scheduler.json").read_text())["address"], scheduler, workers, home


def test_a_study_survives_a_dead_dask_worker_and_equals_a_local_one(cli, cluster):
    address, scheduler, workers, home = cluster
    files = {"tiny.py": LEARNER, "sizes.py": "HIDDEN = 8", "study.toml": STUDY}
    files |= {"pairs.src": "a\nb\nc\nd\ne\n", "pairs.tgt": "x\ny\nx\ny\nx\n"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert cli("run study.toml --out local").status == 0

    with started("compolab run study.toml --out remote --cluster", address) as driver:
        wait_for(lambda: len(list(Path("remote/checkpoints").glob("r*"))) == 2)
        listening = [
            each.laddr.ip
            for process in (driver, scheduler, *workers)
            for each in process.net_connections()
            if each.status == psutil.CONN_LISTEN
        ]
        orphans = workers[0].children(recursive=True)
        workers[0].kill()
        assert driver.wait() == 0
    assert set(listening) == {"127.0.0.1"}
    assert table("remote") == table("local")
    for model in Path("local/models").glob("*/weights.safetensors"):
        assert model.read_bytes() == Path("remote", *model.parts[1:]).read_bytes()
    assert len(list(Path("remote/models").iterdir())) == len(stored("remote")) == 4
    for model in Path("remote/models").iterdir():
        assert cli("predict", model, stdin="a\n").status == 0
    # The learner's file came through Dask.
    assert all(
        Path(line).is_relative_to(home) for line in set((home / "steps").read_text().split())
    )
    wait_for(lambda: orphans and all(map(has_ended, orphans)) and not workers[1].children())

    # A driver that is killed leaves no run going, and a scheduler that dies is reported.
    endless = "compolab run study.toml --set steps=9000000 --set seeds=1 --out endless --cluster"
    with started(endless, home / "scheduler.json"):
        (busy,) = wait_for(workers[1].children)
    wait_for(lambda: has_ended(busy))
    with started(endless, address, stderr=subprocess.PIPE) as driver:
        wait_for(lambda: list(Path("endless/checkpoints").glob("r*")))
        (busy,) = wait_for(workers[1].children)
        scheduler.kill()
        assert "Traceback" not in driver.communicate(timeout=60)[1]
        assert driver.returncode == 2
    wait_for(lambda: has_ended(busy))


def test_a_users_task_and_mixer_travel(cli, cluster):
    examples = Path(__file__).parents[1] / "examples"
    Path("layer.py").write_text((examples / "mixer.py").read_text())
    # The task writes down where it was run from.
    mark = f"\nprint(__file__, file=open({str(Path('places').resolve())!r}, 'a'), flush=True)\n"
    Path("sums.py").write_text((examples / "task.py").read_text() + mark)
    Path("study.toml").write_text(
        'seeds = 1\ntask = {kind = "sums.py:running_sum", modulus = 2, size = 50, test_rows = 5}\n'
        'learners = [{kind = "tagger", mixer = "layer.py:Elman", steps = 2}]\n'
    )
    assert cli("run study.toml --out remote --json --cluster", cluster[0]).json["failed"] == 0
    assert any(Path(line).is_relative_to(cluster[3]) for line in Path("places").read_text().split())


def test_an_unreachable_scheduler_is_a_clear_error(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert cli("run quickstart --out out --cluster", address).refuses("cannot reach", address)
    assert cli("run quickstart --out out --cluster absent.json").refuses("absent.json")
    assert not Path("out").exists()
