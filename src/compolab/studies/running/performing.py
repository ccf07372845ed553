"""One run, from its settings to its outcome."""

import errno
import shutil
import time
import traceback
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from compolab.analysis.coverage import describe_machine, measure_coverage
from compolab.analysis.tracing import describe_errors
from compolab.core.errors import CompolabError, notes, without_notes
from compolab.core.progress import Progress
from compolab.core.seeds import stream
from compolab.core.versions import library_versions, processor
from compolab.data.splits.plain import split_at_random
from compolab.learners import make_learner
from compolab.learners.base import Learner
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.evaluation import Fitted, get_ready, recovery, score, timed_fit
from compolab.learners.tuning import choices_of, fit_best
from compolab.studies.running.messages import Message, Request, failure
from compolab.tasks import task_of
from compolab.tasks.base import Task, TaskData

_DEV_SHARE = 0.1


@lru_cache(maxsize=1)
def _generate(task: Task, seed: int) -> TaskData:
    """Neighbouring runs often share their data."""
    return task.generate(seed)


def failure_of(error: Exception) -> dict[str, Any]:
    """The outcome for the error that is being handled, with its traceback unless it is simply ours."""
    is_ours = isinstance(error, CompolabError)
    outcome = failure(str(error) if is_ours else f"{type(error).__name__}: {error}")
    return outcome | (
        {"traceback": traceback.format_exc()} if error.__cause__ or not is_ours else {}
    )


class Performance:
    """A run that is ready to be fitted. An impossible request raises as it is made."""

    def __init__(self, request: Request, progress: Progress) -> None:
        self._request = request
        content = request.content
        self._data = data = _generate(task_of(content["task"]), content["task_seed"])
        settings = dict(content["learner"])
        kind, self._grid = settings.pop("kind"), settings.pop("grid", {})
        self._candidates = [
            (
                choice,
                make_learner(kind, settings | choice, seed=content["seed"], device=request.device),
            )
            for choice in choices_of(self._grid)
        ]
        self._train, self._dev = data.train, data.dev
        if self._grid and data.dev is None:
            self._train, self._dev = split_at_random(
                data.train, _DEV_SHARE, stream(content["seed"], "dev")
            )
        for _, learner in self._candidates:
            self._train, self._dev = get_ready(learner, self._train, self._dev, data.test, progress)
            if request.model:
                learner.require_savable()
        self._coverage = data.machine and measure_coverage(data.machine, self._train.sources)
        self.model: Learner[Any] | None = None

    def description(self) -> dict[str, Any]:
        """What is known of the run whether or not its fit succeeds."""
        data = self._data
        figures = {name: fact for name, fact in data.facts.items() if not isinstance(fact, dict)}
        if data.machine and self._coverage:
            figures |= describe_machine(data.machine, self._coverage, data.test.sources)
            figures["fingerprint"] = data.machine_fingerprint
        learner = self._candidates[0][1]
        return {
            "data": figures,
            "baseline": learner.is_baseline,
            "device": learner.device_name(),
            "processor": processor(),
        }

    def fit(self, progress: Progress) -> tuple[Fitted, dict[str, Any]]:
        """The fitted learner, and the figures of any choice among settings."""
        path, started = self._request.checkpoint, time.perf_counter()
        checkpoint = Checkpoint(Path(path), self._request.checkpoint_seconds) if path else None
        if self._grid and self._dev:
            fitted, choice = fit_best(
                self._candidates, self._train, self._dev, progress, checkpoint
            )
        else:
            learner, choice = self._candidates[0][1], {}
            learner.checkpoint = checkpoint
            fitted = timed_fit(learner, self._train, self._dev, progress)
        seconds = time.perf_counter() - started + (checkpoint.earlier_seconds if checkpoint else 0)
        return replace(fitted, seconds=seconds), choice

    def _scores(self, progress: Progress) -> dict[str, Any]:
        data = self._data
        with without_notes():  # the scores say the same
            fitted, choice = self.fit(progress)
        progress(0, 0, "scoring")
        scores, predictions = score(fitted, data.test)
        if not data.is_base_machine:
            scores |= recovery(fitted.model, data.machine)
        # An answer at the end of an expression says nothing of where it went wrong.
        if data.machine and self._coverage and not data.test.complexities:
            scores["errors"] = describe_errors(data.machine, self._coverage, data.test, predictions)
        self.model = fitted.model
        return scores | choice

    def finish(self, progress: Progress) -> Message:
        """Fit and score. A learner's failure is an outcome like any other."""
        try:
            scores = self._scores(progress)
        except Exception as error:
            return {"outcome": failure_of(error)}
        if self._request.model and self.model:
            # An attempt that was cut short may have left part of a model.
            shutil.rmtree(self._request.model, ignore_errors=True)
            try:
                self.model.save(self._request.model)
            except CompolabError as error:
                if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    return {"fatal": str(error)}
                notes.warning("A model could not be kept, but its scores are: %s", error)
        return {
            "outcome": {
                "status": "ok",
                "error": None,
                "versions": library_versions(),
                "scores": scores,
            }
        }
