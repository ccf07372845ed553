"""Whole studies of made-up runs, each of one kind that a reader meets."""

from made_up import fill, outcome

WIDE_LABEL = "слой 层 שכבה"


def search(folder, needs, seeds=5, tasks=1, **scores):
    """A search in which `needs[label][seed]` examples per transition solve each machine."""
    document = {
        "name": "searched",
        "seeds": seeds,
        "search": True,
        "task": [{"kind": "sfst", "label": f"machine {n}", "states": 30 + n} for n in range(tasks)],
        "sweep": {"task.train_rows": [50, 100, 200, 400, 800]},
        "learners": [{"kind": "ostia", "label": label} for label in needs],
    }
    for number, table in enumerate(document["learners"]):
        table["budget"] = 1000 + number

    def outcome_of(run):
        examples = run.task["train_rows"] / 10
        data = {"fingerprint": f"{run.task['states']} {run.seed}", "mean_examples": examples}
        # A score that rises with the data lets the crossing fall between two runs.
        score = min(1, 0.9 * examples / needs[run.label][run.seed])
        return outcome(score, data, **scores.get(run.label, {}))

    return fill(folder, document, outcome_of)


def comparison(folder, models, seeds=6, finished=6):
    """Taggers and a baseline on two tasks. `models[label]` has its `score` and any other figures."""
    document = {
        "name": "compared",
        "seeds": seeds,
        "task": [
            {"kind": "sfst", "label": name, "states": len(name)} for name in ("few", "several")
        ],
        "learners": [
            *(
                {"kind": "tagger", "label": label, "hidden": 8 * number}
                for number, label in enumerate(models, 1)
            ),
            {"kind": "window"},
        ],
    }

    def outcome_of(run):
        if run.seed >= finished:
            return None
        data = {"fingerprint": f"{run.task['states']} {run.seed}", "lookup_of_nothing": 0.25}
        data |= {"lookup_of_inputs": 0.3, "lookup_of_inputs_and_outputs": 1}
        if run.label == "window":
            ended = outcome(0.3, data, train_exact_match=0.3)
            return ended.model_copy(update={"baseline": True})
        figures = dict(models[run.label])
        figures["weights"] += run.task["states"]  # each task has a vocabulary of its own
        return outcome(figures.pop("score") - run.seed / 200, data, **figures)

    return fill(folder, document, outcome_of)


def large_sweep(folder):
    """120 runs along the training rows, of which two failed. `ostia-evidence` is surely the best."""
    document = {
        "name": "large",
        "seeds": 10,
        "task": {"kind": "sfst", "states": 30},
        "sweep": {"task.train_rows": [500, 1000, 2000, 4000]},
        "learners": [{"kind": "ostia"}, {"kind": "ostia-evidence"}, {"kind": "ostia-tolerant"}],
    }

    def outcome_of(run):
        rows = run.task["train_rows"]
        data = {"fingerprint": str(run.seed), "mean_examples": rows / 7, "lookup_of_nothing": 0.1}
        if run.label == "ostia-tolerant" and rows == 500 and run.seed < 2:
            return outcome(None, data)
        top = 0.99 if run.label == "ostia-evidence" else 0.6
        return outcome(top * (0.6 + rows / 10_000) - run.seed / 500, data)

    return fill(folder, document, outcome_of)


def integers(folder):
    """MSE by complexity, which more epochs lower and a curriculum raises."""
    document = {
        "name": "integers",
        "seeds": 6,
        "vary": "one-at-a-time",
        "task": {"kind": "arithmetic"},
        "sweep": {"learner.epochs": [5, 50], "learner.curriculum": [False, True]},
        "learners": [{"kind": "cnn", "label": WIDE_LABEL}],
    }

    def outcome_of(run):
        error = 20 - run.learner["epochs"] / 4 + 90 * run.learner["curriculum"]
        error += run.seed * (1 + run.learner["epochs"] / 500)
        entries = [
            {"complexity": level, "rows": 25, "exact_match": 0.2, "mse": error * level / 2}
            | {"overlap": 0, "trained": level < 3}
            for level in (1, 2, 3)
        ]
        scores = {"mse": error, "r_squared": 1 - error / 50, "by_complexity": entries}
        return outcome(0.2, {"fingerprint": str(run.seed)}, **scores)

    return fill(folder, document, outcome_of)
