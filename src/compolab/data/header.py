"""The names by which a header is known."""

from collections.abc import Sequence

_SOURCES = ("source", "input", "src", "sources", "inputs")
_TARGETS = ("target", "output", "tgt", "trg", "targets", "outputs", "prediction")
# These show that a row is a header, but not which way the user wants to go.
_LIKE_SOURCES = (
    *("word", "lemma", "text", "command", "commands", "sentence", "question", "prompt"),
    *("expression", "grapheme", "graphemes", "orthography", "spelling", "underlying", "ur"),
)
_LIKE_TARGETS = (
    *("label", "form", "action", "actions", "answer", "completion", "phoneme", "phonemes"),
    *(
        "phones",
        "ipa",
        "pronunciation",
        "transcription",
        "surface",
        "sr",
        "inflected",
        "inflection",
    ),
)


def find_column(cells: Sequence[str], *names: str) -> int | None:
    """Where the first of these names is among the cells, in any letter case."""
    found = [cell.strip().casefold() for cell in cells]
    return next((found.index(name) for name in map(str.casefold, names) if name in found), None)


def named_sides(cells: Sequence[str]) -> tuple[int | None, int | None]:
    """The columns that are plainly called the source and the target."""
    return find_column(cells, *_SOURCES), find_column(cells, *_TARGETS)


def is_header(cells: Sequence[str]) -> bool:
    """Whether these cells hold a usual name for each side."""
    sides = (*_SOURCES, *_LIKE_SOURCES), (*_TARGETS, *_LIKE_TARGETS)
    return None not in [find_column(cells, *names) for names in sides]
