"""One run, from its settings to its outcome."""

import errno
import hashlib
import json
import time
import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from compolab.analysis.coverage import measure_coverage
from compolab.core.errors import CompolabError, notes, without_notes
from compolab.core.files import write_file
from compolab.core.progress import Progress, silent
from compolab.core.seeds import stream
from compolab.core.versions import processor
from compolab.data.splits.plain import split_at_random
from compolab.evaluation.diagnostics import recovery
from compolab.evaluation.extraction.extractor import (
    ExtractionSettings,
    as_reference,
    extract,
    with_excerpt,
)
from compolab.evaluation.fit import Fitted, get_ready, timed_fit
from compolab.evaluation.grammar_recovery import grammar_recovery
from compolab.evaluation.grid_search import choices_of, fit_best
from compolab.evaluation.model import Model, make_learner, write_model
from compolab.evaluation.record import Scores
from compolab.evaluation.scores import TRAIN_ROWS_SCORED, Evaluation, evaluate, scored_sources
from compolab.learners.base import NoReplyError
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.prompting.replies import Cost, HasReplies
from compolab.learners.prompting.settings import ShotSettings
from compolab.learners.prompting.shots import choose_shots
from compolab.studies.definition import SHARED_SHOTS
from compolab.studies.execution.messages import FatalError, RunRequest
from compolab.studies.records import DataFacts, Outcome, RunFacts
from compolab.tasks.task_data import TaskData

_DEV_SHARE = 0.1


def failure_of(error: Exception) -> Outcome:
    """The outcome for the error that is being handled, with its traceback unless it is simply ours."""
    is_ours = isinstance(error, CompolabError)
    details = {"traceback": traceback.format_exc()} if error.__cause__ or not is_ours else {}
    return Outcome.failure(str(error) if is_ours else f"{type(error).__name__}: {error}", **details)


class PreparedRun:
    """A run that is ready to be fitted. An impossible request raises as it is made."""

    def __init__(self, request: RunRequest, data: TaskData, progress: Progress) -> None:
        self._request, self._data = request, data
        seed, settings = request.content["seed"], dict(request.content["learner"])
        kind, self._grid = settings.pop("kind"), settings.pop("grid", {})
        shots = ShotSettings(**settings.pop(SHARED_SHOTS, {}))
        self._candidates = [
            (choice, make_learner(kind, settings | choice, seed=seed, device=request.device))
            for choice in choices_of(self._grid)
        ]
        self._train, self._dev = choose_shots(data.train, shots, seed, data.reference), data.dev
        if self._grid and data.dev is None:
            self._train, self._dev = split_at_random(self._train, _DEV_SHARE, stream(seed, "dev"))
        for _, model in self._candidates:
            self._train, self._dev = get_ready(
                model, self._train, self._dev, data.tests.values(), progress
            )
            if request.model:
                model.learner.require_savable()
        self._coverage = (
            measure_coverage(data.reference, self._train.sources) if data.reference else None
        )
        self._true_machine = None if data.is_base_machine else data.machine
        self._train_rows_scored = request.content.get("train_rows_scored", TRAIN_ROWS_SCORED)

    def facts(self) -> RunFacts:
        """What is known of the run whether or not its fit succeeds."""
        data, learner = self._data, self._candidates[0][1].learner
        facts = {name: fact for name, fact in data.facts.items() if not isinstance(fact, dict)}
        facts |= data.shortcuts | {"longest_trained_source": max(map(len, self._train.sources))}
        facts["test_digest"] = hashlib.sha256(json.dumps(data.test.pairs).encode()).hexdigest()[:16]
        if self._coverage:
            if self._dev and (self._grid or learner.uses_dev_rows):
                seen = self._train.sources + self._dev.sources
                coverage = measure_coverage(self._coverage.reference, seen).summary()
                facts |= {
                    f"{key}_with_dev": coverage[key] for key in ("mean_examples", "min_examples")
                }
            facts |= data.describe(self._coverage, self._train.sources)
            facts |= {"is_base_machine": True} if data.is_base_machine else {}
        return RunFacts(
            data=DataFacts(**facts),
            baseline=learner.is_baseline,
            device=learner.device_name(),
            processor=processor(),
        )

    @property
    def makes_calls(self) -> bool:
        """Whether its learner asks a language model, which a trial must not."""
        return isinstance(self._candidates[0][1].learner, HasReplies)

    def cost(self) -> Cost:
        """The calls that it would make. For a grid's winner and for an extraction, the most."""
        tuning, scoring = Cost(), []
        for _, model in self._candidates:
            fitted = timed_fit(model, self._train, self._dev, silent)
            sources = scored_sources(fitted, self._data.tests, self._train_rows_scored)
            tried = self._dev.sources if self._grid and self._dev else []
            tuning = tuning.plus(model.cost(tried))
            scoring.append(model.cost(list(set(sources).difference(tried))))
        cost = tuning.plus(max(scoring))
        if questions := self._request.content.get("extract", {}).get("questions"):
            cost = cost.plus(Cost(questions, questions * cost.prompt_tokens // max(1, cost.calls)))
        return cost

    def fit(self, progress: Progress) -> tuple[Fitted, dict[str, Any]]:
        """The fitted model, and the figures of any choice among settings."""
        path, started = self._request.checkpoint, time.perf_counter()
        checkpoint = Checkpoint(Path(path), self._request.checkpoint_seconds) if path else None
        with without_notes():  # the scores say the same
            if self._grid and self._dev:
                measure = self._request.content.get("measure")
                fitted, choice = fit_best(
                    self._candidates, self._train, self._dev, progress, checkpoint, measure
                )
            else:
                model, choice = self._candidates[0][1], {}
                model.learner.checkpoint = checkpoint
                fitted = timed_fit(model, self._train, self._dev, progress)
        seconds = time.perf_counter() - started + (checkpoint.earlier_seconds if checkpoint else 0)
        return replace(fitted, seconds=seconds), choice

    def _extraction(self, model: Model, progress: Progress) -> dict[str, Any]:
        """The machine behind the model, from the test sources, if the study asks for it."""
        content, data = self._request.content, self._data
        if "extract" not in content or model.learner.is_baseline:
            return {}
        sources, settings = data.test.sources, ExtractionSettings(**content["extract"])
        try:
            reference = self._true_machine and as_reference(self._true_machine, sources)
            _, extraction = extract(
                model.predict,
                sources,
                settings,
                reference=reference,
                reading=model.codec.reading,
                seed=content["seed"],
                progress=progress,
            )
        except NoReplyError:
            raise
        except CompolabError as error:
            notes.warning("No machine could be extracted, but the run's scores are kept: %s", error)
            return {}
        return {"extraction": with_excerpt(extraction, reference) if reference else extraction}

    def _keep(self, model: Model, evaluation: Evaluation) -> None:
        if self._request.predictions:
            from compolab.evaluation.prediction_files import format_predictions

            write_file(self._request.predictions, format_predictions(evaluation.predictions))
        if self._request.model:
            # An attempt that was killed before its scores were stored may have left its model.
            write_model(model, self._request.model, "replace")

    def finish(self, progress: Progress) -> Outcome | FatalError:
        """Fit and score. A learner's failure is an outcome like any other."""
        try:
            fitted, choice = self.fit(progress)
            evaluation = evaluate(
                fitted,
                self._data.tests,
                progress,
                coverage=self._coverage,
                train_rows_scored=self._train_rows_scored,
            )
            learned = recovery(fitted.model, self._true_machine) if self._true_machine else {}
            learned |= grammar_recovery(fitted, self._data.reference)
            learned |= self._extraction(fitted.model, progress)
        except NoReplyError:
            raise
        except Exception as error:
            return failure_of(error)
        try:
            self._keep(fitted.model, evaluation)
        except CompolabError as error:
            if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                return FatalError(reason=str(error))
            notes.warning("A run's files could not be kept, but its scores are: %s", error)
        return Outcome.success(Scores(**evaluation.scores.as_json() | choice | learned))
