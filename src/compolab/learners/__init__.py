"""Everything that learns from pairs. A new learner is a file here and a line in `LEARNERS`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike, read_json
from compolab.core.registry import Registry
from compolab.learners.base import MODEL_FILE, Learner

_MOST_THREADS = 1024

LEARNERS: Registry[type[Learner[Any]]] = Registry(
    "learner",
    {
        "lstm-small": "compolab.learners.neural.lstm:SmallLstm",
        "lstm": "compolab.learners.neural.lstm:Lstm",
        "lstm-large": "compolab.learners.neural.lstm:LargeLstm",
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


def make_learner(
    kind: str,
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
    learner = LEARNERS[kind]
    return learner(
        learner.settings_model.parse(settings or {}, kind),
        seed=seed,
        device=device,
        threads=threads,
    )


def load_model(
    folder: PathLike, *, device: str = "auto", beam_size: int | None = None
) -> Learner[Any]:
    """The fitted learner that was saved in `folder`, to decode with another beam if one is given."""
    path = Path(folder) / MODEL_FILE
    if not path.is_file():
        raise CompolabError(f"{folder} is not a saved model: there is no {path}")
    document = read_json(path)
    try:
        settings = document["settings"] | ({} if beam_size is None else {"beam_size": beam_size})
        learner = make_learner(document["learner"], settings, seed=document["seed"], device=device)
        learner.restore(Path(folder), document)
    except (KeyError, TypeError) as error:
        raise CompolabError(f"{path} is damaged: {error} is missing or wrong") from error
    return learner
