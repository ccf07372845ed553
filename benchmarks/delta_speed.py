"""Whole fits of a tagger with `delta`, against the same fits in release 0.4.0, taking turns.

The release comes from this repository's history. Its `delta` has no convolution and no SiLU.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from measuring import print_processor, show

RELEASE, ROOT = "2ecc8ae", Path(__file__).parents[1]
STEPS, TURNS = 100, 3


def serve():
    """Answer each line of settings with the processor seconds of a fit."""
    import compolab

    rows = compolab.generate("group", group="A5", size=3200).train
    for line in sys.stdin:
        model = compolab.make_learner("tagger", json.loads(line) | {"steps": STEPS})
        model.learner.prepare()
        started = time.process_time()
        model.fit(rows)
        print(time.process_time() - started, flush=True)


def server(source):
    environment = os.environ | {"PYTHONPATH": str(source)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, __file__, "serve"], env=environment, text=True, **pipes
    )


def seconds(process, settings):
    print(json.dumps({"mixer": "delta"} | settings), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main():
    print_processor()
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(archive)) as files,
    ):
        files.extractall(folder, filter="data")
        with server(Path(folder, "src")) as released, server(ROOT / "src") as current:
            for reflections in (1, 2):
                settings = {"reflections": reflections}
                fits = (
                    (released, settings),
                    (current, settings | {"convolution": 0}),
                    (current, settings),
                )
                turns = [[seconds(*fit) for fit in fits] for _ in range(TURNS)]
                before, same, convolved = map(min, zip(*turns, strict=True))
                show(
                    f"reflections={reflections}: a step in 0.4.0", f"{1000 * before / STEPS:.1f} ms"
                )
                show("  times as fast, for the same layer", f"{before / same:.2f}")
                show("  times as fast, with the convolution and SiLU", f"{before / convolved:.2f}")


if __name__ == "__main__":
    serve() if sys.argv[1:] else main()
