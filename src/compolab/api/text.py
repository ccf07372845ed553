"""The options for reading files, and lines of text in and out of machines."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from compolab.core.errors import CompolabError, notes, notes_once
from compolab.core.files import PathLike
from compolab.core.symbols import NO_ANSWER
from compolab.data.conflicts import require_function
from compolab.data.options import ReadOptions, Unit
from compolab.data.reading import read_dataset
from compolab.data.splits.request import SplitSettings
from compolab.data.streaming import stream_sources
from compolab.data.tokens import spell
from compolab.fst import Transducer, from_pairs, lookup
from compolab.fst.applying import apply_all

__all__ = [
    "ReadOptions",
    "SplitSettings",
    "Unit",
    "apply_to_file",
    "look_up_file",
    "machine_of_file",
]


def machine_of_file(path: str, reading: Mapping[str, Any]) -> Transducer:
    """The smallest machine that gives exactly the pairs in a file."""
    data = read_dataset(path, ReadOptions.parse(reading, path))
    require_function(data, advice="Correct one.")
    return from_pairs(data)


def apply_to_file(
    machine: Transducer, path: PathLike, units: tuple[Unit, Unit], **options: bool
) -> Iterator[list[str]]:
    """In batches, a line of the machine's output for each line of a file, in these units."""
    known, once = set(machine.input_symbols), notes_once()
    for sources in stream_sources(path, ReadOptions(source_tokens=units[0])):
        unknown = set(chain.from_iterable(sources)) - known
        if unknown and set("".join(unknown)) <= known:
            with once():
                notes.warning(
                    "The machine reads characters. To split words, pass --source-tokens characters."
                )
        yield [spell(output, units[1]) for output in apply_all(machine, sources, **options)]


def look_up_file(
    machine: Transducer, path: PathLike, units: tuple[Unit, Unit], limit: int
) -> Iterator[list[str]]:
    """In batches, for each line of a file of outputs, up to `limit` of its inputs between tabs."""
    if limit < 1:
        raise CompolabError(f"limit must be 1 or more, not {limit}")
    cut = count = 0
    for outputs in stream_sources(path, ReadOptions(source_tokens=units[1])):
        found = [list(islice(lookup(machine, output), limit + 1)) for output in outputs]
        cut, count = cut + sum(len(sources) > limit for sources in found), count + len(found)
        yield [
            "\t".join(spell(each, units[0]) for each in sources[:limit]) if sources else NO_ANSWER
            for sources in found
        ]
    if cut:
        notes.warning("%d of %d outputs have more inputs than --limit shows.", cut, count)
