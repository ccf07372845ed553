"""The cores and the memory that this process may use, which in a container are not the machine's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from compolab.core.errors import CompolabError

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each of Linux's control groups around this process that sets them."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                for group in (own := Path(path.lstrip("/")), *own.parents):
                    with suppress(OSError, ValueError):  # no such group here, or "max"
                        texts = (
                            (_GROUPS / controllers / group / name).read_text() for name in names
                        )
                        yield list(map(int, " ".join(texts).split()))


def usable_cores() -> int:
    """The cores that it may run on, and that its quota of processor time can fill."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    quotas = *_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return min([cores, *(math.ceil(time / period) for time, period in quotas if time > 0)])


def usable_memory() -> int:
    """The bytes that it could hold: the machine's, its container's, or what `ulimit -v` leaves."""
    limits = *_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")
    sizes = [int(psutil.virtual_memory().total), *(size for (size,) in limits)]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (most := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            held = process.memory_info()
            sizes.append(most - (held.vms - held.rss))
    return min(sizes)


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse work whose estimated bytes could not be held."""
    if size > (usable := usable_memory()):
        raise CompolabError(
            f"{what} would take about {size / 1e9:,.1f} GB of memory, and there is "
            f"{usable / 1e9:,.1f} GB. {advice}"
        )
