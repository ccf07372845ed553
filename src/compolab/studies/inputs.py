"""The files that a run reads. Their contents, and not their names, are part of what the run is."""

import copy
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.files import file_digest
from compolab.core.text import STANDARD_INPUT
from compolab.learners.own.finding import Code, code_of, split_name
from compolab.tasks.base import Task


def _digest(files: list[Path]) -> str:
    # An extension can say how a file is read.
    parts = (f"{path.suffix} {file_digest(path)}" for path in files)
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Input:
    """A named file with those that come with it, or a package of code."""

    root: str
    files: tuple[str, ...]
    """From `root`, the named one first."""
    digest: str
    is_installed: bool = False
    """Whether a cluster's workers have their own copy, so that it need not travel."""

    @classmethod
    def of(cls, code: Code) -> "Input":
        """The input that these files are now."""
        files = list(dict.fromkeys(code.files))
        names = tuple(str(path.relative_to(code.root)) for path in files)
        return cls(str(code.root.absolute()), names, _digest(files), code.is_installed)

    @property
    def paths(self) -> list[Path]:
        """Where its files are."""
        return [Path(self.root, name) for name in self.files]


def task_inputs(task: Task) -> dict[str, Input]:
    """The task's files, under keys such as "task.train" and "task.other_tests.NAME"."""
    inputs = {}
    for setting in task.file_settings:
        value = getattr(task, setting)
        for name, given in (value if isinstance(value, dict) else {"": value}).items():
            key = f"task.{setting}.{name}".removesuffix(".")
            if given is None:
                continue
            if given == STANDARD_INPUT or (Path(given).exists() and not Path(given).is_file()):
                raise CompolabError(
                    f"{key} must be a file, which each run can read anew, and {given} is not"
                )
            files = task.files_of(setting, Path(given))
            inputs[key] = Input.of(Code(Path(given).parent, files, is_installed=False))
    return inputs


def learner_inputs(kind: str) -> dict[str, Input]:
    """The code of a user's learner."""
    return {"learner.kind": Input.of(code_of(kind))}


def _replaced(content: Mapping[str, Any], places: Mapping[str, str]) -> dict[str, Any]:
    changed = copy.deepcopy(dict(content)) if places else dict(content)
    for key, place in places.items():
        *owners, name = key.split(".")
        table = reduce(getitem, owners, changed)
        table[name] = f"{place}:{split_name(table[name])[1]}" if key == "learner.kind" else place
    return changed


def by_contents(content: Mapping[str, Any], inputs: Mapping[str, Input]) -> dict[str, Any]:
    """A run's content, with digests in place of paths. A module keeps its name within its package."""
    places = {key: each.digest for key, each in inputs.items()}
    if "learner.kind" in places and not (
        module := split_name(content["learner"]["kind"])[0]
    ).endswith(".py"):
        places["learner.kind"] += module
    return _replaced(content, places)


def as_found_here(content: Mapping[str, Any], inputs: Mapping[str, Input]) -> dict[str, Any]:
    """A run's content with the paths of `inputs`, which must still be what was planned."""
    places = {}
    for key, each in inputs.items():
        found = Input.of(code_of(content["learner"]["kind"])) if each.is_installed else each
        if _digest(found.paths) != each.digest:
            raise CompolabError(
                f"{found.paths[0]}, or a file that comes with it, has changed since the study began"
            )
        if key != "learner.kind" or split_name(content["learner"]["kind"])[0].endswith(".py"):
            places[key] = str(found.paths[0])
    return _replaced(content, places)
