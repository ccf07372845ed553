"""Finding the class and the files that `file.py:Class`, `module:Class` or an entry point names."""

import os
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import NamedTuple

from compolab.core.errors import CompolabError, unknown_name
from compolab.learners.own import in_memory
from compolab.learners.own.calling import LIBRARY_FOLDERS, users_code
from compolab.learners.own.importing import import_file, search_only
from compolab.learners.own.neighbours import neighbours_of


class Code(NamedTuple):
    """The files of a learner, and the folder from which they are imported."""

    root: Path
    files: list[Path]
    is_installed: bool


@cache
def installed_learners() -> dict[str, EntryPoint]:
    """Those that other packages offer under the entry point group `compolab.learners`."""
    return {point.name: point for point in entry_points(group="compolab.learners")}


def split_name(kind: str) -> tuple[str, str]:
    """The file or module, and the class."""
    place, _, name = getattr(installed_learners().get(kind), "value", kind).rpartition(":")
    if not (place and name.isidentifier()):
        raise CompolabError(f"name your own learner as file.py:Class or module:Class, not {kind!r}")
    return place, name


def anchored(kind: str, folder: Path) -> str:
    """`kind`, with the full path of a file or of a lone module that is named from `folder`."""
    if ":" not in kind:
        return kind
    place, name = split_name(kind)
    path = folder / Path(place if place.endswith(".py") else f"{place}.py").expanduser()
    return f"{path.resolve()}:{name}" if place.endswith(".py") or path.is_file() else kind


def find_class(kind: str) -> type:
    """Import the class, which runs its file's code."""
    if kind in in_memory.CLASSES:
        return in_memory.CLASSES[kind]
    place, name = split_name(kind)
    if place.endswith(".py"):
        module = import_file(Path(place), kind)
    else:
        search_only(Path.cwd())
        with users_code(kind):
            module = import_module(place)
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if name not in classes:
        raise CompolabError(f"{place}: {unknown_name('class', name, classes)}")
    return classes[name]


def code_of(kind: str) -> Code:
    """A file or a package, with the neighbours that it imports and the `input_files` that it lists."""
    own, (place, _) = find_class(kind), split_name(kind)
    home, is_installed = Path(place), False
    root, files = home.parent, [home]
    if not place.endswith(".py"):
        top = sys.modules[place.partition(".")[0]]
        home = Path(str(getattr(sys.modules[place], "__file__", None)))
        folder = Path(next(iter(getattr(top, "__path__", ())), home))
        root, files = folder.parent, sorted(folder.rglob("*.py")) if folder.is_dir() else [folder]
        is_installed = kind in installed_learners() or any(
            map(folder.is_relative_to, LIBRARY_FOLDERS)
        )
    imported = () if is_installed else neighbours_of(root, files).values()
    listed = [
        Path(os.path.normpath(home.parent / name)) for name in getattr(own, "input_files", ())
    ]
    if outside := [path for path in listed if not path.is_relative_to(root)]:
        raise CompolabError(f"{kind}: input_files must be within {root}, and {outside[0]} is not")
    return Code(root, [*files, *imported, *listed], is_installed)
