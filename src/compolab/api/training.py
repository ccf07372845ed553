"""Fitting one learner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from compolab.api.data import Rows, as_dataset, as_options
from compolab.core.errors import notes
from compolab.core.files import PathLike, require_unused_folder
from compolab.core.progress import Progress, silent
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.learners import make_learner
from compolab.learners.base import Learner
from compolab.learners.evaluation import cross_validate, get_ready, rare_lines, score, timed_fit


@dataclass(frozen=True)
class Trained:
    """A fitted model, and the figures that `compolab train --json` prints."""

    model: Learner[Any]
    scores: dict[str, Any]


def note_unseen_symbols(trained: Iterable[str], sources: Sequence[Tokens], what: str) -> None:
    """Point out sources with a new symbol, which is often a sign of other tokens than in training."""
    known = set(trained)
    if unseen := [source for source in sources if not known.issuperset(source)]:
        notes.warning(
            "%d of %d %s have a symbol that training lacks, such as %r.",
            len(unseen),
            len(sources),
            what,
            min(set(unseen[0]) - known),
        )


def _note_oddities(train: Dataset, test: Dataset | None) -> None:
    known = {symbol for source in train.sources for symbol in source}
    if not any(train.targets):
        notes.warning("Every training target is empty, so there is nothing to learn.")
    if len(known) > 20 and max(map(len, train.sources)) == 1:
        notes.warning(
            "Every source is a single symbol. To learn from their parts, pass --source-tokens characters."
        )
    elif test:
        note_unseen_symbols(known, test.sources, "test sources")


def train(
    rows: Rows,
    learner: str | type,
    *,
    test: Rows | None = None,
    dev: Rows | None = None,
    settings: Mapping[str, Any] | None = None,
    reading: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    threads: int = 1,
    device: str = "auto",
    progress: Progress = silent,
) -> Trained:
    """Fit one learner on `rows`, score it, and save it in `out` if that is given.

    `rows`, `test` and `dev` are each a file or pairs of token sequences. The test rows are used
    for scoring alone. Without them, a symbolic learner is scored by cross-validation.
    `reading` has the options of `read_pairs`. The other files follow the training file's tokens.
    """
    model = make_learner(learner, settings, seed=seed, device=device, threads=threads)
    train_rows = as_dataset(rows, "training", as_options(reading))
    test_rows = None if test is None else as_dataset(test, "test", train_rows)
    dev_rows = None if dev is None else as_dataset(dev, "dev", train_rows)
    if out is not None:
        model.require_savable()
        require_unused_folder(out)
    _note_oddities(train_rows, test_rows)
    fitted = timed_fit(
        model, *get_ready(model, train_rows, dev_rows, test_rows, progress), progress
    )
    if out is not None:
        model.save(out)
    progress(0, 0, "scoring")
    scores = score(fitted, test_rows)[0] | {"rare_lines": rare_lines(fitted)}
    scores |= model.reading.units()
    if test_rows is None and model.is_quick:
        scores |= cross_validate(model, train_rows, progress)
    return Trained(model, scores)
