"""Study folders whose runs have scores that a test chose."""

from compolab.evaluation.record import Scores
from compolab.studies.loading import load_study
from compolab.studies.plan import plan
from compolab.studies.records import DataFacts, Description, Outcome
from compolab.studies.store import Store


def outcome(exact_match, data, **scores):
    """An exact match of None is a failure."""
    if exact_match is None:
        ended = Outcome.failure("<i>broke</i>")
    else:
        usual = {"exact_match": exact_match, "train_exact_match": 1, "test_rows": 50}
        ended = Outcome.success(Scores(**usual | scores))
    return ended.described(Description(data=DataFacts(**data)))


def fill(folder, document, outcome_of):
    """Store `outcome_of(run)` for each run of a study, unless that is None."""
    study, store = load_study(document, {}), Store(folder)
    store.begin(study, runs := plan(study))
    for run in runs:
        if ended := outcome_of(run):
            store.save(run, ended)
    return store
