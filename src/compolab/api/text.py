"""The options for reading files, and lines of text in and out of machines."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from compolab.core.errors import notes
from compolab.core.files import PathLike
from compolab.data.conflicts import require_function
from compolab.data.options import ReadOptions, Unit
from compolab.data.reading import read_dataset, read_sources
from compolab.data.splits.request import SplitSettings
from compolab.data.tokens import spell
from compolab.fst import Transducer, from_pairs
from compolab.fst.applying import apply_all

__all__ = ["ReadOptions", "SplitSettings", "Unit", "apply_to_file", "machine_of_file"]


def machine_of_file(path: str, reading: Mapping[str, Any]) -> Transducer:
    """The smallest machine that gives exactly the pairs in a file."""
    data = read_dataset(path, ReadOptions.parse(reading, path))
    require_function(data, advice="Correct one.")
    return from_pairs(data)


def apply_to_file(
    machine: Transducer, path: PathLike, units: tuple[Unit, Unit], **options: bool
) -> list[str]:
    """A line of the machine's output for each line of a file, whose two sides have these units."""
    sources = read_sources(path, ReadOptions(source_tokens=units[0]))
    unknown = set(chain.from_iterable(sources)) - set(machine.input_symbols)
    if unknown and set("".join(unknown)) <= set(machine.input_symbols):
        notes.warning(
            "The machine reads characters. To split words into them, pass --source-tokens characters."
        )
    return [spell(output, units[1]) for output in apply_all(machine, sources, **options)]
