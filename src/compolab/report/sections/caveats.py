"""What a reader should bear in mind: caveats, which change the answer, and notes, which do not."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from textwrap import shorten

from compolab.core.spelling import count, plural
from compolab.report.blocks import Caveat, Finding
from compolab.report.claims.cells import Cell, GroupedResults, group, without_baselines
from compolab.report.claims.criteria import FarEnd, has_score
from compolab.report.layout import named, named_list
from compolab.report.shortcuts import Shortcut, shortcut
from compolab.studies.records import RunRecord
from compolab.studies.store import StudyResults

_MANY_ROWS = 0.05


def _missing_results(stored: StudyResults) -> Iterator[str]:
    if failed := [run for run in stored.results if not run.is_ok]:
        reason = shorten(str(failed[0].error), 200, placeholder=" …").rstrip(".")
        yield (
            f"{plural(len(failed), 'run')} failed, which counts as unsolved and is left out of a "
            f"cell's mean. The first reason: {reason}."
        )
    if len(stored.results) < stored.planned:
        yield f"Only {len(stored.results):,} of {plural(stored.planned, 'run')} finished so far."
    versions = {str(run.versions.get("compolab")) for run in stored.results}
    if len(versions) > 1:
        yield f"These results mix versions of compolab: {', '.join(sorted(versions))}."


def _doubtful_cells(results: GroupedResults) -> Iterator[str]:
    if any(
        {"integer", "label"} <= {run.scores.answer for run in cell.runs} for cell in results.cells
    ):
        yield (
            "In one cell, some runs took the answers for integers and others for labels, so they "
            "are of different models. Set the task's `answer`, and run the study again."
        )
    repeated = (cell for cell in results.drawn_cells if cell.is_one_result)
    if learners := list(group(repeated, lambda cell: cell.learner)):
        yield f"On fixed data, the seeds of {named_list(learners, 'learner')} only repeat one result."
    has_rivals = not all(cell.is_baseline for cell in results.cells)
    easy = (cell for cell in results.fair_cells if cell.is_baseline and cell.is_mostly_solved)
    for learner, cells in group(easy if has_rivals else (), lambda cell: cell.learner).items():
        tasks = named_list([*group(cells, lambda cell: cell.task_name or "the task")], "task")
        yield f"Even the baseline {learner} solves {tasks}, so a success there shows little."


def _without_errors(results: GroupedResults) -> Iterator[str]:
    """The learners that have no MSE, and what that does to the score."""
    integers = (cell for cell in results.fair_cells if cell.answer == "integer")
    lacking = [cell for cell in integers if not all(has_score(run, "mse") for run in cell.runs)]
    if learners := group(without_baselines(lacking), lambda cell: cell.learner):
        yield (
            f"Some answers of {named_list(learners, 'learner')} are missing or no integers, so there is "
            "no MSE, and the score is exact match."
        )


def _limits_of_training(results: GroupedResults) -> Iterator[Caveat | Finding]:
    runs = results.runs
    if spent := [run.label for run in runs if run.scores.budget_spent]:
        names = named_list(dict.fromkeys(spent), "learner")
        yield Caveat(
            f"{plural(len(spent), 'run')} of {names} spent the whole budget, which is a setting."
        )
    watched = (run for run in runs if run.learner.get("patience"))
    cut = sum(run.scores.steps == run.learner.get("steps", 0) for run in watched)
    if cut and results.stored.is_search:
        yield Caveat(
            f"{plural(cut, 'run')} reached the last step before the dev score had levelled off."
        )
    if cut_off := sum(run.scores.reached_limit or 0 for run in runs):
        rows = sum(run.scores.test_rows for run in runs)
        kind = Caveat if cut_off > _MANY_ROWS * rows else Finding
        yield kind(f"{cut_off:,} of {rows:,} test predictions ran into the decoding limit.")


def _shortcuts(results: GroupedResults) -> Iterator[Caveat | Finding]:
    """For each kind of shortcut, the first task that has it. It changes an answer about length."""
    tasks = {cell.task_name: cell for cell in results.fair_cells if not cell.is_baseline}
    # Outputs help only a learner that sees them.
    seeing = group((cell for cell in results.cells if cell.sees_outputs), lambda cell: cell.learner)

    def sentences(cell: Cell) -> Iterator[Shortcut]:
        of_constant, of_inputs = map(cell.mean_fact, ("lookup_of_nothing", "lookup_of_inputs"))
        if not seeing:
            return shortcut(of_constant, of_inputs, None)
        names = f"{named_list(seeing, 'learner')}, seeing earlier outputs,"
        with_outputs = cell.mean_fact("lookup_of_inputs_and_outputs")
        return shortcut(of_constant, of_inputs, with_outputs, seeing_outputs=names)

    shortcuts = ((cell, sentence) for cell in tasks.values() for sentence in sentences(cell))
    for alike in group(shortcuts, lambda pair: pair[1].lookup).values():
        (first, text), *others = alike
        where = f"On {named(first.task_name)}, {text[0].lower()}" if first.task_name else text[0]
        also = f" The same goes for {plural(len(others), 'more task')}." if others else ""
        kind = Caveat if any(isinstance(cell.criterion, FarEnd) for cell, _ in alike) else Finding
        yield kind(f"{where}{text[1:]}{also}")


def _second_readings(results: GroupedResults) -> Iterator[Finding]:
    """Unscored positions leave no outputs to see, so such networks have another advantage there."""
    cells = [cell for cell in results.fair_cells if cell.runs[0].scores.unscored_tokens]
    if seeing := group((cell for cell in cells if cell.sees_outputs), lambda cell: cell.learner):
        yield Finding(
            f"Where positions are unscored, {named_list(seeing, 'learner')} can read the whole source "
            "before answering, in place of earlier outputs. Later inputs may give an answer away."
        )


def _limits_of_coverage(runs: Sequence[RunRecord]) -> Iterator[str]:
    if any(run.data.finite_language and run.scores.is_of_sequences for run in runs):
        yield (
            "A machine for a finite list of pairs has many rare transitions, and a learner that "
            "shares what it knows between them needs no example of each. Its coverage therefore "
            "overstates how hard a split is."
        )
    if any(run.data.is_base_machine for run in runs):
        yield "The language is not finite-state, so coverage is that of the machine that it builds on."
    if added := [run.data.rows_added for run in runs if run.data.rows_added]:
        yield f"Matching the random split's coverage took {count(fmean(added))} more short rows on average."


def caveats(results: GroupedResults) -> Iterator[Caveat | Finding]:
    """What is missing from the results, what held learners back, and what made tasks easy."""
    yield from map(
        Caveat,
        (*_missing_results(results.stored), *_doubtful_cells(results), *_without_errors(results)),
    )
    yield from _limits_of_training(results)
    yield from _shortcuts(results)
    yield from _second_readings(results)
    # They change the answer only where that is a coverage.
    kind = Caveat if results.stored.is_search else Finding
    yield from map(kind, _limits_of_coverage(results.runs))
    comparable = {cell.number for cell in results.comparable_cells}
    if apart := group(
        (c for c in results.cells if c.number not in comparable), lambda c: c.learner
    ):
        names = named_list(apart, "baseline")
        yield Finding(f"With rows unanswered there is no MSE, so the scores leave out {names}.")
    if aside := results.stored.set_aside:
        yield Finding(
            f"The folder also keeps {plural(aside, 'run')} of other settings, not shown here."
        )
