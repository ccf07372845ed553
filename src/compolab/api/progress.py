"""Showing progress on standard error: live bars in a terminal, and a few lines in a log or a notebook."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import progress as bars

from compolab.core.console import console
from compolab.core.progress import Progress, silent
from compolab.core.spelling import duration, percent, plural
from compolab.core.symbols import plain_text
from compolab.evaluation.measures import MEASURES
from compolab.studies.engine import Observer
from compolab.studies.pace import Pace
from compolab.studies.records import Outcome
from compolab.studies.run import Run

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
def fitting_progress(wanted: Progress | bool, name: str) -> Iterator[Progress]:
    """The progress of one fit: our display, none, or the caller's own function."""
    if wanted is not True:
        yield wanted or silent
        return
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
                # Learners count steps, merges or rows, so only the share means the same for all.
                print(f"{name}: {done / total:.0%} done  {remark}".rstrip(), file=sys.stderr)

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
        counts = f"{plural(pace.finished - pace.failed, 'run')} finished, "
        counts += f"{pace.running:,} running, {pace.failed:,} failed"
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

    def finished(self, run: Run, outcome: Outcome) -> None:
        self._pace.finish(run, failed=not outcome.is_ok)
        if run.run_id in self._running:
            self._display.remove_task(self._running.pop(run.run_id))
        self._update()
        score = f"{percent(outcome.accuracy)} exact match"
        verdict = score if outcome.is_ok else f"failed: {outcome.error}"
        if (key := outcome.scores.main_measure) != "exact_match":
            verdict += f", {MEASURES[key].label} {MEASURES[key].spell(outcome.scores.get(key))}"
        number = f"run {self._pace.finished:{len(str(self._total))}}/{self._total}"
        left = self._time_left() if self._display.disable else ""
        print(
            plain_text(f"{number}  {run.name}: {verdict}{left and f'  ({left})'}"), file=sys.stderr
        )


@contextmanager
def study_progress(wanted: bool, *, is_search: bool) -> Iterator[Observer]:
    """The progress of a study, if it is wanted, with a line for each run as it ends."""
    if not wanted:
        yield Observer()
        return
    try:
        with _bars(bars.BarColumn(bar_width=12)) as display:
            yield _StudyDisplay(display, is_search=is_search)
    except KeyboardInterrupt:
        print("Finished runs are kept, and the same command carries on.", file=sys.stderr)
        raise
