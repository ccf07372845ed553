"""Scores by complexity: their table, their sentences, and curriculum against none."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from compolab.analysis.intervals import mean_estimate
from compolab.report.groups import Cell
from compolab.report.spelling import MISSING, TextTable, count, percent, plural, quantity
from compolab.studies.store import Result


class Measure(NamedTuple):
    """MSE where the answers are integers, and otherwise accuracy."""

    key: str
    name: str

    @classmethod
    def of(cls, cell: Cell) -> "Measure":
        """The measure for this cell's task."""
        return (
            cls("exact_match", "accuracy")
            if cell.mean("scores", "mse") is None
            else cls("mse", "MSE")
        )

    def best(self, values: Sequence[float]) -> float:
        """The best of some runs' values."""
        return min(values) if self.key == "mse" else max(values)

    def spell(self, value: float) -> str:
        """One value."""
        return quantity(value) if self.key == "mse" else percent(value)


def has_complexities(cell: Cell) -> bool:
    """Whether this cell has runs with scores by complexity."""
    return bool(cell.runs) and all(run["scores"].get("by_complexity") for run in cell.runs)


def by_complexity(cell: Cell, key: str) -> dict[int, list[float]]:
    """One figure of each run, for each complexity."""
    values: dict[int, list[float]] = {}
    for entry in (entry for run in cell.runs for entry in run["scores"]["by_complexity"]):
        values.setdefault(entry["complexity"], []).append(entry[key])
    return dict(sorted(values.items()))


def unseen(cell: Cell) -> list[int]:
    """The complexities that were tested and never trained on."""
    return [
        complexity
        for complexity, trained in by_complexity(cell, "trained").items()
        if not any(trained)
    ]


def by_task(cells: Sequence[Cell]) -> dict[str, list[Cell]]:
    """The cells with scores by complexity, gathered by the data that they share."""
    tasks: dict[str, list[Cell]] = {}
    for cell in filter(has_complexities, cells):
        tasks.setdefault(cell.task_name, []).append(cell)
    return tasks


def complexity_tables(cells: Sequence[Cell]) -> Iterator[tuple[str, TextTable]]:
    """A title and a table for each task: every learner's mean and best, and the overlap."""
    for name, members in by_task(cells).items():
        measure, overlaps = Measure.of(members[0]), by_complexity(members[0], "overlap")
        rows = []
        for cell in members:
            values = by_complexity(cell, measure.key)
            summaries: dict[str, Callable[[list[float]], float]] = {"mean": fmean}
            if len(cell.runs) > 1 and not cell.is_baseline:
                summaries["best"] = measure.best
            for label, summarise in summaries.items():
                entries = (
                    measure.spell(summarise(values[level])) if level in values else MISSING
                    for level in overlaps
                )
                rows.append([cell.learner_name, label, *entries])
        rows.append(
            [
                "test rows also in training",
                "",
                *(percent(fmean(shares)) for shares in overlaps.values()),
            ]
        )
        headings = [f"{level}{'*' * (level in unseen(members[0]))}" for level in overlaps]
        title = f"{measure.name[0].upper()}{measure.name[1:]} by complexity{f': {name}' if name else ''}"
        yield title, TextTable(["learner", "", *headings], rows, text_columns=2)


def _hardest(run: Result, measure: Measure) -> float:
    return float(run["scores"]["by_complexity"][-1][measure.key])


def _curriculum_effects(members: Sequence[Cell], measure: Measure) -> Iterator[str]:
    """Compare seed by seed, since both runs of a seed have the same data."""

    def apart_from_curriculum(cell: Cell) -> dict[str, object]:
        return {
            key: value
            for key, value in cell.runs[0]["learner"].items()
            if not key.startswith("curriculum")
        }

    for staged in (cell for cell in members if cell.runs[0]["learner"].get("curriculum")):
        for plain in (cell for cell in members if not cell.runs[0]["learner"].get("curriculum")):
            without = {run["seed"]: _hardest(run, measure) for run in plain.runs}
            changes = [
                _hardest(run, measure) - without[run["seed"]]
                for run in staged.runs
                if run["seed"] in without
            ]
            if not changes or apart_from_curriculum(staged) != apart_from_curriculum(plain):
                continue
            estimate = mean_estimate(changes)
            scale, unit = (1, "") if measure.key == "mse" else (100, " points")
            change, low, high = (
                f"{'−' if value < 0 else '+'}{quantity(abs(scale * value))}" for value in estimate
            )
            verdict = "it helps" if (estimate.value < 0) == (measure.key == "mse") else "it hurts"
            interval = f"95% interval {low} to {high}, " if len(changes) > 1 else ""
            yield (
                f"A curriculum changes the {measure.name} of {plain.learner} there by {change}{unit} "
                f"({interval}{plural(len(changes), 'pair')} of runs): "
                f"{'undecided' if estimate.low <= 0 <= estimate.high else verdict}."
            )


def _machine_sizes(cells: Sequence[Cell]) -> Iterator[str]:
    sizes = {
        (cell.runs[0]["task"]["kind"], cell.runs[0]["task"].get("branching")): cell.mean(
            "data", "states"
        )
        for cell in filter(has_complexities, cells)
    }
    for kind in dict.fromkeys(kind for kind, _ in sizes):
        if (left := sizes.get((kind, "left"))) and (right := sizes.get((kind, "right"))):
            yield (
                f"The minimal transducer for {kind} has {count(left)} states with left branching, and "
                f"on average {count(right)} with right branching: {right / left:.1f} times as many."
            )


def complexity_findings(cells: Sequence[Cell]) -> Iterator[str]:
    """For each task, how the learners did at its greatest complexity."""
    for name, members in by_task(cells).items():
        measure, hardest = Measure.of(members[0]), max(by_complexity(members[0], "rows"))
        scores = []
        for cell in sorted(members, key=lambda cell: cell.is_baseline):
            values = [_hardest(run, measure) for run in cell.runs]
            best = (
                ""
                if cell.is_baseline or len(values) == 1
                else f" (best {measure.spell(measure.best(values))})"
            )
            role = "the baseline " if cell.is_baseline else ""
            scores.append(f"{measure.spell(fmean(values))}{best} for {role}{cell.learner_name}")
        where = f"With {name}, at" if name else "At"
        never = ", which training never shows" if hardest in unseen(members[0]) else ""
        opening = (
            f"{where} complexity {hardest}{never}, the mean {measure.name} is {'; '.join(scores)}."
        )
        yield " ".join((opening, *_curriculum_effects(members, measure)))
    yield from _machine_sizes(cells)
