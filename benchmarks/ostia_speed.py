"""The two OSTIAs against SigmaPie, AALpy and a bare prefix tree. The peers are in peers.txt."""

import contextlib
import gc
import io
import os
import subprocess
import sys
import tempfile
from functools import partial

from aalpy.learning_algs import run_RPNI
from measuring import peak_megabytes, print_processor, seconds, show

import compolab

with contextlib.redirect_stdout(io.StringIO()):  # it greets whoever imports it
    from sigmapie.ostia import ostia as sigmapie_ostia


def compilation_seconds():
    """The first fit in a new process with an empty cache, less the same with a full one."""
    program = "import compolab; compolab.make_learner('ostia').prepare()"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        start = partial(
            subprocess.run, [sys.executable, "-c", program], env=environment, check=True
        )
        return seconds(start, repeats=1) - seconds(start, repeats=1)


def fit_seconds(kind, rows):
    learner = compolab.make_learner(kind)
    learner.prepare()
    return seconds(partial(learner.fit, rows), repeats=5)


def against_sigmapie():
    rows = compolab.generate("sfst", states=10, size=50).train
    # SigmaPie's symbols are single characters.
    symbols = sorted({symbol for pair in rows for side in pair for symbol in side})
    letters = {symbol: chr(0x100 + number) for number, symbol in enumerate(symbols)}
    sample = [tuple("".join(map(letters.get, side)) for side in pair) for pair in rows]
    alphabets = [sorted(set("".join(side))) for side in zip(*sample, strict=True)]
    theirs = seconds(partial(sigmapie_ostia, sample, *alphabets), repeats=1)
    ours = fit_seconds("ostia", rows)
    show(f"matrix 10, {len(rows)} pairs: SigmaPie, ostia", f"{theirs:.1f} s, {1000 * ours:.1f} ms")
    show("speed-up", f"{theirs / ours:,.0f} times")


def prefix_tree(rows):
    root = {}
    for source, target in rows:
        node = root
        for symbol, output in zip(source, target, strict=True):
            if symbol not in node:
                node[symbol] = output, {}
            node = node[symbol][1]
    return root


def against_aalpy(rows):
    # Its Mealy learner takes each prefix with that prefix's last output.
    prefixes = {
        source[:end]: target[end - 1]
        for source, target in rows
        for end in range(1, len(source) + 1)
    }
    learn = partial(run_RPNI, list(prefixes.items()), automaton_type="mealy", print_info=False)
    theirs, ours = seconds(learn, repeats=1), fit_seconds("ostia-evidence", rows)
    gc.disable()  # or the collector would take most of the tree's time
    tree = seconds(partial(prefix_tree, rows), repeats=5)
    gc.enable()
    show(f"matrix 100, {len(rows):,} pairs: AALpy, ostia-evidence", f"{theirs:.1f} s, {ours:.3f} s")
    show("speed-up", f"{theirs / ours:,.0f} times")
    show("against a prefix tree in plain Python", f"{ours / tree:.1f} times its time")


def main():
    print_processor()
    small, large = (compolab.generate("sfst", states=100, size=size) for size in (20_000, 200_000))
    ratio = fit_seconds("ostia-evidence", large.train) / fit_seconds("ostia-evidence", small.train)
    show("160,000 pairs against 16,000", f"{ratio:.1f} times")
    show(
        "peak memory of `train` on 160,000 pairs",
        f"{peak_megabytes(large, '--learner ostia-evidence'):,.0f} MB",
    )
    del large
    show("compiling, once for each installation", f"{compilation_seconds():.1f} s")
    against_sigmapie()
    against_aalpy(small.train)


if __name__ == "__main__":
    main()
