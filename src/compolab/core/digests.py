"""The digests in a model's description, by which a damaged file is refused and never misread."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.files import file_digest

MODEL_FILE = "model.json"
DIGESTS = "files_sha256"


def _files(folder: Path) -> dict[str, Path]:
    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): path for path in paths}


def digests(folder: Path) -> dict[str, dict[str, str]]:
    """The part of a description that vouches for all the files now in the folder."""
    return {DIGESTS: {name: file_digest(path) for name, path in _files(folder).items()}}


def require_intact(folder: Path, document: Mapping[str, Any]) -> None:
    """Refuse a folder whose files are not those that were saved. Older descriptions have no digests."""
    saved, files = document.get(DIGESTS, {}), _files(folder)
    if not isinstance(saved, dict):
        raise CompolabError(f"{folder / MODEL_FILE} is damaged: {DIGESTS} is wrong")
    for name, digest in saved.items():
        if name not in files or file_digest(files[name]) != digest:
            state = "damaged: it is not as it was saved" if name in files else "missing"
            raise CompolabError(
                f"{folder / name} is {state}. Copy or train the model again. "
                f"If the change was meant, delete that file's line under {DIGESTS} in {MODEL_FILE}."
            )
