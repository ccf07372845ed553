"""Showing progress on standard error: live bars in a terminal, and a few lines in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars

from compolab.cli.output import console
from compolab.core.progress import Progress
from compolab.report.groups import describe
from compolab.report.summary import percent, quantity
from compolab.studies.engine import Observer
from compolab.studies.plan import Run
from compolab.studies.store import Result

_SECONDS_BETWEEN_LOG_LINES = 15


def _bars() -> bars.Progress:
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=24),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(compact=True),
        bars.TextColumn("{task.fields[remark]}", markup=False),
        console=console(stderr=True),
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=300,
        disable=not sys.stderr.isatty(),
    )


@contextmanager
def fitting_display(name: str) -> Iterator[Progress]:
    """The progress of one fit."""
    last_line = time.monotonic()
    with _bars() as display:
        bar = display.add_task(name, total=None, remark="")

        def show(done: int, total: int, remark: str) -> None:
            nonlocal last_line
            display.update(
                bar, remark=remark, completed=done if total else None, total=total or None
            )
            if (
                display.disable
                and total
                and time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES
            ):
                last_line = time.monotonic()
                print(f"{name}: {done:,} of {total:,}  {remark}", file=sys.stderr)

        yield show


def name_run(run: Run) -> str:
    """A run in a few words."""
    return ", ".join(filter(None, (run.label, describe(run.cell), f"seed {run.seed}")))


class _StudyDisplay(Observer):
    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._overall = display.add_task("study", total=None, remark="planning")
        self._running: dict[str, bars.TaskID] = {}
        self._finished = self._total = 0

    def planned(self, runs: Sequence[Run], pending: Sequence[Run]) -> None:
        self._total = len(pending)
        self._display.update(self._overall, total=self._total, remark=f"0 of {self._total:,}")
        stored = len({run.run_id for run in runs}) - len(pending)
        print(f"Runs: {len(pending):,} to do, {stored:,} already done.", file=sys.stderr)

    def advanced(self, run: Run, done: int, total: int, remark: str) -> None:
        if run.run_id not in self._running:
            self._running[run.run_id] = self._display.add_task(name_run(run), total=None, remark="")
        self._display.update(
            self._running[run.run_id], completed=done, total=total or None, remark=remark
        )

    def finished(self, run: Run, outcome: Result) -> None:
        self._finished += 1
        self._display.remove_task(self._running.pop(run.run_id))
        self._display.update(
            self._overall, advance=1, remark=f"{self._finished:,} of {self._total:,}"
        )
        verdict = (
            f"failed: {outcome['error']}"
            if outcome["error"]
            else percent(outcome["scores"]["exact_match"])
        )
        if not outcome["error"] and outcome["scores"]["mse"] is not None:
            verdict += f", MSE {quantity(outcome['scores']['mse'])}"
        number = f"{self._finished:{len(str(self._total))}}/{self._total}"
        print(f"{number}  {name_run(run)}: {verdict}", file=sys.stderr)


@contextmanager
def study_display() -> Iterator[Observer]:
    """The progress of a study, with a line for each run as it ends."""
    with _bars() as display:
        yield _StudyDisplay(display)
