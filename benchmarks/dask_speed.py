"""A study of six networks on two Dask workers and on two local ones, with the start of its workers.

The cluster is new and has Dask's defaults. With `python dask_speed.py lean`, it has the settings
that docs/reference/studies.md suggests, and has imported compolab, as it has from its second study on.
With `long`, the networks train for their usual 4,000 steps in place of 600, so the start counts for less.
"""

import importlib
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from functools import partial

import dask
import distributed
from measuring import print_processor, seconds, show

from compolab.studies.engine import ComputeOptions, Observer, Schedule, execute
from compolab.studies.store import Store
from compolab.studies.study_files import load_study

LEAN = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}


def run(steps, compute):
    document = {
        "name": "bench",
        "seeds": 6,
        "task": {"kind": "sfst", "size": 3000},
        "learners": [{"kind": "lstm-small", "steps": steps}],
    }
    with tempfile.TemporaryDirectory() as folder:
        schedule = Schedule(load_study(document, {}), Store(folder), retry_failed=False)
        execute(schedule, compute, Observer())


@contextmanager
def new_cluster(is_lean):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        dask.config.set(LEAN if is_lean else {}),
        distributed.LocalCluster(n_workers=2, **options) as cluster,
    ):
        if is_lean:
            with distributed.Client(cluster) as client:
                client.run(
                    lambda: bool(importlib.import_module("compolab.studies.execution.remote"))
                )
        yield cluster


def main():
    print_processor()
    run(1, ComputeOptions(1, device="cpu"))  # compiles the kernels
    steps, totals = 4000 if "long" in sys.argv else 600, {"local": 0, "Dask": 0}
    for place in ("local", "Dask", "Dask", "local"):  # an order that cancels a steady drift
        with new_cluster("lean" in sys.argv) if place == "Dask" else nullcontext() as cluster:
            compute = ComputeOptions(None if cluster else 2, cluster, "cpu")
            totals[place] += seconds(partial(run, steps, compute), repeats=1)
    show("on local workers", f"{totals['local'] / 2:.1f} s")
    show("on Dask", f"{totals['Dask'] / totals['local']:.2f} times as long")


if __name__ == "__main__":
    main()
