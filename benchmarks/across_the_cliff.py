"""What `lstm-small` gets wrong on either side of its cliff, and whether it holds the state.

Usage: across_the_cliff.py FOLDER. The models and each one's figures are kept in the folder, so that the
command carries on where it stopped. It prints a table, and writes results/across-the-cliff.csv.
"""

import json
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

import compolab
from compolab.analysis.read_outs import read_classes
from compolab.core.errors import without_notes

MACHINES = {30: 5, 40: 2, 60: 2, 20: 2}
"""How many machines there are of each size, with the seeds from 0."""
RESULTS = Path(__file__).parents[1] / "results" / "across-the-cliff.csv"
LAYER, PROBE_ROWS = "1 forward", 1500


def timed(work):
    started = time.process_time()
    return work(), round(time.process_time() - started, 1)


def trained(data, folder):
    if not (notes := folder / "training.json").exists():
        result, seconds = timed(
            lambda: compolab.train(
                data.train, "lstm-small", test=data.test, seed=data.seed, out=folder, progress=False
            )
        )
        notes.write_text(json.dumps({"cpu": seconds, **result.scores}))
    return compolab.load_model(folder), json.loads(notes.read_text())


def extraction(model, data):
    """The untrained network is the control: nothing of the true machine may come from the method."""
    extract = lambda model, **limits: compolab.extract(  # noqa: E731
        model, data.test, machine=data.machine, progress=False, **limits
    )
    found, seconds = timed(lambda: extract(model).scores)
    truth, control = found["reference"], extract(model.untrained(), questions=500).scores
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
        "untrained_machine_accuracy": control["reference"]["machine_accuracy"],
    }


def states_after(machine, source):
    return [machine.transitions[arc].next_state for arc in machine.path(source)]


def read_states(model, machine, known, new):
    """For each of the new sources, the state that a line reads after each token."""
    train, test = (
        np.concatenate([each.layers[LAYER] for each in model.hidden_states(sources)])
        for sources in (known, new)
    )
    labels = np.concatenate([states_after(machine, source) for source in known])
    return np.split(read_classes(train, labels, test), np.cumsum(list(map(len, new)))[:-1])


def probing(model, data):
    """The read-out on all tokens, and just before the first wrong one of a row."""
    machine, known, rows = data.machine, data.train.sources[:PROBE_ROWS], data.test[:PROBE_ROWS]
    truths = [states_after(machine, source) for source in rows.sources]
    read, control = (
        read_states(each, machine, known, rows.sources) for each in (model, model.untrained())
    )
    held_when_right, errors, follows = defaultdict(list), [], Counter()
    for (source, target), output, truth, own in zip(
        rows, model.predict(rows.sources), truths, read, strict=True
    ):
        for place, (wanted, given) in enumerate(zip(target, output, strict=False)):
            if place and wanted == given:
                held_when_right[place].append(own[place - 1] == truth[place - 1])
            elif place:
                errors.append((place, own[place - 1] == truth[place - 1]))
                if not errors[-1][1]:
                    # The control is any other state's rule for that symbol.
                    arcs = [
                        machine.leaving(each).get(source[place]) for each in range(machine.states)
                    ]
                    fits = [bool(arc) and arc.output == (given,) for arc in arcs]
                    follows.update(
                        cases=1, own=fits[own[place - 1]], any=sum(fits) / (len(fits) - 1)
                    )
            if wanted != given:
                break
    comparable = [(place, held) for place, held in errors if held_when_right[place]]
    return {
        "probe": np.mean(np.concatenate(read) == np.concatenate(truths)),
        "untrained_probe": np.mean(np.concatenate(control) == np.concatenate(truths)),
        "first_errors": len(comparable),
        "probe_before_errors": fmean(held for _, held in comparable),
        "probe_at_those_positions": fmean(fmean(held_when_right[place]) for place, _ in comparable),
        "errors_by_rule_of_read_state": follows["own"] / max(1, follows["cases"]),
        "errors_by_rule_of_any_state": follows["any"] / max(1, follows["cases"]),
    }


def figures(states, seed, folder):
    if not (path := folder / "figures.json").exists():
        data = compolab.generate("sfst", states=states, seed=seed)
        model, scores = trained(data, folder)
        row = {"states": states, "seed": seed, "training_seconds": round(scores["cpu"], 1)}
        row |= {key: scores[key] for key in ("exact_match", "train_exact_match")}
        path.write_text(json.dumps(row | extraction(model, data) | probing(model, data)))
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
    medians = table.drop("seed").group_by("states", maintain_order=True).median()
    for column in medians:
        print(f"{column.name:<32}", *(f"{value:>8.3g}" for value in column))


if __name__ == "__main__":
    with without_notes():
        main(*sys.argv[1:])
