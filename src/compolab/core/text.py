"""Reading the lines of a text file, however it was saved."""

import gzip
import io
import math
import sys
import zlib
from codecs import BOM_UTF8
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from compolab.core import limits
from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, explain_os_errors

STANDARD_INPUT = "-"

_GZIP_MARK = b"\x1f\x8b"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# By default the library judges how much a sample looks like prose, which formulas and phones do not.
# Only UTF-16 without a mark needs that. It has zero bytes, and other text is valid in it by chance.
_OPTIONS: dict[bool, dict[str, Any]] = {
    False: {"cp_isolation": _ENCODINGS, "steps": 1, "chunk_size": 0},
    True: {"cp_isolation": [*_ENCODINGS, "utf_16_le", "utf_16_be"]},
}
_ADVICE = "Save the file as UTF-8 or, for pairs, name its encoding with --encoding."


def name_of(path: PathLike) -> str:
    """The file's name in messages."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def suffix_of(path: PathLike) -> str:
    """The file's extension in lower case, apart from any `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _too_long(name: str, line: int) -> CompolabError:
    most = limits.MOST_LINE_CHARACTERS
    return CompolabError(
        f"{name}, line {line}: this is longer than the limit of {most:,} characters"
    )


def require_size(name: str, size: int, most: int, state: str = "") -> None:
    """Refuse more than `most` bytes."""
    if size > most:
        raise CompolabError(f"{name} is larger{state} than the limit of {most / 1e6:,.0f} MB")


def _read_within(stream: IO[bytes] | gzip.GzipFile, name: str, most: int, state: str = "") -> bytes:
    """A stream's bytes, read in pieces so that an endless or exploding input is refused early."""
    content, lines = io.BytesIO(), 0
    piece_size = 4 * limits.MOST_LINE_CHARACTERS + 4  # no character takes more than four bytes
    while piece := stream.read(piece_size):
        ends = piece.count(b"\n") or piece.count(b"\r")
        if not ends and len(piece) == piece_size:
            raise _too_long(name, lines + 1)
        if (lines := lines + ends) > limits.MOST_LINES:
            raise CompolabError(f"{name} has more than the limit of {limits.MOST_LINES:,} lines")
        content.write(piece)
        require_size(name, content.tell(), most, state)
    return content.getvalue()


def read_bytes(path: PathLike) -> bytes:
    """The contents of a file, or of standard input for "-", unpacked if they are gzipped."""
    name, is_piped = name_of(path), path == STANDARD_INPUT
    with (
        explain_os_errors("read", name),
        nullcontext(sys.stdin.buffer) if is_piped else Path(path).open("rb") as stream,
    ):
        require_size(name, 0 if is_piped else Path(path).stat().st_size, limits.MOST_FILE_BYTES)
        content = _read_within(stream, name, limits.MOST_FILE_BYTES)
    if not content.startswith(_GZIP_MARK):
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
            return _read_within(packed, name, limits.MOST_UNPACKED_BYTES, " when unpacked")
    except (OSError, EOFError, zlib.error) as error:
        raise CompolabError(f"{name} is a damaged gzip file: {error}") from error


def _decode(content: bytes, name: str, encoding: str | None) -> str:
    """The text in this encoding, or else in the first of the usual ones in which it is valid."""
    from charset_normalizer import from_bytes

    options = _OPTIONS[b"\0" in content]
    match = from_bytes(content, threshold=math.inf, preemptive_behaviour=False, **options).best()
    detected = match.encoding if match and not content.startswith(BOM_UTF8) else "utf_8"
    try:
        text = content.decode(encoding or detected)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise CompolabError(f"{name}, line {line}: this is not valid text. {_ADVICE}") from None
    except (LookupError, ValueError):
        raise CompolabError(f"cannot read {name}: {encoding!r} is not a text encoding") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise CompolabError(f"{name}, line {line}: this is not a text file. {_ADVICE}")
    if not encoding and detected == "cp1252":
        line, sample = next(row for row in enumerate(text.split("\n"), 1) if not row[1].isascii())
        reading = f"Windows-1252, which gives {sample.strip()[:60]!r} on line {line}"
        notes.warning("%s is not UTF-8, so it was read as %s. %s", name, reading, _ADVICE)
    elif encoding and match and detected == "utf_8" and not text.endswith(str(match)):
        # One flag serves all of a command's files, which may not have been saved alike.
        notes.warning("%s was read as %s, as asked, but it is valid UTF-8 too.", name, encoding)
    return text


def split_lines(content: bytes, name: str, encoding: str | None = None) -> list[str]:
    """The lines of a file's contents, without their line ends."""
    text = _decode(content, name, encoding)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    if len(longest := max(lines, key=len, default="")) > limits.MOST_LINE_CHARACTERS:
        raise _too_long(name, lines.index(longest) + 1)
    # Files that were joined end to end keep a byte-order mark at each seam.
    return [line.removeprefix("\ufeff") for line in lines]


def read_lines(path: PathLike, encoding: str | None = None) -> list[str]:
    """The lines of a file, or of standard input for "-"."""
    return split_lines(read_bytes(path), name_of(path), encoding)
