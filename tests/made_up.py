"""Study folders whose runs have scores that a test chose."""

import re

from compolab.evaluation.record import Scores
from compolab.report.blocks import TableBlock
from compolab.report.contents import read_report
from compolab.studies.plan import plan
from compolab.studies.records import DataFacts, Outcome, RunFacts
from compolab.studies.store import Store
from compolab.studies.study_files import load_study

MACHINE_FACTS = "states", "transitions", "input_symbols", "min_examples", "mean_examples"


def outcome(exact_match, data, baseline=False, **scores):
    """An exact match of None is a failure."""
    if exact_match is None:
        ended = Outcome.failure("<i>broke</i>")
    else:
        usual = {"exact_match": exact_match, "train_exact_match": 1, "test_rows": 50}
        usual |= {"fit_seconds": 1, "by_length": []}
        ended = Outcome.success(Scores(**usual | scores))
    if "fingerprint" in data:
        data = dict.fromkeys(MACHINE_FACTS, 5) | data
    return ended.described(RunFacts(data=DataFacts(**data), baseline=baseline))


def fill(folder, document, outcome_of):
    """Store `outcome_of(run)` for each run of a study, unless that is None."""
    study, store = load_study(document, {}), Store(folder)
    store.begin(study, runs := plan(study))
    for run in runs:
        if ended := outcome_of(run):
            store.save(run, ended)
    return store


def figures_in(sentence):
    """The numbers that a sentence quotes, whatever its words."""
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", sentence.replace(",", ""))]


def told(store):
    """A report's answer, and the rows of each exported table, without the time that drawing takes."""
    report = read_report(store)
    exported = (
        block for block in report.blocks if isinstance(block, TableBlock) and block.is_exported
    )
    return report.answer, {
        table.name: [
            dict(zip(table.content.headings, row, strict=True)) for row in table.content.rows
        ]
        for table in exported
    }
