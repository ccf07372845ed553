"""Fitting one learner, and predicting with it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from compolab.api.data import Rows, as_dataset, as_options
from compolab.api.progress import fitting_progress
from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, require_unused_folder
from compolab.core.progress import Progress
from compolab.core.symbols import Tokens, escape
from compolab.data.dataset import Dataset
from compolab.data.options import ReadOptions
from compolab.data.streaming import stream_sources
from compolab.data.tokens import letters_and_tags, spell
from compolab.evaluation.conformance import check_learner
from compolab.evaluation.diagnostics import rare_lines
from compolab.evaluation.fitting import get_ready, timed_fit
from compolab.evaluation.model import Model, load_model, make_learner
from compolab.evaluation.record import Scores
from compolab.evaluation.scoring import TRAIN_ROWS_SCORED, cross_validate, evaluate
from compolab.report.score_sheet import has_memorised
from compolab.tasks.base import MAIN_TEST

__all__ = [
    "TRAIN_ROWS_SCORED",
    "check_learner",
    "load_model",
    "make_learner",
    "predict_file",
    "train",
]


@dataclass(frozen=True)
class Trained:
    """A fitted model, and the figures that `compolab train --json` prints."""

    model: Model
    scores: dict[str, Any]


class _UnseenSymbols:
    """A count of sources with a new symbol, which is often a sign of other tokens than in training."""

    def __init__(self, trained: Iterable[str]) -> None:
        self._known, self._example = set(trained), ""
        self._unseen = self._all = 0

    def count(self, sources: Sequence[Tokens]) -> Self:
        unseen = [source for source in sources if not self._known.issuperset(source)]
        if unseen and not self._unseen:
            self._example = min(set(unseen[0]) - self._known)
        self._unseen, self._all = self._unseen + len(unseen), self._all + len(sources)
        return self

    def note(self, what: str) -> None:
        if self._unseen:
            message = "%d of %d %s have a symbol that training lacks, such as %r."
            notes.warning(message, self._unseen, self._all, what, self._example)


def _note_oddities(train: Dataset, test: Dataset | None) -> None:
    known = {symbol for source in train.sources for symbol in source}
    if not any(train.targets):
        notes.warning("Every training target is empty, so there is nothing to learn.")
    if len(known) > 20 and max(map(len, train.sources)) == 1:
        notes.warning(
            "Every source is a single symbol. To learn from their parts, pass --source-tokens characters."
        )
    elif test:
        _UnseenSymbols(known).count(test.sources).note("test sources")


def train(
    rows: Rows,
    learner: str | type,
    *,
    test: Rows | Mapping[str, Rows] | None = None,
    dev: Rows | None = None,
    settings: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    threads: int = 1,
    device: str = "auto",
    train_rows_scored: int = TRAIN_ROWS_SCORED,
    progress: Progress | bool = True,
) -> Trained:
    """Fit one learner on `rows`, score it, and save it in `out` if that is given.

    `rows`, `test` and `dev` are each a file or pairs of token sequences. The test rows are used
    for scoring alone. Without them, a symbolic learner is scored by cross-validation.
    `reading` has the options of `read_pairs`. The other files follow the training file's tokens.
    `test` may also name several test sets, of which the first gives the main scores.
    """
    model = make_learner(learner, settings, seed=seed, device=device, threads=threads)
    train_rows = as_dataset(rows, "training", as_options(reading))
    named = test if isinstance(test, Mapping) else {} if test is None else {MAIN_TEST: test}
    tests = {str(name): as_dataset(each, "test", train_rows) for name, each in named.items()}
    dev_rows = None if dev is None else as_dataset(dev, "dev", train_rows)
    if train_rows_scored < 0:
        raise CompolabError(f"train_rows_scored must be 0 or more, not {train_rows_scored}")
    if out is not None:
        model.learner.require_savable()
        require_unused_folder(out)
    _note_oddities(train_rows, next(iter(tests.values()), None))
    with fitting_progress(progress, model.learner.kind.rpartition(":")[2]) as shown:
        ready = get_ready(model, train_rows, dev_rows, tests.values(), shown)
        fitted = timed_fit(model, *ready, shown)
        if out is not None:
            model.save(out)
        scores = evaluate(fitted, tests, shown, train_rows_scored=train_rows_scored).scores
        more = {"rare_lines": rare_lines(fitted), **model.codec.reading.units()}
        if not tests and model.learner.is_quick:
            more |= cross_validate(model, train_rows, shown)
    if scores.steps and scores.fitted is False:
        notes.warning("The model never fitted its training rows. It may need more steps.")
    figures: dict[str, Any] = scores.as_json() | more
    if has_memorised(Scores(**figures)):
        notes.warning(
            "The machine fits the training rows, but has partly memorised them. Merging states needs "
            "many rows and no exceptions. For a real word list, use --learner edits."
        )
    return Trained(model, figures)


def _spell_source(source: Tokens, options: ReadOptions) -> str:
    letters, tags = letters_and_tags(source) if options.feature_column else (source, ())
    spelled = spell(letters, options.source_tokens)
    return (
        f"{spelled}\t{';'.join(escape(tag[1:-1]) for tag in tags)}"
        if options.feature_column
        else spelled
    )


def _ranked_lines(
    model: Model, sources: Sequence[Tokens], options: ReadOptions, nbest: int
) -> list[str]:
    return [
        f"{_spell_source(source, options)}\t{spell(output, options.target_tokens)}"
        f"\t{math.exp(score):.4g}"
        for source, own in zip(sources, model.alternatives(sources, nbest), strict=True)
        for output, score in own
    ]


def predict_file(
    model: Model, path: PathLike, reading: Mapping[str, Any], nbest: int | None = None
) -> Iterator[list[str]]:
    """A line of output for each line of a file, which is read as the training file was.

    The lines come in batches, those of a pipe as they arrive. With `nbest`, each alternative has a
    line: the source, the output and its probability.
    """
    codec = model.codec
    options = as_options(reading).over(codec.reading)
    unseen, cut_off, count = _UnseenSymbols(codec.source_symbols or ()), 0, 0
    for sources in stream_sources(path, options, codec.layout):
        unseen.count(sources)
        if nbest is not None:
            yield _ranked_lines(model, sources, options, nbest)
            continue
        outputs = model.predict(sources)
        cut_off, count = cut_off + model.count_cut_off(sources, outputs), count + len(outputs)
        yield [spell(output, options.target_tokens) for output in outputs]
    if codec.source_symbols is not None:
        unseen.note("inputs")
    if cut_off:
        notes.warning("%d of %d outputs were cut off at the decoding limit.", cut_off, count)
