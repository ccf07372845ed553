"""What a study found, in a few plain sentences that claim no more than its runs show."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from compolab.analysis.intervals import SOLVED, share
from compolab.report.comparisons import Comparison, comparison_findings
from compolab.report.complexity import complexity_findings, has_complexities
from compolab.report.groups import (
    Cell,
    Series,
    accuracy,
    gather_cells,
    gather_series,
    is_underfitted,
)
from compolab.report.spelling import count, percent, plural
from compolab.report.thresholds import Need, threshold_findings
from compolab.studies.store import Result, StudyResults

_MOST_SERIES_DESCRIBED = 8
_FEWEST_RUNS_FOR_A_SHAPE = 8


def _score_at(place: str, cell: Cell) -> str:
    coverage = cell.mean("data", "mean_examples")
    parts = [percent(cell.accuracy.value), place]
    parts.append("" if coverage is None else f"({count(coverage)} examples per transition)")
    return " ".join(filter(None, parts))


def _across_tasks(cells: list[Cell]) -> Iterator[str]:
    """Where no number is swept, a sentence for each learner over all the tasks."""
    learners: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.is_baseline):
        learners.setdefault(cell.learner_name, []).append(cell)
    for name, own in learners.items():
        scores = ", ".join(f"{percent(cell.accuracy.value)} ({cell.task_name})" for cell in own)
        role = "the baseline " if own[0].is_baseline else ""
        yield f"The mean exact match of {role}{name} is {scores}."


def _trend(series: Series) -> str:
    first, last = series.cells[0], series.cells[-1]
    ends = [
        _score_at(series.place(cell) and f"at {series.place(cell)}", cell) for cell in (first, last)
    ]
    if first is last:
        return f"{series.name} has a mean exact match of {ends[0]}."
    if first.accuracy.low > last.accuracy.high or first.accuracy.high < last.accuracy.low:
        verb = "falls" if first.accuracy.value > last.accuracy.value else "rises"
        return f"The exact match of {series.name} {verb} from {ends[0]} to {ends[1]}."
    sentence = f"The exact match of {series.name} is {ends[0]} and {ends[1]}."
    if abs(first.accuracy.value - last.accuracy.value) > 0.05:
        sentence += " These runs are too few to decide whether that is a real difference."
    return sentence


def _solved(series: Series) -> str:
    coverages: dict[bool, list[float]] = {True: [], False: []}
    for run in series.runs:
        if "mean_examples" in run["data"]:
            coverages[accuracy(run) >= SOLVED].append(run["data"]["mean_examples"])
    solved = sum(cell.solved for cell in series.cells)
    total = sum(len(cell.attempts) for cell in series.cells)
    sentence = f"It reached {SOLVED:.0%} in {solved:,} of {plural(total, 'run')}"
    if not (coverages[True] and coverages[False]):
        if all(cell.is_one_result for cell in series.cells):
            return f"{sentence}, but its seeds only repeat one result."
        interval = share(solved, total)
        return f"{sentence} (95% interval {interval.low:.0%} to {interval.high:.0%})."
    least, most = min(coverages[True]), max(coverages[False])
    if least > most:
        return (
            f"{sentence}: always with at least {count(least)} examples per transition, "
            f"and never with {count(most)} or fewer."
        )
    between = f"between {count(least)} and {count(most)}"
    return f"{sentence}, with mixed outcomes {between} examples per transition."


def _recovered(series: Series) -> str:
    verdicts = [run["scores"]["recovered"] for run in series.runs if "recovered" in run["scores"]]
    return (
        f" It recovered {sum(verdicts):,} of {plural(len(verdicts), 'machine')} on their whole domain."
        if verdicts
        else ""
    )


def _cautions(runs: list[Result]) -> Iterator[str]:
    networks = [
        run for run in runs if run["scores"]["curve"] and not run["scores"].get("by_complexity")
    ]
    if len(networks) >= _FEWEST_RUNS_FOR_A_SHAPE:
        between = sum(0.1 < accuracy(run) < SOLVED for run in networks)
        yield (
            f"{len(networks) - between:,} of the {len(networks):,} runs of networks were all or "
            f"nothing, scoring at least {SOLVED:.0%} or at most 10%."
        )
    if unfitted := sum(map(is_underfitted, runs)):
        yield (
            f"{plural(unfitted, 'run')} never fitted the training rows. There, too few steps or too "
            "small a model may matter as much as too little data."
        )
    if spent := sum(run["scores"].get("budget_spent", False) for run in runs):
        yield f"{plural(spent, 'run')} spent the whole budget before all states were merged."
    if cut_off := sum(run["scores"]["reached_limit"] for run in runs):
        rows = sum(run["scores"]["test_rows"] for run in runs)
        yield f"{cut_off:,} of {rows:,} test predictions ran into the decoding limit."


def _limits_of_coverage(runs: list[Result]) -> Iterator[str]:
    if any(run["data"].get("finite_language") and run["scores"].get("errors") for run in runs):
        yield (
            "A machine for a finite list of pairs has many rare transitions, and a learner that "
            "shares what it knows between them needs no example of each. Its coverage therefore "
            "overstates how hard a split is."
        )
    if any(run["task"].get("repetition") for run in runs):
        yield "Repetition is not finite-state, so coverage is that of the machine without it."
    if added := [run["data"]["rows_added"] for run in runs if run["data"].get("rows_added")]:
        yield f"Matching the random split's coverage took {count(fmean(added))} more short rows on average."


def problems(stored: StudyResults) -> list[str]:
    """What is missing from the results, or beside them."""
    found = []
    if failed := [result for result in stored.results if result["status"] != "ok"]:
        found.append(
            f"{plural(len(failed), 'run')} failed. Means leave that out; all else counts it unsolved. "
            f"The first reason: {failed[0]['error'].rstrip('.')}."
        )
    if len(stored.results) < stored.planned:
        found.append(
            f"Only {len(stored.results):,} of {plural(stored.planned, 'run')} finished so far."
        )
    versions = {result["versions"].get("compolab") for result in stored.results}
    if len(versions) > 1:
        found.append(
            f"These results mix versions of compolab: {', '.join(sorted(map(str, versions)))}."
        )
    if stored.set_aside:
        found.append(
            f"The folder also keeps {plural(stored.set_aside, 'run')} of other settings, not shown here."
        )
    return found


def _never_level(runs: list[Result]) -> Iterator[str]:
    if cut := sum(run["scores"]["steps"] == run["learner"].get("steps", 0) for run in runs):
        yield f"{plural(cut, 'run')} reached the last step before the dev score had levelled off."


def findings(
    stored: StudyResults, needed: Sequence[Need] = (), compared: Sequence[Comparison] = ()
) -> list[str]:
    """One short paragraph for each series, then what a reader should bear in mind."""
    cells = gather_cells(stored)
    runs = [run for cell in cells for run in cell.runs]
    if stored.is_search:
        return [*threshold_findings(needed), *_limits_of_coverage(runs), *_never_level(runs)]
    all_series = [
        series for series in gather_series(stored) if not has_complexities(series.cells[0])
    ]
    plain = [cell for series in all_series for cell in series.cells]
    if len(plain) == len(all_series) and len({cell.task_name for cell in plain}) > 1:
        paragraphs = list(_across_tasks(plain))
    else:
        paragraphs = [
            f"{_trend(series)} {_solved(series)}{_recovered(series)}" for series in all_series
        ]
    if len(paragraphs) > _MOST_SERIES_DESCRIBED:
        others = len(paragraphs) - _MOST_SERIES_DESCRIBED
        paragraphs[_MOST_SERIES_DESCRIBED:] = [f"The table has the other {others} series."]
    # The sentences above already say where every run was solved, or none was.
    bracketed = [need for need in needed if 0 < need.solved < len(need.runs)]
    fitted = " ".join(threshold_findings(bracketed[:_MOST_SERIES_DESCRIBED]))
    paragraphs += filter(None, (fitted, " ".join(comparison_findings(compared))))
    return [*paragraphs, *complexity_findings(cells), *_limits_of_coverage(runs), *_cautions(runs)]
