"""Everything that learns from pairs. A new learner is a file here and a line in `LEARNERS`."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError, unknown_name
from compolab.core.registry import Registry
from compolab.learners.base import Learner
from compolab.learners.own import adapt, in_memory
from compolab.learners.own.finding import anchored, find_class, installed_learners

_MOST_THREADS = 1024

LEARNERS: Registry[type[Learner[Any]]] = Registry(
    "learner",
    {
        "lstm-small": "compolab.learners.neural.lstm:SmallLstm",
        "lstm": "compolab.learners.neural.lstm:Lstm",
        "lstm-large": "compolab.learners.neural.lstm:LargeLstm",
        "transformer": "compolab.learners.neural.transformer:Transformer",
        "ostia": "compolab.learners.symbolic.ostia:Ostia",
        "ostia-evidence": "compolab.learners.symbolic.ostia:EvidenceOstia",
        "cnn": "compolab.learners.neural.answering.presets:Convolutional",
        "srn": "compolab.learners.neural.answering.presets:Srn",
        "gru": "compolab.learners.neural.answering.presets:Gru",
        "lstm-classifier": "compolab.learners.neural.answering.presets:LstmClassifier",
        "tree-rnn": "compolab.learners.neural.answering.presets:Tree",
        "bag-of-words": "compolab.learners.neural.answering.presets:Bag",
        "window": "compolab.learners.window:Window",
        "most-frequent": "compolab.learners.baselines:MostFrequent",
        "lookup": "compolab.learners.baselines:Lookup",
    },
)


def require_device_name(device: str) -> None:
    """Refuse what could not name a device on any machine."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]{0,2}))?", device):
        raise CompolabError(f"unknown device {device!r}. Use auto, cpu, cuda, cuda:N or mps.")


def is_own(kind: str) -> bool:
    """Whether `kind` names a user's learner, and so code that is not ours."""
    return kind not in list(LEARNERS) and (":" in kind or kind in installed_learners())


def learner_class(kind: str | type) -> type[Learner[Any]]:
    """One of our learners, an installed one, or a user's class or its name, which runs its code."""
    if isinstance(kind, type):
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        place = Path(file).resolve() if file and "." not in kind.__module__ else kind.__module__
        return adapt(kind, f"{place}:{kind.__name__}")
    if isinstance(kind, str) and is_own(kind):
        kind = anchored(kind, Path())
        return adapt(find_class(kind), kind)
    if kind not in list(LEARNERS):
        hint = f" Name the class too, as {kind}:Class." if str(kind).endswith(".py") else ""
        raise CompolabError(
            unknown_name("learner", str(kind), [*LEARNERS, *installed_learners()]) + hint
        )
    return LEARNERS[kind]


def learner_names(learners: str | type | Iterable[str | type]) -> list[str]:
    """The names by which a study finds these learners."""

    def name(own: type) -> str:
        has_file = hasattr(sys.modules.get(own.__module__), "__file__")
        is_importable = has_file and own.__module__ != "__main__" and "." not in own.__qualname__
        return learner_class(own).kind if is_importable else in_memory.remember(own)

    given = [learners] if isinstance(learners, str | type) else learners
    return [name(each) if isinstance(each, type) else each for each in given]


def new_learner(
    kind: str | type,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    threads: int = 1,
) -> Learner[Any]:
    """An unfitted learner of this kind, with these settings in place of its defaults."""
    if not 1 <= threads <= _MOST_THREADS:
        raise CompolabError(f"threads must be from 1 to {_MOST_THREADS}, not {threads}")
    require_device_name(device)
    learner = learner_class(kind)
    return learner(
        learner.settings_model.parse(settings or {}, learner.kind),
        seed=seed,
        device=device,
        threads=threads,
    )
