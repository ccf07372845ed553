"""Reading the lines of a text file, however it was saved."""

import codecs
import sys
from pathlib import Path

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike, explain_os_errors

STANDARD_INPUT = "-"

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


def _decode(content: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _MARKS if content.startswith(mark)), None)
    try:
        return content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    # A file with some valid UTF-8 in it is damaged, not in another encoding.
    if encoding is None and content.decode("utf-8", "ignore").isascii():
        try:
            text = content.decode("cp1252")
        except UnicodeDecodeError:
            pass
        else:
            if "\0" not in text:
                notes.warning(
                    "%s is not UTF-8 (line %d), so it was read as Windows-1252.", name, line
                )
            return text
    raise CompolabError(f"{name}, line {line}: this is not valid text. Save the file as UTF-8.")


def read_lines(path: PathLike) -> list[str]:
    """The lines of a file, or of standard input for "-", without their line ends."""
    name = name_of(path)
    with explain_os_errors("read", name):
        content = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    text = _decode(content, name)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise CompolabError(f"{name}, line {line}: this is not a text file. Save it as UTF-8 text.")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if not lines[-1]:
        lines.pop()
    # Files that were joined end to end keep a byte-order mark at each seam.
    return [line.removeprefix("\ufeff") for line in lines]
