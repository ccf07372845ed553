"""A study's trends and cautions, in a few plain sentences that claim no more than its runs show."""

from collections.abc import Iterator
from statistics import fmean

from compolab.analysis.intervals import SOLVED, mean_estimate, share
from compolab.core.spelling import count, percent, percent_interval, plural
from compolab.report.blocks import Finding
from compolab.report.groups import Cell, GroupedResults, Series
from compolab.report.length_generalisation import is_beyond
from compolab.report.shortcuts import shortcut
from compolab.report.thresholds import is_limited_by_training
from compolab.studies.records import RunRecord
from compolab.studies.store import StudyResults

_MOST_SERIES_DESCRIBED = 8
_FEWEST_RUNS_FOR_A_SHAPE = 8


def _score_at(place: str, cell: Cell) -> str:
    coverage = cell.mean(lambda run: run.data.mean_examples)
    parts = [percent(cell.accuracy), place and f"at {place}"]
    parts.append("" if coverage is None else f"({count(coverage)} examples per transition)")
    return " ".join(filter(None, parts))


def _across_tasks(cells: list[Cell]) -> Iterator[str]:
    """Where no number is swept, a sentence for each learner over all the tasks."""
    learners: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.is_baseline):
        learners.setdefault(cell.learner_name, []).append(cell)
    for name, own in learners.items():
        scores = ", ".join(f"{percent(cell.accuracy)} ({cell.task_name})" for cell in own)
        role = "the baseline " if own[0].is_baseline else ""
        yield f"The mean exact match of {role}{name} is {scores}."


def _trend(series: Series) -> str:
    first, last = series.cells[0], series.cells[-1]
    ends = [_score_at(series.place(cell), cell) for cell in (first, last)]
    if first is last:
        return f"{series.name} has a mean exact match of {ends[0]}."
    before, after = (mean_estimate(cell.accuracies) for cell in (first, last))
    if before.low > after.high or before.high < after.low:
        verb = "falls" if before.value > after.value else "rises"
        return f"The exact match of {series.name} {verb} from {ends[0]} to {ends[1]}."
    sentence = f"The exact match of {series.name} is {ends[0]} and {ends[1]}."
    if abs(before.value - after.value) > 0.05:
        sentence += " These runs are too few to decide whether that is a real difference."
    return sentence


def _solved(series: Series) -> str:
    coverages: dict[bool, list[float]] = {True: [], False: []}
    for run in series.runs:
        if run.data.mean_examples is not None:
            coverages[run.accuracy >= SOLVED].append(run.data.mean_examples)
    solved = sum(cell.solved for cell in series.cells)
    total = sum(len(cell.attempts) for cell in series.cells)
    sentence = f"It reached {SOLVED:.0%} in {solved:,} of {plural(total, 'run')}"
    if all(cell.is_one_result for cell in series.cells):
        return f"{sentence}, but its seeds only repeat one result."
    if len(series.cells) == 1:
        return f"{sentence} (95% interval {percent_interval(*share(solved, total)[1:])})."
    if is_limited_by_training(series.runs) or not all(coverages.values()):
        return f"{sentence}."
    least, most = min(coverages[True]), max(coverages[False])
    if least > most:
        return (
            f"{sentence}: always with at least {count(least)} examples per transition, "
            f"and never with {count(most)} or fewer."
        )
    between = f"between {count(least)} and {count(most)}"
    return f"{sentence}, with mixed outcomes {between} examples per transition."


def _recovered(series: Series) -> str:
    verdicts = [run.scores.recovered for run in series.runs if run.scores.recovered is not None]
    return (
        f" It recovered {sum(verdicts):,} of {plural(len(verdicts), 'machine')} on their whole domain."
        if verdicts
        else ""
    )


def trends(results: GroupedResults) -> Iterator[Finding]:
    """A short paragraph for each series, unless another section is the study's answer."""
    if results.stored.is_search or results.stored.study.vary == "one-at-a-time":
        return
    all_series = [
        series
        for series in results.series
        if not (series.cells[0].has("by_complexity") or all(map(is_beyond, series.cells)))
    ]
    plain = [cell for series in all_series for cell in series.cells]
    if len(plain) == len(all_series) and len({cell.task_name for cell in plain}) > 1:
        paragraphs = list(_across_tasks(plain))
    else:
        paragraphs = [
            f"{_trend(series)} {_solved(series)}{_recovered(series)}" for series in all_series
        ]
    if (others := len(paragraphs) - _MOST_SERIES_DESCRIBED) > 0:
        paragraphs[_MOST_SERIES_DESCRIBED:] = [f"The table has the other {others} series."]
    yield from map(Finding, paragraphs)


def _limits_of_coverage(runs: list[RunRecord]) -> Iterator[str]:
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


def _limits_of_training(runs: list[RunRecord]) -> Iterator[str]:
    networks = [run for run in runs if run.scores.curve and run.scores.is_of_sequences]
    if len(networks) >= _FEWEST_RUNS_FOR_A_SHAPE:
        between = sum(0.1 < run.accuracy < SOLVED for run in networks)
        yield (
            f"{len(networks) - between:,} of the {len(networks):,} runs of networks were all or "
            f"nothing, scoring at least {SOLVED:.0%} or at most 10%."
        )
    if unfitted := sum(run.never_fitted for run in runs):
        yield (
            f"{plural(unfitted, 'run')} never fitted the training rows. There training was the limit: "
            "too few steps or too small a model."
        )
    if spent := sum(run.scores.budget_spent for run in runs):
        yield f"{plural(spent, 'run')} spent the whole budget before all states were merged."
    if cut_off := sum(run.scores.reached_limit or 0 for run in runs):
        rows = sum(run.scores.test_rows for run in runs)
        yield f"{cut_off:,} of {rows:,} test predictions ran into the decoding limit."


def _never_level(runs: list[RunRecord]) -> Iterator[str]:
    if cut := sum(run.scores.steps == run.learner.get("steps", 0) for run in runs):
        yield f"{plural(cut, 'run')} reached the last step before the dev score had levelled off."


def _shortcuts(results: GroupedResults) -> Iterator[str]:
    """For each kind of shortcut, the first task that has it. Outputs help only a learner that sees them."""
    tasks = {cell.task_name: cell for cell in results.fair_cells if not cell.is_baseline}
    feeds_outputs = any(run.scores.get("sees_outputs") for run in results.runs)
    found: dict[str, list[tuple[str, str]]] = {}
    for task, cell in tasks.items():
        of_constant = cell.mean(lambda run: run.data.lookup_of_nothing)
        of_inputs = cell.mean(lambda run: run.data.lookup_of_inputs)
        with_outputs = cell.mean(lambda run: run.data.lookup_of_inputs_and_outputs)
        for sentence in shortcut(of_constant, of_inputs, with_outputs if feeds_outputs else None):
            found.setdefault(sentence.partition(" gets ")[0], []).append((task, sentence))
    for (task, sentence), *others in found.values():
        also = f" The same goes for {plural(len(others), 'more task')}." if others else ""
        yield f"With {task}: {sentence[0].lower()}{sentence[1:]}{also}" if task else sentence


def cautions(results: GroupedResults) -> Iterator[Finding]:
    """What a reader should bear in mind."""
    of_training = _never_level if results.stored.is_search else _limits_of_training
    return map(
        Finding,
        (*_shortcuts(results), *_limits_of_coverage(results.runs), *of_training(results.runs)),
    )


def problems(stored: StudyResults) -> list[str]:
    """What is missing from the results, or beside them."""
    found = []
    if failed := [run for run in stored.results if not run.is_ok]:
        found.append(
            f"{plural(len(failed), 'run')} failed. Means leave that out; all else counts it unsolved. "
            f"The first reason: {str(failed[0].error).rstrip('.')}."
        )
    if len(stored.results) < stored.planned:
        found.append(
            f"Only {len(stored.results):,} of {plural(stored.planned, 'run')} finished so far."
        )
    versions = {str(run.versions.get("compolab")) for run in stored.results}
    if len(versions) > 1:
        found.append(f"These results mix versions of compolab: {', '.join(sorted(versions))}.")
    answers: dict[str, set[str]] = {}
    for run in (run for run in stored.results if run.is_ok):
        answers.setdefault(str((run.label, run.cell)), set()).add(run.scores.answer)
    if any({"integer", "label"} <= kinds for kinds in answers.values()):
        found.append(
            "In one cell, some runs took the answers for integers and others for labels, so they "
            "are of different models. Set the task's `answer`, and run the study again."
        )
    if stored.set_aside:
        found.append(
            f"The folder also keeps {plural(stored.set_aside, 'run')} of other settings, not shown here."
        )
    return found
