"""The folder that a fitted learner is saved in, with its codec."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from compolab.core.digests import MODEL_FILE, require_intact, with_digest
from compolab.core.errors import CompolabError
from compolab.core.files import PathLike, format_json, read_json, write_file
from compolab.core.folders import OnConflict, drafting, finish_writing
from compolab.core.symbols import Pair
from compolab.core.versions import library_versions
from compolab.data.codec import Codec
from compolab.evaluation.explanations import write_examples
from compolab.evaluation.model_inputs import input_digests, require_same_inputs, require_trusted
from compolab.learners import learner_class, new_learner
from compolab.learners.base import Learner


def write_model_folder(
    folder: PathLike,
    learner: Learner[Any],
    codec: Codec,
    examples: Sequence[Pair],
    digests: Mapping[str, Any] | None,
    on_conflict: OnConflict,
) -> None:
    """Store a learner whole or not at all. The `digests` are those of the user's files at its fit."""
    learner.require_savable()
    document = {
        "learner": learner.kind,
        "settings": learner.settings.model_dump(mode="json"),
        "seed": learner.seed,
        "versions": library_versions(),
        **codec.as_json(),
        **(digests or input_digests(learner)),
    }
    with drafting(folder, MODEL_FILE, on_conflict) as draft:
        if examples:
            write_examples(examples, draft)
        write_file(draft / MODEL_FILE, format_json(with_digest(document | learner.store(draft))))


def read_model_folder(
    folder: Path, learner: str | type | None, changes: Mapping[str, Any], device: str
) -> tuple[Learner[Any], Codec]:
    """The stored learner. Code and addresses are trusted only if `learner` or `changes` name them."""
    finish_writing(folder)
    if not (path := folder / MODEL_FILE).is_file():
        raise CompolabError(f"{folder} is not a saved model: there is no {path}")
    require_intact(folder, document := read_json(path))
    try:
        settings, kind = document["settings"] | changes, learner or str(document["learner"])
        if not learner:
            require_trusted(folder, str(kind), document.get("code_sha256"), "learner")
        for setting in learner_class(kind).code_settings.keys() - changes.keys():
            for name, digest in zip(settings[setting], document[f"{setting}_sha256"], strict=True):
                require_trusted(folder, str(name), digest, setting)
        for setting in learner_class(kind).address_settings:
            if setting not in changes and (address := settings.get(setting)) is not None:
                raise CompolabError(
                    f"{folder} would send your rows and your key to {address!r:.200}. To allow that, "
                    f"or to use another server, name it with --{setting}."
                )
        fitted = new_learner(kind, settings, seed=document["seed"], device=device)
        if not (learner or "mixer" in changes):
            require_same_inputs(folder, fitted, document)
        fitted.restore(folder, document)
        return fitted, Codec.from_json(document, str(path))
    except (KeyError, TypeError, ValueError) as error:
        raise CompolabError(f"{path} is damaged: {error} is missing or wrong") from error
