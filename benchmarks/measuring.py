"""What the benchmarks share."""

import platform
import time
from contextlib import contextmanager
from pathlib import Path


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


def print_processor():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    print(f"{names[0] if names else platform.machine()}, one thread\n")


def show(name, value):
    print(f"{name:<62}{value:>16}", flush=True)
