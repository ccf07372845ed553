"""Accuracy on SCAN's splits, on random grammars and on COGS, with the same defaults for all.

It prints CSV. The random grammars of seeds 100 and up were used to choose the defaults, so leave those out.
"""

import argparse
import csv
import sys
import time
from pathlib import Path

import numpy as np

import compolab
from compolab.core.errors import without_notes
from compolab.core.versions import processor

PUBLISHED = {"simple": "simple", "length": "length", "add-jump": "addprim_jump"}
PUBLISHED |= {"MCD 1": "mcd1", "MCD 2": "mcd2"}
COLUMNS = "data", "part", "seed", "learner", "exact_match", "no_answer", "test_rows", "rules"
COLUMNS += "deeper_exact_match", "budget_spent", "processor_seconds", "processor"


def scan_splits(folder):
    for part, name in PUBLISHED.items():
        files = (folder / "scan" / f"tasks_{side}_{name}.txt" for side in ("train", "test"))
        yield part, *(compolab.read_pairs(path).pairs for path in files)
    data = compolab.generate("scan", split="template-around-right", coverage_of="grammar")
    yield "around-right", data.train.pairs, data.test.pairs


def renamed(*row_sets):
    """The rows with a new name for every token, which also sorts elsewhere."""
    tokens = sorted(
        {token for rows in row_sets for pair in rows for side in pair for token in side}
    )
    names = dict(zip(tokens, np.random.default_rng(0).permutation(len(tokens)), strict=True))
    return (
        [tuple(tuple(f"w{names[token]}" for token in side) for side in pair) for pair in rows]
        for rows in row_sets
    )


def spoiled(rows, share=0.02):
    """The rows with a wrong token in this share of their targets."""
    random, rows = np.random.default_rng(0), list(rows)
    tokens = sorted({token for _, target in rows for token in target})
    for row in random.permutation(len(rows))[: round(share * len(rows))]:
        source, target = rows[row]
        place = random.integers(len(target))
        wrong = str(random.choice([token for token in tokens if token != target[place]]))
        rows[row] = source, (*target[:place], wrong, *target[place + 1 :])
    return rows


def cases(name, folder, seeds):
    """The part, the seed, the training rows and the other arguments of each fit."""
    if name == "cogs":
        yield "all", 0, folder / "cogs/train.tsv", {"test": folder / "cogs/gen.tsv"}
    elif name == "random":
        for seed, rules in ((seed, rules) for seed in range(seeds) for rules in (18, 40)):
            data = compolab.generate("scfg", seed=seed, rules=rules, size=2500, split="length")
            arguments = {"test": data.test, "grammar": data.reference}
            yield f"{rules} rules", seed, data.train.pairs[:2000], arguments
    elif name == "scan-mcd":
        for seed in range(seeds):
            data = compolab.generate("scan", seed=seed, split="mcd", coverage_of="grammar")
            yield "our MCD", seed, data.train, {"test": data.test}
    else:
        for part, train, test in scan_splits(folder):
            rows, tested = renamed(train, test) if name == "scan-renamed" else (train, test)
            yield part, 0, spoiled(rows) if name == "scan-spoiled" else rows, {"test": tested}


def main(folder, learner, data, seeds):
    writer = csv.DictWriter(sys.stdout, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for name in data:
        for part, seed, rows, arguments in cases(name, folder, seeds):
            started = time.process_time()
            scores = compolab.train(
                rows, learner, seed=seed, train_rows_scored=0, progress=False, **arguments
            ).scores
            seconds = round(time.process_time() - started, 1)
            row = {"data": name, "part": part, "seed": seed, "learner": learner}
            row["processor"] = processor()
            writer.writerow(scores | row | {"processor_seconds": seconds})
            for entry in scores.get("by_group") or ():
                writer.writerow(entry | row | {"part": entry["group"], "test_rows": entry["rows"]})
            sys.stdout.flush()


if __name__ == "__main__":
    kinds = "scan", "scan-renamed", "scan-spoiled", "scan-mcd", "random", "cogs"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the published files in scan/ and cogs/")
    parser.add_argument("learner")
    parser.add_argument("--data", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--seeds", type=int, default=6)
    with without_notes():
        main(**vars(parser.parse_args()))
