"""Runs gathered into cells, which differ only in seed, and cells into series, which a line joins."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, TypeVar

from compolab.data.answers import Answer
from compolab.report.claims.criteria import Criterion, criterion_for, has_score, name_of
from compolab.studies.records import RunRecord
from compolab.studies.run import SweptValues
from compolab.studies.run_names import describe
from compolab.studies.store import Store, StudyResults

_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


def group(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """The items with each value of `key`, in the order in which those first occur."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def machine_of(run: RunRecord) -> tuple[str | None, int]:
    """A key for the run's machine. Runs with the same key are not independent."""
    return run.data.fingerprint, run.task_seed


def rule_noun(runs: Iterable[RunRecord]) -> str:
    """The word for the rules that these runs cover: "transition", unless some have a grammar."""
    return (
        "rule" if any(run.data.rules and not run.data.transitions for run in runs) else "transition"
    )


def unit_of(runs: Sequence[RunRecord]) -> str:
    """What is counted: machines or grammars, or seeds where there is at most one."""
    if len({run.data.fingerprint for run in runs} - {None}) <= 1:
        return "seed"
    return "machine" if rule_noun(runs) == "transition" else "grammar"


def observation(run: RunRecord) -> int:
    """Runs that agree in this had the same data and did the same with them."""
    return hash(str((run.data, run.cell, run.scores.model_copy(update={"fit_seconds": None}))))


def _of_task(values: SweptValues) -> SweptValues:
    return {key: value for key, value in values.items() if key.startswith("task.")}


@dataclass(frozen=True)
class Cell:
    """The runs of one learner on one combination of swept values."""

    number: int
    learner: str
    values: SweptValues
    attempts: list[RunRecord]
    """All its runs, the failed ones too."""
    criterion: Criterion

    @cached_property
    def runs(self) -> list[RunRecord]:
        """The runs that did not fail."""
        return [run for run in self.attempts if run.is_ok]

    @property
    def answer(self) -> Answer:
        """The kind of answer of the cell's task."""
        return (self.runs or self.attempts)[0].scores.answer

    @cached_property
    def is_one_result(self) -> bool:
        """Whether its runs only repeat each other, as a learner without randomness does on fixed data."""
        observations = map(observation, self.runs)
        return len(self.runs) > 1 and all(map(next(observations).__eq__, observations))

    @cached_property
    def has_several_machines(self) -> bool:
        """Whether its seeds draw machines of their own."""
        return len({run.data.fingerprint for run in self.attempts} - {None}) > 1

    @cached_property
    def observations(self) -> dict[int, int]:
        """Each seed's `observation`."""
        return {run.seed: observation(run) for run in self.attempts}

    @cached_property
    def score_by_seed(self) -> dict[int, float]:
        """The score of each attempt."""
        return {run.seed: self.criterion.score(run) for run in self.attempts}

    @cached_property
    def scores(self) -> list[float]:
        """The score of each run that did not fail."""
        return [self.score_by_seed[run.seed] for run in self.runs]

    @property
    def score(self) -> float:
        """The mean score of the cell's seeds."""
        return fmean(self.scores)

    @cached_property
    def solved(self) -> int:
        """How many runs count as having learned the task."""
        return sum(map(self.criterion.is_solved, self.runs))

    @property
    def is_mostly_solved(self) -> bool:
        """Whether more than half of the attempts are solved."""
        return 2 * self.solved > len(self.attempts)

    @cached_property
    def is_baseline(self) -> bool:
        """Whether its learner is only there to compare others with."""
        return any(run.baseline for run in self.attempts)

    @cached_property
    def sees_outputs(self) -> bool:
        """Whether its learner reads the outputs that it has written so far."""
        return any(
            run.scores.get("sees_outputs") and run.scores.is_of_sequences for run in self.runs
        )

    @property
    def state_grows(self) -> bool:
        """Whether its networks' state grows with the row."""
        return any(run.scores.state_grows for run in self.runs)

    @cached_property
    def chance(self) -> float | None:
        """The score of the best constant answer, if its runs recorded what that is."""
        is_known = not self.criterion.is_share or self.mean_fact("lookup_of_nothing") is not None
        return self.mean(self.criterion.chance) if is_known else None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All those of its first run, under keys such as "task.states"."""
        run = self.attempts[0]
        tables = {"task": run.task, "learner": run.learner}
        return {
            f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()
        }

    @cached_property
    def task_name(self) -> str:
        """The swept values that tell its task from the others."""
        return describe(_of_task(self.values))

    @cached_property
    def learner_name(self) -> str:
        """The learner with its own swept values."""
        swept = {key: value for key, value in self.values.items() if not key.startswith("task.")}
        return f"{self.learner} ({describe(swept)})" if swept else self.learner

    def without(self, *keys: str | None) -> "Cell":
        """The cell with names that leave out these swept keys."""
        return replace(self, values={key: v for key, v in self.values.items() if key not in keys})

    def mean(self, figure: Callable[[RunRecord], float | None]) -> float | None:
        """The mean of one figure, if all its runs have it."""
        values = [value for value in map(figure, self.runs) if value is not None]
        return fmean(values) if values and len(values) == len(self.runs) else None

    def mean_fact(self, key: str) -> float | None:
        """The mean of one fact of the data, if all its runs have it."""
        return self.mean(lambda run: run.data.get(key))

    def mean_score(self, key: str) -> float | None:
        """The mean of one measure, if all its runs have it."""
        return self.mean(lambda run: run.scores.get(key))


def score_name(cells: Iterable[Cell]) -> str:
    """What the scores of these cells are called."""
    return name_of(cell.criterion for cell in cells)


def chance_of(cells: Iterable[Cell]) -> float | None:
    """The chance level of the task that these cells share."""
    levels = [cell.chance for cell in cells if cell.chance is not None]
    return fmean(levels) if levels else None


def on_one_scale(cells: Sequence[Cell]) -> list[Cell]:
    """The cells, judged by exact match on all rows if their criteria are of different kinds."""
    if len({(type(cell.criterion), cell.criterion.key) for cell in cells}) <= 1:
        return list(cells)
    return [replace(cell, criterion=Criterion()) for cell in cells]


def without_baselines(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that a study is about: all but the baselines', unless there is nothing else."""
    return [cell for cell in cells if not cell.is_baseline] or list(cells)


@dataclass(frozen=True)
class GroupedResults:
    """A study's records with their cells and series."""

    stored: StudyResults
    store: Store

    @cached_property
    def _judged_cells(self) -> list[tuple[Cell, bool]]:
        """Each cell, and whether it has its task's score. If not, it is judged by exact match."""
        learners = group(self.stored.results, lambda run: run.label).values()
        members = [
            runs
            for learner_runs in learners
            for runs in group(learner_runs, lambda run: str(run.cell)).values()
        ]
        criteria = {
            task: criterion_for(
                [run for runs in task_cells for run in runs if run.is_ok], self.stored.study.measure
            )
            for task, task_cells in group(members, lambda runs: str(_of_task(runs[0].cell))).items()
        }
        if self.stored.is_search:  # which looks for 90% exact match, whatever the task
            criteria = dict.fromkeys(criteria, Criterion())
        cells = []
        for number, runs in enumerate(members):
            criterion = criteria[str(_of_task(runs[0].cell))]
            applies = criterion.is_share or all(
                has_score(run, criterion.key) for run in runs if run.is_ok
            )
            criterion = criterion if applies else replace(criterion, key="exact_match")
            cells.append((Cell(number, runs[0].label, runs[0].cell, runs, criterion), applies))
        return cells

    @cached_property
    def cells(self) -> list[Cell]:
        """The cells that have a finished run, learner by learner."""
        return [cell for cell, _ in self._judged_cells]

    @cached_property
    def comparable_cells(self) -> list[Cell]:
        """All but those of a baseline that has no MSE, since it leaves rows unanswered."""
        return [cell for cell, applies in self._judged_cells if applies]

    @cached_property
    def fair_cells(self) -> list[Cell]:
        """The cells that have scores which are a fair sample, as a search's are not."""
        return (
            [] if self.stored.is_search else [cell for cell in self.comparable_cells if cell.runs]
        )

    @property
    def drawn_cells(self) -> list[Cell]:
        """The fair cells without the baselines, which the figures of detail leave out."""
        return without_baselines(self.fair_cells)

    @cached_property
    def runs(self) -> list[RunRecord]:
        """The runs that did not fail, cell by cell."""
        return [run for cell in self.cells for run in cell.runs]

    @cached_property
    def needs_score_column(self) -> bool:
        """Whether some task's score is not the exact match, or the MSE, that tables show anyway."""
        criteria = {cell.criterion for cell in self.cells}
        return any(criterion.part or criterion.key == "token_accuracy" for criterion in criteria)

    @cached_property
    def rule_noun(self) -> str:
        """The word for the rules that the study's runs cover."""
        return rule_noun(self.stored.results)

    @cached_property
    def main_key(self) -> str | None:
        """The first numeric key that is swept, with the task's before the learners'."""
        numeric = (
            key
            for key, values in self.stored.swept.items()
            if len(values) > 1 and all(type(value) in (int, float) for value in values)
        )
        return min(numeric, key=lambda key: not key.startswith("task."), default=None)

    @cached_property
    def has_named_tasks(self) -> bool:
        """Whether more than the main key tells its tasks apart."""
        return len({cell.without(self.main_key).task_name for cell in self.cells}) > 1

    def series_of(self, cells: Iterable[Cell]) -> dict[str, list[Cell]]:
        """By name, the series of some cells: those that differ only in the main key, in its order."""
        main, swept = self.main_key, self.stored.swept

        def name(cell: Cell) -> str:
            varied = (key for key in cell.values if key != main and len(swept.get(key, ())) > 1)
            others = describe({key: cell.values[key] for key in varied})
            return f"{cell.learner} ({others})" if others else cell.learner

        return {
            name: sorted(series, key=lambda cell: cell.values.get(str(main), 0))
            for name, series in group(cells, name).items()
        }
