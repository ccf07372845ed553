"""The sentences on whether unsolved runs lacked steps, or data."""

from collections.abc import Iterator, Sequence

from compolab.core.spelling import count, plural
from compolab.report.blocks import Caveat, Finding
from compolab.report.claims.analysis import Analysis
from compolab.report.claims.cells import group
from compolab.report.claims.changes import Effect
from compolab.report.claims.thresholds import LENGTHS_OF_TRAINING
from compolab.report.claims.undertraining import Undertrained
from compolab.report.layout import named_list
from compolab.report.sections.differences import subject, with_interval
from compolab.studies.run_names import short_key
from compolab.studies.search import TRAIN_ROWS


def _gain(claim: Undertrained, effect: Effect) -> str:
    fewer, more = map(count, sorted(effect.values))
    gain = with_interval(claim, is_share=effect.is_share)
    return f"{more} {short_key(effect.varied)} in place of {fewer} change its {claim.measure} by {gain}"


def _more_rows_help(claim: Undertrained, results: Analysis) -> bool:
    """Whether a decided change in the training rows alone, from the same runs, was a gain."""
    runs = {run.run_id for run in claim.runs}
    for change in (*results.trends, *results.effects):
        if change.varied == TRAIN_ROWS and change.decided:
            is_rising = change.values[0] < change.values[1]
            (fewer,) = change.contrast.before if is_rising else change.contrast.after
            if change.is_gain == is_rising and fewer.runs[0].run_id in runs:
                return True
    return False


def _tested(results: Analysis) -> Iterator[str]:
    """The first cell that lacks data, and the one that more steps help most."""
    tested = [(claim, claim.effect) for claim in results.undertrained if claim.effect]
    lacking = (
        pair for pair in tested if pair[0].steps_suffice and _more_rows_help(pair[0], results)
    )
    if example := next(lacking, None):
        yield f"{subject(example[1])} lacks data: more rows help, and {_gain(*example)}."
    if helped := [pair for pair in tested if pair[0].decided]:
        example = max(helped, key=lambda pair: abs(pair[0].estimate or 0))
        yield f"{subject(example[1])} lacks steps: {_gain(*example)}."


def _untested(claims: Sequence[Undertrained], *, sweeps_steps: bool) -> str:
    runs = [run for claim in claims for run in claim.runs]
    learners = named_list(group(runs, lambda run: run.label), "learner")
    unfitted = sum(claim.never_fitted for claim in claims)
    which = "They" if unfitted == len(runs) > 1 else f"Of them, {unfitted:,}"
    why = (
        "which were swept only at other settings"
        if sweeps_steps
        else "which only a sweep of steps would show"
    )
    text = f"{plural(len(runs), 'unsolved run')} of {learners} may have lacked steps, {why}."
    return text + f" {which} never fitted the training rows." * bool(unfitted)


def undertraining(results: Analysis) -> Iterator[Finding | Caveat]:
    """What runs with more steps showed, and which unsolved runs had none to be set against."""
    if results.stored.is_search:
        return
    if text := " ".join(_tested(results)):
        yield Finding(text, is_headline=results.stored.study.vary != "one-at-a-time")
    of_steps = (effect for effect in results.effects if effect.varied in LENGTHS_OF_TRAINING)
    compared = {run.run_id for effect in of_steps for run in effect.runs}
    untested = [claim for claim in results.undertrained if claim.runs[0].run_id not in compared]
    if untested:
        is_about_data = TRAIN_ROWS in results.stored.swept
        matters = is_about_data or any(claim.never_fitted for claim in untested)
        yield (Caveat if matters else Finding)(_untested(untested, sweeps_steps=bool(compared)))
