"""What `ostia-tolerant` learns from 16,000 noisy pairs, and how long it takes.

The time is set against that of `ostia-evidence` on the same pairs without noise. Each row has five
machines, with the seeds 0 to 4.
"""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import fmean, median

from measuring import print_processor
from rewrite_rules import rules_of, word_lists

import compolab
from compolab.core.errors import without_notes
from compolab.core.spelling import percent
from compolab.data.dataset import Dataset
from compolab.fst import minimize, read_att

SEEDS, SIZES = range(5), (16_000, 4000)


def random_machine(seed, noise, kind="wrong-token", **settings):
    data = compolab.generate("sfst", seed=seed, noise=noise, noise_kind=kind, **settings)
    return data.train, data.test, data.machine.states


def cascade(seed, noise, symbols):
    train, test, _ = word_lists(seed, symbols, noise, SIZES)
    rules = rules_of(seed, symbols)[0]
    lines = [
        f"{state}\t{arc.nextstate}\t" + "\t".join(chr(n) if n else "@0@" for n in labels)
        for state in sorted(rules.states(), key=lambda state: state != rules.start())
        for arc in rules.arcs(state)
        for labels in [(arc.ilabel, arc.olabel)]
    ]
    lines += [str(state) for state in rules.states() if float(rules.final(state)) == 0]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "rules.att").write_text("\n".join(lines) + "\n")
        return Dataset.of(train), Dataset.of(test), minimize(read_att(path)).states


MACHINES = {
    "`matrix` 40": (partial(random_machine, states=40), (0, 0.05, 0.2)),
    "`matrix` 100": (partial(random_machine, states=100), (0, 0.05, 0.2)),
    "`matrix` 40, empty output": (partial(random_machine, states=40, empty_output=True), (0.05,)),
    "cascades, 8 symbols": (partial(cascade, symbols=8), (0.01,)),
    "cascades, 40 symbols": (partial(cascade, symbols=40), (0.01,)),
    **{
        f"`matrix` 40, `{kind}`": (partial(random_machine, states=40, kind=kind), (0.2,))
        for kind in ("dropped-or-added", "wrong-target")
    },
}


def timed_fit(kind, rows):
    learner, started = compolab.make_learner(kind), time.process_time()
    return learner.fit(rows), time.process_time() - started


def main():
    print_processor()
    for kind in ("ostia-evidence", "ostia-tolerant"):
        compolab.make_learner(kind).prepare()
    print("Medians, the worst in brackets.\n")
    print("| machines | noise | exact match | states, of the true number | seconds | time ratio |")
    for name, (make, noises) in MACHINES.items():
        clean = [timed_fit("ostia-evidence", make(seed, 0)[0])[1] for seed in SEEDS]
        for noise in noises:
            accuracies, sizes, times = [], [], []
            for train, test, states in (make(seed, noise) for seed in SEEDS):
                model, seconds = timed_fit("ostia-tolerant", train)
                outputs = zip(model.predict(test.sources), test.targets, strict=True)
                accuracies.append(fmean(output == target for output, target in outputs))
                sizes.append(model.machine.states / states)
                times.append(seconds)
            ratios = [ours / theirs for ours, theirs in zip(times, clean, strict=True)]
            print(
                f"| {name} | {noise:.0%} | {percent(median(accuracies))} ({percent(min(accuracies))}) "
                f"| {median(sizes):.2f} ({max(sizes):.2f}) | {median(times):.2f} "
                f"| {median(ratios):.1f} ({max(ratios):.1f}) |",
                flush=True,
            )


if __name__ == "__main__":
    with without_notes():
        main()
