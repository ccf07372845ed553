"""Accuracy on the SIGMORPHON word lists, with the same defaults for every language.

The argument is a folder that has each task's files in a folder with the task's name.
"""

import sys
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


def main(folder):
    print("| task | language | exact match | direction | decomposed | seconds |")
    for task, (trained, scored) in TASKS.items():
        reading, accuracies = {"feature_column": "3"} if "inflection" in task else {}, []
        for path in sorted((folder / task).glob(f"*{trained}")):
            language = path.name.removesuffix(trained)
            test = path.with_name(language + scored)
            scores = compolab.train(
                path, "edits", test=test, reading=reading, train_rows_scored=0, progress=False
            ).scores
            accuracies.append(scores["exact_match"])
            chosen = f"{scores['direction']} | {scores['decomposed']} | {scores['fit_seconds']:.1f}"
            print(f"| {task} | {language} | {percent(accuracies[-1])} | {chosen} |", flush=True)
        print(f"| {task} | mean | {percent(fmean(accuracies))} | | | |")


if __name__ == "__main__":
    with without_notes():
        main(Path(sys.argv[1]))
