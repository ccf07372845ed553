"""What `lstm-small` gets wrong on either side of its cliff, and whether it holds the state.

Usage: across_the_cliff.py FOLDER. The models and each one's figures are kept in the folder, so that the
command carries on where it stopped. It prints a table, and writes results/across-the-cliff.csv.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

import compolab
from compolab.analysis.read_outs import read_classes
from compolab.core.errors import without_notes
from compolab.core.versions import processor

MACHINES = {20: 3, 30: 5, 40: 3, 60: 3}
"""How many machines there are of each size, with the seeds from 0."""
RESULTS = Path(__file__).parents[1] / "results" / "across-the-cliff.csv"
PROBE_ROWS = 1500


def trained(data, folder):
    if not (path := folder / "training.json").exists():
        options = {"test": data.test, "seed": data.seed, "out": folder, "progress": False}
        path.write_text(json.dumps(compolab.train(data.train, "lstm-small", **options).scores))
    return compolab.load_model(folder), json.loads(path.read_text())


def extraction(model, data):
    """The untrained network is the control: nothing of the true machine may come from the method."""
    options, started = {"machine": data.machine, "progress": False}, time.perf_counter()
    found = compolab.extract(model, data.test, **options).scores
    seconds, truth = round(time.perf_counter() - started, 1), found["reference"]
    control = compolab.extract(model.untrained(), data.test, questions=500, **options).scores
    return {
        "extraction_seconds": seconds,
        "extracted_states": found["states"],
        "fidelity": found["fidelity"],
        "machine_accuracy": truth["machine_accuracy"],
        "model_accuracy": truth["model_accuracy"],
        "rules": truth["rules"],
        "rules_learned": truth["rules_learned"],
        "confirmed_wrong_rules": sum(bool(rule["confirmed_by"]) for rule in truth["wrong_rules"]),
        "confused_states": len(truth["confused_states"]),
        "split_states": len(truth["split_states"]),
        "shortest_mistake": len(truth["shortest_mistakes"][0]["source"].split()),
        "untrained_machine_accuracy": control["reference"]["machine_accuracy"],
    }


def states_after(machine, source):
    return [machine.transitions[arc].next_state for arc in machine.path(source)]


def vectors(model, rows):
    """At each token, the layers that have seen no later one: of the source, the target and both."""
    encoder = np.concatenate(
        [each.layers["1 forward"] for each in model.hidden_states(rows.sources)]
    )
    states = model.decoder_states(rows.sources, rows.targets)
    decoder = np.concatenate([each.layers["decoder 1"] for each in states])
    return {"encoder": encoder, "decoder": decoder, "both": np.hstack((encoder, decoder))}


def holds_state(model, machine, known, new):
    """For each kind of vector, whether a line reads the true state after each new token."""
    labels, wanted = (
        np.concatenate([states_after(machine, source) for source in rows.sources])
        for rows in (known, new)
    )
    train, test = vectors(model, known), vectors(model, new)
    return {name: read_classes(train[name], labels, test[name]) == wanted for name in train}


def probing(model, data):
    """The read-outs on all tokens, and just before a row's first wrong one."""
    known, rows = data.train[:PROBE_ROWS], data.test[:PROBE_ROWS]
    held, control = (
        holds_state(each, data.machine, known, rows) for each in (model, model.untrained())
    )
    by_row = np.split(held["both"], np.cumsum(list(map(len, rows.sources)))[:-1])
    when_right, when_wrong = defaultdict(list), []
    for target, output, own in zip(rows.targets, model.predict(rows.sources), by_row, strict=True):
        for place, (wanted, given) in enumerate(zip(target, output, strict=False)):
            if wanted != given:
                when_wrong += [(place, own[place - 1])] if place else []
                break
            if place:
                when_right[place].append(own[place - 1])
    # The state is harder to read late in a row, so right tokens are taken at the same places.
    errors = [(place, is_held) for place, is_held in when_wrong if when_right[place]]
    return {
        **{f"probe_{name}": each.mean() for name, each in held.items()},
        **{f"untrained_probe_{name}": each.mean() for name, each in control.items()},
        "first_errors": len(errors),
        "probe_before_errors": fmean(is_held for _, is_held in errors),
        "probe_before_right_tokens": fmean(fmean(when_right[place]) for place, _ in errors),
    }


def figures(states, seed, folder):
    if not (path := folder / "figures.json").exists():
        data = compolab.generate("sfst", states=states, seed=seed)
        model, scores = trained(data, folder)
        row = {"states": states, "seed": seed, "training_seconds": round(scores["fit_seconds"], 1)}
        row |= {key: scores[key] for key in ("exact_match", "train_exact_match")}
        row |= extraction(model, data) | probing(model, data)
        path.write_text(json.dumps(row | {"processor": processor()}))
    return json.loads(path.read_text())


def main(folder):
    compolab.make_learner("ostia-tolerant").prepare()
    rows = [
        figures(states, seed, Path(folder) / f"matrix-{states}-seed-{seed}")
        for states, count in MACHINES.items()
        for seed in range(count)
    ]
    table = pl.DataFrame(rows).sort("states", "seed")
    table.write_csv(RESULTS, float_precision=4)
    print("Medians over the machines of each size.\n")
    medians = table.drop("seed", "processor").group_by("states", maintain_order=True).median()
    for column in medians:
        print(f"{column.name:<32}", *(f"{value:>8.3g}" for value in column))


if __name__ == "__main__":
    with without_notes():
        main(*sys.argv[1:])
