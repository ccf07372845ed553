"""Showing progress on standard error: live bars in a terminal, and a few lines in a log."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars

from compolab.cli.output import console
from compolab.core.progress import Progress
from compolab.core.symbols import plain_text
from compolab.report.spelling import duration, percent, quantity
from compolab.studies.engine import Observer
from compolab.studies.pace import Pace
from compolab.studies.run import Run
from compolab.studies.store import Result

_SECONDS_BETWEEN_LOG_LINES = 15
_MOST_BARS = 12


def _bars(*columns: bars.ProgressColumn) -> bars.Progress:
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        *columns,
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
    columns = (
        bars.BarColumn(bar_width=24),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(compact=True),
    )
    with _bars(*columns) as display:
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


class _StudyDisplay(Observer):
    def __init__(self, display: bars.Progress, *, is_search: bool) -> None:
        self._display = display
        # How many rounds a search takes is not known beforehand.
        self._scope = " in this round" if is_search else ""
        self._overall = display.add_task("study", total=None, remark="planning")
        self._running: dict[str, bars.TaskID] = {}
        self._pace, self._total = Pace((), 1), 0

    def _time_left(self) -> str:
        left = self._pace.seconds_left()
        return f"about {duration(left)} left{self._scope}" if left and left > 2 else ""

    def _update(self) -> None:
        pace = self._pace
        counts = f"{pace.finished - pace.failed:,} finished, {pace.running:,} running, "
        counts += f"{pace.failed:,} failed"
        remark = ", ".join(filter(None, (counts, self._time_left())))
        self._display.update(
            self._overall, total=self._total, completed=pace.finished, remark=remark
        )

    def planned(self, runs: Sequence[Run], pending: Sequence[Run], slots: int) -> None:
        self._pace, self._total = Pace(pending, slots), len(pending)
        self._update()
        stored = len({run.run_id for run in runs}) - len(pending)
        print(
            f"Runs: {len(pending):,} to do{self._scope}, {stored:,} already done.", file=sys.stderr
        )

    def advanced(self, run: Run, done: int, total: int, remark: str) -> None:
        self._pace.advance(run, done / total if total else 0)
        if self._display.disable:
            return
        if run.run_id not in self._running and len(self._running) < _MOST_BARS:
            self._running[run.run_id] = self._display.add_task(
                plain_text(run.name), total=None, remark=""
            )
        if (bar := self._running.get(run.run_id)) is not None:
            self._display.update(
                bar, completed=done if total else None, total=total or None, remark=remark
            )
        self._update()

    def finished(self, run: Run, outcome: Result) -> None:
        self._pace.finish(run, failed=bool(outcome["error"]))
        if run.run_id in self._running:
            self._display.remove_task(self._running.pop(run.run_id))
        self._update()
        if outcome["error"]:
            verdict = f"failed: {outcome['error']}"
        else:
            mse = outcome["scores"]["mse"]
            verdict = percent(outcome["scores"]["exact_match"]) + (
                "" if mse is None else f", MSE {quantity(mse)}"
            )
        number = f"{self._pace.finished:{len(str(self._total))}}/{self._total}"
        left = self._time_left() if self._display.disable else ""
        print(
            plain_text(f"{number}  {run.name}: {verdict}{left and f'  ({left})'}"), file=sys.stderr
        )


@contextmanager
def study_display(*, is_search: bool) -> Iterator[Observer]:
    """The progress of a study, with a line for each run as it ends."""
    with _bars(bars.BarColumn(bar_width=12)) as display:
        yield _StudyDisplay(display, is_search=is_search)
