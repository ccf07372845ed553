"""Helpers for tests that run real commands, and stop them."""

import csv
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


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
