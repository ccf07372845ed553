"""The names by which a header is known."""

from collections.abc import Sequence

SIDES = ("source", "target")
_SOURCES = ("source", "input", "src", "sources", "inputs")
_TARGETS = ("target", "output", "tgt", "trg", "targets", "outputs")
PREDICTIONS = ("prediction", "predictions", "predicted", "pred", "hypothesis", "hyp")
_ROW_NUMBERS = ("", "id", "index", "idx")
# These show that a row is a header, but not which way the user wants to go.
_LIKE_SOURCES = (
    *("word", "lemma", "text", "command", "commands", "sentence", "question", "prompt"),
    *("expression", "grapheme", "graphemes", "orthography", "spelling", "underlying", "ur"),
)
_LIKE_TARGETS = (
    *("label", "form", "action", "actions", "answer", "completion", "phoneme", "phonemes"),
    *("phones", "ipa", "pronunciation", "transcription"),
    *("surface", "sr", "inflected", "inflection"),
)


def find_column(cells: Sequence[str], *names: str) -> int | None:
    """The column that has the first of these names, in any letter case."""
    found = [cell.strip().casefold() for cell in cells]
    return next((found.index(name) for name in map(str.casefold, names) if name in found), None)


def _find_side(cells: Sequence[str], names: Sequence[str]) -> int | None:
    return find_column(cells, *names, *(f"{name}{mark}text" for name in names for mark in "_ "))


def named_sides(cells: Sequence[str]) -> tuple[int | None, int | None]:
    """The columns that are plainly called the source and the target."""
    return _find_side(cells, _SOURCES), _find_side(cells, _TARGETS)


def usual_names(cells: Sequence[str]) -> int:
    """The number of sides, from 0 to 2, for which these cells hold a usual name."""
    sides = (*_SOURCES, *_LIKE_SOURCES), (*_TARGETS, *_LIKE_TARGETS, *PREDICTIONS)
    return sum(_find_side(cells, names) is not None for names in sides)


def is_header(cells: Sequence[str]) -> bool:
    """Whether these cells hold a usual name for each side, or for numbered predictions."""
    is_numbered = None not in (
        find_column(cells, *_ROW_NUMBERS[1:]),
        find_column(cells, *PREDICTIONS),
    )
    return usual_names(cells) == 2 or is_numbered


def is_index(name: str) -> bool:
    """Whether a column with this name only numbers the rows."""
    return name.strip().casefold() in _ROW_NUMBERS
