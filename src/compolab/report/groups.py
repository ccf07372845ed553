"""Runs gathered into cells, which differ only in seed, and cells into series, which a line joins."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from compolab.analysis.intervals import SOLVED, Estimate, mean_accuracy
from compolab.studies.naming import describe
from compolab.studies.store import Result, StudyResults


def accuracy(run: Result) -> float:
    """A run's exact match on its test rows. One that failed got none right."""
    return float(run["scores"]["exact_match"]) if "scores" in run else 0.0


def machine_of(run: Result) -> tuple[str | None, int]:
    """What the runs that are not independent of this one share with it."""
    return run.get("data", {}).get("fingerprint"), run["task_seed"]


def unit_of(runs: Iterable[Result]) -> str:
    """What is counted: machines, or seeds where there is at most one machine."""
    return "machine" if len({machine_of(run)[0] for run in runs} - {None}) > 1 else "seed"


def observation(run: Result) -> str:
    """Runs that agree in all of this had the same data and did the same with them."""
    return str((run.get("data"), run["cell"], run.get("scores", {}) | {"fit_seconds": None}))


def is_fitted(scores: dict[str, Any]) -> bool:
    """Whether a model learned its training rows: exactly, or else their integers' variance."""
    return bool(max(scores["train_exact_match"], scores.get("train_r_squared") or 0) >= SOLVED)


def is_underfitted(run: Result) -> bool:
    """Whether a run never fitted its training rows, although it is not a baseline."""
    return not (is_fitted(run["scores"]) or run.get("baseline"))


@dataclass(frozen=True)
class Cell:
    """The runs of one learner on one combination of swept values."""

    learner: str
    values: dict[str, Any]
    runs: list[Result]
    """Those that succeeded."""
    failures: list[Result]

    @property
    def failed(self) -> int:
        """How many runs failed."""
        return len(self.failures)

    @property
    def attempts(self) -> list[Result]:
        """All its runs, the failed ones too."""
        return [*self.runs, *self.failures]

    @cached_property
    def is_one_result(self) -> bool:
        """Whether its runs only repeat each other, as a learner without randomness does on fixed data."""
        observations = map(observation, self.runs)
        return len(self.runs) > 1 and all(map(next(observations).__eq__, observations))

    @property
    def has_interval(self) -> bool:
        """Whether its runs say anything about how much the mean varies."""
        return len(self.runs) > 1 and not self.is_one_result

    @cached_property
    def accuracy(self) -> Estimate:
        """The mean exact match."""
        return mean_accuracy(list(map(accuracy, self.runs)))

    @property
    def is_baseline(self) -> bool:
        """Whether its learner is only there to compare others with."""
        return any(run.get("baseline") for run in self.runs)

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
        return sum(accuracy(run) >= SOLVED for run in self.runs)

    def mean(self, part: str, name: str) -> float | None:
        """The mean of one figure from the runs' "data" or "scores", if they all have it."""
        values = [run[part].get(name) for run in self.runs]
        return fmean(values) if values and None not in values else None


@dataclass(frozen=True)
class Series:
    """Cells that differ only in the study's main swept key, in its order. None is empty."""

    name: str
    cells: list[Cell]
    key: str | None

    @property
    def runs(self) -> list[Result]:
        """The successful runs of all its cells."""
        return [run for cell in self.cells for run in cell.runs]

    def place(self, cell: Cell) -> str:
        """What sets `cell` apart within this series."""
        return describe({key: value for key, value in cell.values.items() if key == self.key})


def gather_cells(stored: StudyResults) -> list[Cell]:
    """The study's cells that have a finished run, learner by learner."""
    members: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in stored.results:
        members[result["label"], str(result["cell"])].append(result)
    labels = list(dict.fromkeys(label for label, _ in members))
    cells = []
    for (label, _), results in sorted(members.items(), key=lambda item: labels.index(item[0][0])):
        runs = [result for result in results if result["status"] == "ok"]
        failures = [result for result in results if result["status"] != "ok"]
        cells.append(Cell(label, results[0]["cell"], runs, failures))
    return cells


def gather_series(stored: StudyResults) -> list[Series]:
    """The main key is the first numeric one that is swept, with the task's before the learners'."""
    varied = {key: values for key, values in stored.study.swept.items() if len(values) > 1}
    numeric = [
        key
        for key, values in varied.items()
        if all(type(value) in (int, float) for value in values)
    ]
    main = min(numeric, key=lambda key: not key.startswith("task."), default=None)
    members: dict[str, list[Cell]] = defaultdict(list)
    for cell in gather_cells(stored):
        others = {key: value for key, value in cell.values.items() if key in varied and key != main}
        if cell.runs:
            members[f"{cell.learner} ({describe(others)})" if others else cell.learner].append(cell)
    return [
        Series(name, sorted(cells, key=lambda cell: cell.values.get(str(main), 0)), main)
        for name, cells in members.items()
    ]
