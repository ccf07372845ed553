"""Reading the lines of a text file, however it was saved."""

import codecs
import gzip
import io
import sys
import zlib
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO

from compolab.core import limits
from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, explain_os_errors

STANDARD_INPUT = "-"

_GZIP_MARK = b"\x1f\x8b"
# UTF-32 comes first because its mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def name_of(path: PathLike) -> str:
    """What messages call this file."""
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
    """Read in pieces, so that an endless or exploding input is refused early."""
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


def _marked_encoding(content: bytes) -> str | None:
    """What a byte-order mark says, or else the zero bytes that UTF-16 puts beside ASCII."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    first, second = (content[start:2000:2].count(0) for start in (0, 1))
    if max(first, second) > min(len(content), 2000) / 4 and not min(first, second):
        return "utf-16-le" if second else "utf-16-be"
    return None


def _decode(content: bytes, name: str, encoding: str | None) -> str:
    marked = _marked_encoding(content)
    if encoding and not marked and b"\0" not in content and not content.isascii():
        # One flag serves all of a command's files, and other text is hardly ever valid UTF-8 by chance.
        with suppress(UnicodeDecodeError):
            return content.decode("utf-8")
    encoding = marked or encoding
    try:
        return content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    except (LookupError, ValueError):
        raise CompolabError(f"cannot read {name}: {encoding!r} is not a text encoding") from None
    # A file with some valid UTF-8 in it is damaged, not in another encoding.
    if encoding is None and content.decode("utf-8", "ignore").isascii():
        text = content.decode("cp1252", "replace")
        if "\0" not in text and "\ufffd" not in text:
            notes.warning(
                "%s is not UTF-8 (line %d), so it was read as Windows-1252. If that is wrong, "
                "save it as UTF-8 or, for pairs, pass --encoding.",
                name,
                line,
            )
        if "\ufffd" not in text:
            return text
    raise CompolabError(f"{name}, line {line}: this is not valid text. Save the file as UTF-8.")


def split_lines(content: bytes, name: str, encoding: str | None = None) -> list[str]:
    """The lines of a file's contents, without their line ends."""
    text = _decode(content, name, encoding)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise CompolabError(f"{name}, line {line}: this is not a text file. Save it as UTF-8 text.")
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
