"""What the benchmarks share."""

import platform
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from compolab.core.versions import processor


class Stopwatch:
    """Adds up the time spent inside `with stopwatch.running()`."""

    def __init__(self):
        self.seconds = 0.0

    @contextmanager
    def running(self):
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started


def seconds(work, repeats=3):
    """The median time of `work()`."""
    watches = [Stopwatch() for _ in range(repeats)]
    for watch in watches:
        with watch.running():
            work()
    return sorted(watch.seconds for watch in watches)[repeats // 2]


def fit_taking_turns(learner, rows, every, other_work):
    """The seconds of a fit, and of `other_work()`, which is done after `every` so many steps."""
    whole, other = Stopwatch(), Stopwatch()

    def take_turn(step, _total, _remark):
        if step % every == 0:
            with other.running():
                other_work()

    with whole.running():
        learner.fit(rows, progress=take_turn)
    return whole.seconds - other.seconds, other.seconds


def peak_of(arguments, folder=None, *, as_printed=False):
    """Peak megabytes of Python with these arguments: of its largest process, or as it prints them."""
    # A child's peak starts from its parent's size, so a small process starts the command.
    meter = (
        "import resource, subprocess, sys;"
        "done = subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        f"print(int(done.stdout) if {as_printed} else "
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", meter, sys.executable, *arguments]
    return int(subprocess.check_output(command, cwd=folder)) / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def peak_megabytes(data, arguments):
    """Peak memory of the whole `train` command, reading and scoring included."""
    with tempfile.TemporaryDirectory() as folder:
        data.save(folder)
        return peak_of(f"-m compolab train train.tsv --test test.tsv {arguments}".split(), folder)


def print_processor():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.processor()} ({processor()}), one thread\n")


def show(name, value):
    print(f"{name:<62}{value:>22}", flush=True)
