"""What the two OSTIAs learn: five machines for each row, with the seeds 0 to 4."""

from statistics import median

from rewrite_rules import word_lists

import compolab
from compolab.core.errors import without_notes
from compolab.core.spelling import percent
from compolab.fst.comparison import domain_counterexample

SEEDS, LEARNERS = range(5), ("ostia", "ostia-evidence")
MACHINES = [
    *(("matrix", states, empty) for states in (10, 20, 40, 100) for empty in (False, True)),
    *(("dense", states, False) for states in (30, 40)),
]


def summarise(results):
    accuracies = [result.scores["exact_match"] for result in results]
    return f"{percent(median(accuracies))} ({percent(min(accuracies))})"


def main():
    print("Median test exact match, the worst in brackets.\n")
    print(f"| machines | {' | '.join(f'`{kind}` | recovered' for kind in LEARNERS)} |")
    for sampler, states, empty in MACHINES:
        sets = [
            compolab.generate("sfst", sampler=sampler, states=states, empty_output=empty, seed=seed)
            for seed in SEEDS
        ]
        row = [f"`{sampler}` {states}{', empty output' * empty}"]
        for kind in LEARNERS:
            results = [compolab.train(data.train, kind, test=data.test) for data in sets]
            recovered = sum(
                domain_counterexample(data.machine, result.model.machine) is None
                for data, result in zip(sets, results, strict=True)
            )
            row += [summarise(results), str(recovered)]
        print(f"| {' | '.join(row)} |", flush=True)

    print(f"\n| cascades | {' | '.join(LEARNERS)} | lines listed | corrupted lines among them |")
    for symbols, corrupted in ((8, 0), (40, 0), (8, 0.01)):
        sets = [word_lists(seed, symbols, corrupted) for seed in SEEDS]
        row = [f"{symbols} symbols{', 1% corrupted' * bool(corrupted)}"]
        for kind in LEARNERS:
            results = [compolab.train(train, kind, test=test) for train, test, _ in sets]
            row.append(summarise(results))
        listed = [
            {entry["line"] - 1 for entry in result.scores["rare_lines"]} for result in results
        ]
        found = [len(rows & set(spoiled)) for rows, (*_, spoiled) in zip(listed, sets, strict=True)]
        row += [str(median(map(len, listed))), f"{median(found)} of {len(sets[0][2])}"]
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    with without_notes():
        main()
