"""Accuracy on the SIGMORPHON word lists, with the same defaults for every language."""

import argparse
from pathlib import Path
from statistics import fmean

import compolab
from compolab.core.errors import without_notes
from compolab.core.spelling import percent

# For each task, the endings of its training and its scored files.
TASKS = {
    "g2p-2020": ("_train.tsv", "_test.tsv"),
    "inflection-2020": (".trn", ".tst"),
    "inflection-2017": ("-train-medium", "-dev"),
}
FACTS = "direction", "decomposed", "rules", "exceptions"


def main(folder, learner, languages):
    print(f"| task | language | exact match | {' | '.join(FACTS)} | seconds |")
    settings = {"conflicts": "most-frequent"} if learner.startswith("ostia") else {}
    for task, (trained, scored) in TASKS.items():
        reading, accuracies = {"feature_column": "3"} if "inflection" in task else {}, []
        for path in sorted((folder / task).glob(f"*{trained}")):
            language = path.name.removesuffix(trained)
            if languages and language not in languages:
                continue
            scores = compolab.train(
                path,
                learner,
                test=path.with_name(language + scored),
                settings=settings,
                reading=reading,
                train_rows_scored=0,
                progress=False,
            ).scores
            accuracies.append(scores["exact_match"])
            facts = " | ".join(str(scores.get(name, "")) for name in FACTS)
            row = f"{percent(accuracies[-1])} | {facts} | {scores['fit_seconds']:.1f}"
            print(f"| {task} | {language} | {row} |", flush=True)
        if accuracies[1:]:
            print(f"| {task} | mean | {percent(fmean(accuracies))} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has each task's files in a folder of its name")
    parser.add_argument("learner")
    parser.add_argument("languages", nargs="*", help="as the files are named; by default all")
    with without_notes():
        main(**vars(parser.parse_args()))
