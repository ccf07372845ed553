"""Helpers for tests that run real commands, and stop them."""

import csv
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# A module for a learner or a task to import. While the file `closed` is in the folder GATE, a
# network stops for good at its fifth checkpoint, so that a test can strike at a known step.
GATE = """
import os, pathlib, sys, time
from compolab.learners.checkpoint import Checkpoint

offer = Checkpoint.offer

def gated(self, state):
    offer(self, state)
    self.offers, gate = getattr(self, "offers", 0) + 1, pathlib.Path(os.environ["GATE"])
    seed = sys.modules["torch"].initial_seed()
    if self.earlier_seconds:
        (gate / f"resumed-{seed}").touch()
    if self.offers == 5 and (gate / "closed").exists():
        (gate / f"waiting-{os.getpid()}-{seed}").touch()
        time.sleep(500)

if "COMPOLAB_WORKER" in os.environ and "GATE" in os.environ:
    Checkpoint.offer = gated
"""


def waiting(gate):
    """The seed of each process that has stopped at the gate, by its id."""
    return dict(map(int, path.name.split("-")[1:]) for path in Path(gate).glob("waiting-*"))


def table(folder):
    """results.csv without its timings."""
    rows = list(csv.DictReader(Path(folder, "results.csv").read_text().splitlines()))
    return [{key: value for key, value in row.items() if key != "fit_seconds"} for row in rows]


def stored(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder, "runs").glob("*.json")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(*arguments, **options):
    """`python -m` with these arguments, which is killed if it is still running afterwards."""
    words = [
        word for part in arguments for word in (part.split() if isinstance(part, str) else [part])
    ]
    with psutil.Popen(
        [sys.executable, "-m", *words],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **{"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "text": True} | options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
