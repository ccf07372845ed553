"""What `dataset.json` knows about the rows of the files beside it, and a `.tsv` cannot hold."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, read_json
from compolab.core.text import STANDARD_INPUT
from compolab.data.dataset import Dataset

SIDECAR = "dataset.json"


def sidecar_of(path: PathLike) -> Path:
    """Where the description of this file would be."""
    return Path(path).parent / SIDECAR


def _digest(data: Dataset) -> str:
    return hashlib.sha256(
        "\n".join(map(" ".join, data.sources)).encode(errors="replace")
    ).hexdigest()


def describe_rows(data: Dataset) -> dict[str, Any]:
    """The entry for one file of rows that have complexities, with runs of equal ones counted."""
    runs = [[complexity, len(list(rows))] for complexity, rows in groupby(data.complexities or ())]
    return {
        "sources_sha256": _digest(data),
        "longest_source": data.longest_source,
        "complexities": runs,
    }


def with_sidecar(data: Dataset, path: PathLike) -> Dataset:
    """`data`, read from `path`, with its complexities if a sidecar has them for just these rows."""
    try:
        entry = read_json(sidecar_of(path))["files"][Path(path).name]
        complexities = tuple(
            int(complexity) for complexity, rows in entry["complexities"] for _ in range(rows)
        )
        if entry["sources_sha256"] == _digest(data) and len(complexities) == len(data):
            return replace(
                data, complexities=complexities, longest_source=int(entry["longest_source"])
            )
    except (CompolabError, KeyError, TypeError, ValueError):
        return data  # no sidecar, or somebody else's file of that name
    notes.warning(
        "%s has changed since %s was written, so its complexities are unknown.", path, SIDECAR
    )
    return data


def generating_task(path: PathLike) -> dict[str, Any]:
    """The kind and the settings of the task whose folder holds `path`, or nothing."""
    try:
        return {} if path == STANDARD_INPUT else dict(read_json(sidecar_of(path))["task"])
    except (CompolabError, KeyError, TypeError, ValueError):
        return {}


def is_generated(path: PathLike) -> bool:
    """Whether `path` is named as one of the files that `generate` wrote in its folder."""
    return Path(path).name.partition(".")[0] in ("train", "dev", "test") and bool(
        generating_task(path)
    )


def declared_tokens(path: PathLike) -> dict[str, Any]:
    """The tokens that the description beside a file settles: words for our own, or what a user wrote."""
    keys = "source_tokens", "target_tokens"
    if generating_task(path):
        return dict.fromkeys(keys, "words") if is_generated(path) else {}
    with suppress(OSError, ValueError, TypeError):
        document = {} if path == STANDARD_INPUT else json.loads(sidecar_of(path).read_bytes())
        return {key: document[key] for key in keys if key in document}
    return {}
