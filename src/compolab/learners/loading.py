"""Loading a saved model."""

from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike, file_digest, read_json
from compolab.learners import make_learner
from compolab.learners.base import MODEL_FILE, Learner
from compolab.learners.own.finding import split_name


def _trusted_kind(folder: Path, document: dict[str, Any]) -> str:
    """A folder from someone else must not be able to bring code along and have it run."""
    kind = str(document["learner"])
    if ":" in kind:
        place = Path(split_name(kind)[0])
        is_in_place = (
            place.is_file()
            and place == place.resolve()
            and not place.is_relative_to(folder.resolve())
        )
        if not is_in_place or file_digest(place) != document.get("code_sha256"):
            raise CompolabError(
                f"{folder} was trained with {kind!r}, which is not a file that is still in its place "
                "and unchanged. To run that code, name it with --learner."
            )
    return kind


def load_model(
    folder: PathLike,
    *,
    device: str = "auto",
    beam_size: int | None = None,
    learner: str | type | None = None,
) -> Learner[Any]:
    """The fitted learner that was saved in `folder`, to decode with another beam if one is given.

    `learner` names the user's own class that it was trained with, where that has moved or changed.
    """
    path = Path(folder) / MODEL_FILE
    if not path.is_file():
        raise CompolabError(f"{folder} is not a saved model: there is no {path}")
    document = read_json(path)
    try:
        settings = document["settings"] | ({} if beam_size is None else {"beam_size": beam_size})
        kind = learner or _trusted_kind(Path(folder), document)
        model = make_learner(kind, settings, seed=document["seed"], device=device)
        model.restore(Path(folder), document)
    except (KeyError, TypeError) as error:
        raise CompolabError(f"{path} is damaged: {error} is missing or wrong") from error
    return model
