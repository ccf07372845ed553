"""Runs gathered into cells, which differ only in seed, and cells into series, which a line joins."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from compolab.analysis.intervals import SOLVED, Estimate, accuracy_interval
from compolab.data.answers import Answer
from compolab.studies.naming import describe
from compolab.studies.records import RunRecord
from compolab.studies.run import SweptValues
from compolab.studies.store import StudyResults


def machine_of(run: RunRecord) -> tuple[str | None, int]:
    """What the runs that are not independent of this one share with it."""
    return run.data.fingerprint, run.task_seed


def unit_of(runs: Iterable[RunRecord]) -> str:
    """What is counted: machines, or seeds where there is at most one machine."""
    return "machine" if len({run.data.fingerprint for run in runs} - {None}) > 1 else "seed"


def observation(run: RunRecord) -> str:
    """Runs that agree in all of this had the same data and did the same with them."""
    return str((run.data, run.cell, run.scores.model_copy(update={"fit_seconds": None})))


@dataclass(frozen=True)
class Cell:
    """The runs of one learner on one combination of swept values."""

    learner: str
    values: SweptValues
    runs: list[RunRecord]
    """Those that succeeded."""
    failures: list[RunRecord]

    @property
    def attempts(self) -> list[RunRecord]:
        """All its runs, the failed ones too."""
        return [*self.runs, *self.failures]

    @property
    def answer(self) -> Answer:
        """Its task's kind of answer."""
        return self.attempts[0].scores.answer

    @cached_property
    def is_one_result(self) -> bool:
        """Whether its runs only repeat each other, as a learner without randomness does on fixed data."""
        observations = map(observation, self.runs)
        return len(self.runs) > 1 and all(map(next(observations).__eq__, observations))

    @cached_property
    def accuracies(self) -> list[float]:
        """The exact match of each run that succeeded."""
        return [run.accuracy for run in self.runs]

    @property
    def accuracy(self) -> float:
        """The mean exact match."""
        return fmean(self.accuracies)

    @cached_property
    def interval(self) -> Estimate | None:
        """The mean exact match with its interval, where that says anything."""
        return accuracy_interval(self.accuracies)

    @property
    def is_baseline(self) -> bool:
        """Whether its learner is only there to compare others with."""
        return any(run.baseline for run in self.runs)

    @property
    def task_name(self) -> str:
        """The swept values that tell its task from the others."""
        return describe(
            {key: value for key, value in self.values.items() if key.startswith("task.")}
        )

    @property
    def learner_name(self) -> str:
        """The learner with its own swept values."""
        own = {key: value for key, value in self.values.items() if not key.startswith("task.")}
        return f"{self.learner} ({describe(own)})" if own else self.learner

    @property
    def solved(self) -> int:
        """How many runs count as having learned their machine."""
        return sum(accuracy >= SOLVED for accuracy in self.accuracies)

    def has(self, breakdown: str) -> bool:
        """Whether it has runs, and all have this breakdown."""
        return bool(self.runs) and all(run.scores.breakdown(breakdown) for run in self.runs)

    def mean(self, figure: Callable[[RunRecord], float | None]) -> float | None:
        """The mean of one figure, if all its runs have it."""
        values = [value for value in map(figure, self.runs) if value is not None]
        return fmean(values) if values and len(values) == len(self.runs) else None

    def mean_score(self, key: str) -> float | None:
        """The mean of one measure, if all its runs have it."""
        return self.mean(lambda run: run.scores.get(key))


@dataclass(frozen=True)
class Series:
    """Cells that differ only in the study's main swept key, in its order. None is empty."""

    name: str
    cells: list[Cell]
    key: str | None

    @property
    def runs(self) -> list[RunRecord]:
        """The successful runs of all its cells."""
        return [run for cell in self.cells for run in cell.runs]

    def place(self, cell: Cell) -> str:
        """What sets `cell` apart within this series."""
        return describe({key: value for key, value in cell.values.items() if key == self.key})


@dataclass(frozen=True)
class GroupedResults:
    """A study's records with their cells and series, which every section of its report is given."""

    stored: StudyResults

    @cached_property
    def cells(self) -> list[Cell]:
        """The cells that have a finished run, learner by learner."""
        members: dict[str, dict[str, list[RunRecord]]] = defaultdict(lambda: defaultdict(list))
        for run in self.stored.results:
            members[run.label][str(run.cell)].append(run)
        return [
            Cell(
                label,
                runs[0].cell,
                [run for run in runs if run.is_ok],
                [run for run in runs if not run.is_ok],
            )
            for label, cells in members.items()
            for runs in cells.values()
        ]

    @property
    def fair_cells(self) -> list[Cell]:
        """The cells whose runs are a fair sample, which a search's are not."""
        return [] if self.stored.is_search else [cell for cell in self.cells if cell.runs]

    @property
    def runs(self) -> list[RunRecord]:
        """The runs that succeeded, cell by cell."""
        return [run for cell in self.cells for run in cell.runs]

    @cached_property
    def series(self) -> list[Series]:
        """The main key is the first numeric one that is swept, with the task's before the learners'."""
        varied = {key: values for key, values in self.stored.study.swept.items() if len(values) > 1}
        numeric = [
            key
            for key, values in varied.items()
            if all(type(value) in (int, float) for value in values)
        ]
        main = min(numeric, key=lambda key: not key.startswith("task."), default=None)
        members: dict[str, list[Cell]] = defaultdict(list)
        for cell in (cell for cell in self.cells if cell.runs):
            others = {
                key: each for key, each in cell.values.items() if key in varied.keys() - {main}
            }
            members[f"{cell.learner} ({describe(others)})" if others else cell.learner].append(cell)
        return [
            Series(name, sorted(cells, key=lambda cell: cell.values.get(str(main), 0)), main)
            for name, cells in members.items()
        ]

    @property
    def drawn_series(self) -> list[Series]:
        """The series that figures show: all but the baselines, unless there is nothing else."""
        return [each for each in self.series if not each.cells[0].is_baseline] or self.series
