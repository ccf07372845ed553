"""Thresholds: the examples per rule from which a learner solves half of some fixed machines."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from compolab.analysis.intervals import SOLVED, Estimate
from compolab.analysis.machine_threshold import crossing, is_abrupt
from compolab.analysis.threshold import median_threshold
from compolab.report.claims.cells import Cell, GroupedResults, group, machine_of, rule_noun, unit_of
from compolab.report.claims.claim import NOT_IN_JSON, Claim, Obstacle, finite
from compolab.report.claims.contrasts import have_same_test_rows
from compolab.studies.records import RunRecord
from compolab.studies.search import CONTROL, CONTROL_SHARE, TRAIN_ROWS

STATISTICS = {"mean_examples": "mean", "min_examples": "minimum"}
LENGTHS_OF_TRAINING = "learner.steps", "learner.epochs", "learner.steps_per_rule"

_AMOUNTS = TRAIN_ROWS, "learner.shots", "task.size"
_LEAST_RANGE = 1.2


def is_varied(counts: Sequence[float]) -> bool:
    """Whether some counts differ by more than the luck of a draw."""
    return bool(counts) and max(counts) > _LEAST_RANGE * min(counts)


def has_steps(cell: Cell) -> bool:
    """Whether its learner could be trained for longer."""
    return any(type(cell.settings.get(key)) is int for key in LENGTHS_OF_TRAINING)


def examples_used(run: RunRecord, statistic: str) -> float:
    """A run's examples per rule, with those of any dev rows that guided its fit."""
    if (with_dev := run.data.get(f"{statistic}_with_dev")) is not None:
        return float(with_dev)
    # Until 0.4.0 only their number was stored. They were drawn as the training rows were.
    is_guided = (run.learner.get("patience") or "grid" in run.learner) and run.scores.train_rows
    return float(run.data.get(statistic)) * (
        1 + run.scores.dev_rows / run.scores.train_rows if is_guided else 1
    )


@dataclass(frozen=True)
class MachineThreshold:
    """What one machine needed. The `threshold` is None unless its runs lie on both sides."""

    seed: int
    rules: int | None
    threshold: float | None
    unsolved_at: float | None
    solved_at: float | None
    """The least amount from which more data keep it solved, on the whole."""
    first_solved_at: float | None
    moved_by: dict[str, bool]
    """For each control that was run, whether it was solved from a fifth fewer rows."""
    is_abrupt: bool
    """Whether its score jumps, so that the threshold may be anywhere between the two amounts."""

    @property
    def gap(self) -> float:
        """The ratio of those amounts where it does, and otherwise 1."""
        return (self.solved_at or 1) / (self.unsolved_at or 1) if self.is_abrupt else 1

    @property
    def nearest(self) -> float:
        """The threshold or, if it was never solved or always, the last amount that was tried."""
        return self.threshold or self.unsolved_at or self.solved_at or 1


@dataclass(frozen=True, kw_only=True)
class Threshold(Claim):
    """The median over the machines. Where more training might lower it, it is only an upper bound."""

    kind = "threshold"

    statistic: str
    machines: list[MachineThreshold]
    moved_by: list[str]
    """The controls that solved half or more of the machines from a fifth fewer rows."""
    is_bound: bool
    cells: Sequence[Cell] = field(compare=False, repr=False, metadata=NOT_IN_JSON)

    @property
    def name(self) -> str:
        """The learner, and the task if the study has several."""
        return f"{self.learner} on {self.task}" if self.task else self.learner

    @property
    def unit(self) -> str:
        """The word for the threshold's machines: seeds, where the task has only one."""
        return unit_of(self.runs)

    @property
    def rule_noun(self) -> str:
        """The word for the rules whose examples are counted."""
        return rule_noun(self.runs)

    @property
    def never_solved(self) -> list[MachineThreshold]:
        """The machines that no amount of data solved."""
        return [machine for machine in self.machines if machine.first_solved_at is None]

    def as_json(self) -> dict[str, Any]:  # noqa: D102
        return super().as_json() | {
            "machines": list(map(asdict, self.machines)),
            "never_solved": [machine.seed for machine in self.never_solved],
        }


def _sizes_and_accuracies(runs: Sequence[RunRecord]) -> tuple[list[float], list[float]]:
    scored = [run for run in runs if run.is_ok]
    return [examples_used(run, "mean_examples") for run in scored], [run.accuracy for run in scored]


def _crossing(runs: Sequence[RunRecord], amount: Callable[[RunRecord], float]) -> Estimate:
    """A run that failed says nothing of the data that it needed, so it is no side of a crossing."""
    if not (amounts := [amount(run) for run in runs if run.is_ok]):
        return Estimate(math.inf, 0, math.inf)
    sizes, accuracies = _sizes_and_accuracies(runs)
    return crossing(amounts, accuracies, sizes)


def _is_moved(runs: Sequence[RunRecord], controls: Sequence[RunRecord], key: str) -> bool | None:
    """Whether any of the controls is solved from a fifth fewer rows. None where their runs cannot tell."""
    needed = _crossing(runs, lambda run: run.cell[key])
    if not needed.value:
        return False
    fewer = int(CONTROL_SHARE * needed.value if math.isfinite(needed.value) else needed.low)
    answers = []
    for control in group(controls, lambda run: str(run.cell | {key: None})).values():
        value, low, high = _crossing(control, lambda run: run.cell[key])
        if high <= fewer or low >= fewer > 0:
            answers.append(high <= fewer)
        elif 0 < value < math.inf:
            answers.append(value <= fewer)
    return max(answers, default=None)


def _controls(cells: Sequence[Cell], named_by: Cell, key: str) -> dict[str, list[RunRecord]]:
    """The runs that differ from a threshold's only in being trained for twice as long, or being wider."""
    unnamed = key, CONTROL, *LENGTHS_OF_TRAINING
    controls: dict[str, list[RunRecord]] = {"steps": []} if has_steps(named_by) else {}
    for cell in cells:
        if cell.without(*unnamed).values == named_by.without(*unnamed).values:
            lengths = (
                (cell.values.get(name), named_by.values.get(name)) for name in LENGTHS_OF_TRAINING
            )
            if CONTROL in cell.values:
                is_own = cell.without(key, CONTROL).values == named_by.values
                controls.setdefault(cell.values[CONTROL], []).extend(
                    cell.attempts if is_own else ()
                )
            elif any(longer and usual and longer >= 2 * usual for longer, usual in lengths):
                controls["steps"] += cell.attempts
    return controls


def _thresholds(
    cells: Sequence[Cell],
    key: str,
    machines: Sequence[Sequence[RunRecord]],
    controls: dict[str, list[RunRecord]],
) -> Iterator[Threshold]:
    named_by = cells[0].without(key)
    by_seed = {name: group(runs, lambda run: run.seed) for name, runs in controls.items()}
    moves = [
        {
            name: is_moved
            for name, control in by_seed.items()
            if (is_moved := _is_moved(runs, control.get(runs[0].seed, ()), key)) is not None
        }
        for runs in machines
    ]
    moved_by = [
        name for name in controls if 2 * sum(move.get(name, 0) for move in moves) >= len(moves)
    ]
    is_untested = any(
        2 * sum(move.get(name) is False for move in moves) <= len(moves) for name in controls
    )
    for statistic in STATISTICS:
        amount = partial(examples_used, statistic=statistic)
        crossings = [_crossing(runs, amount) for runs in machines]
        (median, low, high), level = median_threshold(crossings)
        obstacles: dict[Obstacle, bool] = {
            "not-bracketed": not 0 < median < math.inf or bool(level and math.isinf(high)),
            "moved-by-control": bool(moved_by),
            "no-longer-run": is_untested,
            "too-few-seeds": level is None,
        }
        yield Threshold(
            learner=named_by.learner_name,
            task=named_by.task_name,
            measure=f"{STATISTICS[statistic]} examples per {rule_noun(machines[0])}",
            statistic=statistic,
            varied=key,
            fixed=named_by.values | {"machines": True, "test_rows": True},
            estimate=finite(median) or None,
            low=low if level else None,
            high=finite(high),
            level=level,
            obstacle=next((name for name, applies in obstacles.items() if applies), None),
            machines=[
                MachineThreshold(
                    runs[0].seed,
                    runs[0].data.rule_count,
                    finite(bracket.value) or None,
                    bracket.low if bracket.value else None,
                    finite(bracket.high),
                    min((amount(run) for run in runs if run.accuracy >= SOLVED), default=None),
                    move,
                    0 < bracket.value < math.inf and is_abrupt(*_sizes_and_accuracies(runs)),
                )
                for runs, bracket, move in zip(machines, crossings, moves, strict=True)
            ],
            moved_by=moved_by,
            is_bound=is_untested,
            cells=cells,
            runs=[run for runs in machines for run in runs if run.is_ok],
            left_out=[run for runs in machines for run in runs if not run.is_ok],
        )


def _fixed_machines(cells: Sequence[Cell], *, is_search: bool) -> list[list[RunRecord]]:
    """The runs on each machine, if its data vary and its test rows do not."""
    covered = (run for cell in cells for run in cell.attempts if run.data.mean_examples is not None)
    machines = list(group(covered, machine_of).values())
    is_fixed = all(have_same_test_rows(runs[0], run) for runs in machines for run in runs)
    is_swept = any(is_varied([run.data.mean_examples or 0 for run in runs]) for runs in machines)
    return machines if is_fixed and (is_search or is_swept) else []


def thresholds(results: GroupedResults) -> Iterator[Threshold]:
    """For each learner and task whose data are varied on fixed machines, one for each statistic."""
    is_search = results.stored.is_search
    if not (key := next((key for key in _AMOUNTS if key in results.stored.swept), None)):
        return
    wanted = (
        cell for cell in results.cells if key in cell.values and (is_search or not cell.is_baseline)
    )
    for cells in group(wanted, lambda cell: cell.learner).values():
        plain = (cell for cell in cells if CONTROL not in cell.values)
        for members in group(plain, lambda cell: str(cell.without(key).values)).values():
            machines = _fixed_machines(members, is_search=is_search)
            if machines and any(cell.runs for cell in members):
                controls = _controls(cells, members[0].without(key), key)
                yield from _thresholds(members, key, machines, controls)
