"""What `dataset.json` knows about the rows of the files beside it, and a `.tsv` cannot hold."""

import hashlib
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError, notes
from compolab.core.files import read_json
from compolab.data.dataset import Dataset

SIDECAR = "dataset.json"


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


def with_sidecar(data: Dataset, path: Path) -> Dataset:
    """`data`, read from `path`, with its complexities if a sidecar has them for just these rows."""
    try:
        entry = read_json(path.with_name(SIDECAR))["files"][path.name]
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


def generating_task(path: Path) -> dict[str, Any]:
    """The kind and the settings of the task whose folder holds `path`, or nothing."""
    try:
        return dict(read_json(path.with_name(SIDECAR))["task"])
    except (CompolabError, KeyError, TypeError, ValueError):
        return {}
