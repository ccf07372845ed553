"""Tables as LaTeX that fits the width of a paper's text, and needs only the package booktabs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from compolab.core.spelling import TextTable
from compolab.core.symbols import plain_text
from compolab.report.links import is_best

_SPELLINGS = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "…": r"\dots{}",
        # After the end of a row, these would be read as its options.
        "[": "{[}",
        "*": "{*}",
        **{character: f"\\{character}" for character in "&%$#_{}"},
    }
)

_BEYOND_LATIN = re.compile(r"[^\x00-\u017f“”]")

# In ems. The text is 6.3 inches wide and of 11 points, at which \footnotesize has 9.
_USUAL_WIDTH, _USUAL_GAP = 41.5, 1.1
_SMALL_WIDTH, _SMALL_GAP = 49, 0.9
_WIDEST_WORDS, _WIDEST_NUMBERS = 12, 5.5

_BOLD_WIDENING = 1.15

Lines = list[str]


class _Bold(str):
    """A line of an entry that is set in bold."""


def _styled(entry: str, lines: Lines) -> Lines:
    return list(map(_Bold, lines)) if is_best(entry) else lines


def _escape(text: str) -> str:
    escaped = plain_text(text).translate(_SPELLINGS).replace(r" $\pm$ ", r"\,$\pm$\,")
    return rf"\textbf{{{escaped}}}" if isinstance(text, _Bold) else escaped


@lru_cache(maxsize=4096, typed=True)  # the entries of a long table repeat
def _ems(text: str) -> float:
    """About the width of some text in Computer Modern, and rather more than less."""

    def of(character: str) -> float:
        if character in " .,:;'()[]-ilfj":
            return 0.34
        if character in "…MW" or unicodedata.east_asian_width(character) in "WF":
            return 1.1
        if character.isdigit() or character in "acegorstz/":
            return 0.5
        return 0.84 if character.isupper() or character in "%±×−+=<>@#&mw" else 0.57

    width = sum(map(of, plain_text(text).replace(" ± ", " ±")))
    return width * _BOLD_WIDENING if isinstance(text, _Bold) else width


def _wrap(text: str, width: float, breaks: str) -> Lines:
    """The text in lines, broken at spaces that the pattern `breaks` matches."""
    lines: Lines = []
    for word in re.split(breaks, text):
        if lines and _ems(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _narrowed(column: Sequence[str], *, is_text: bool) -> list[Lines]:
    """A heading and its entries, wrapped. A number, and what belongs to it, stays on one line."""
    heading, *entries = column
    width, breaks = (
        (_WIDEST_WORDS, " ") if is_text else (_WIDEST_NUMBERS, r"(?<=[,a-z])(?<! to| of) ")
    )
    wrapped = [_styled(entry, _wrap(entry, width, breaks)) for entry in entries]
    return [_wrap(heading, _width([*wrapped, ["0000000"]]), " "), *wrapped]


def _width(column: Sequence[Lines]) -> float:
    return max(_ems(line) for lines in column for line in lines)


def _stack(lines: Lines, side: str, anchor: str) -> str:
    text = r"\\".join(map(_escape, lines))
    start = rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}"
    return rf"{start}{text}\end{{tabular}}" if len(lines) > 1 else text


def _tabular(columns: Sequence[Sequence[Lines]], text_columns: int, titles: Sequence[str]) -> Lines:
    """`titles` has each row's panel, or nothing."""
    sides = "".join("l" if place < text_columns else "r" for place in range(len(columns)))

    def line(row: Sequence[Lines], anchor: str) -> str:
        return " & ".join(map(partial(_stack, anchor=anchor), row, sides)) + r" \\"

    head, *rows = zip(*columns, strict=True)
    body = [] if titles else [r"\midrule"]
    for place, row in enumerate(rows):
        if titles and (place == 0 or titles[place] != titles[place - 1]):
            title = rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{_escape(titles[place])}}}}} \\"
            body += [r"\midrule", title]
        body.append(line(row, "t"))
    start = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", line(head, "b")]
    return [*start, *body, r"\bottomrule", r"\end{tabular}"]


def _parts(widths: Sequence[float], text_columns: int) -> Iterator[list[int]]:
    """The columns of each part of a table that is too wide for one. All start with those of words."""
    part = keys = list(range(text_columns))
    for column in range(text_columns, len(widths)):
        if (
            part != keys
            and sum(widths[member] + _SMALL_GAP for member in (*part, column)) > _SMALL_WIDTH
        ):
            yield part
            part = keys
        part = [*part, column]
    yield part


def as_latex(table: TextTable, *, has_panels: bool = False, note: str = "") -> str:
    """A `tabular`. One that is too wide gets small type and wrapped words, and is then cut in parts."""
    columns, text_columns = list(zip(table.headings, *table.rows, strict=True)), table.text_columns
    titles = columns.pop(0)[1:] if has_panels else ()
    text_columns -= has_panels
    whole = [[_styled(entry, [entry]) for entry in column] for column in columns]
    if sum(_width(column) + _USUAL_GAP for column in whole) <= _USUAL_WIDTH:
        lines = _tabular(whole, text_columns, titles)
    else:
        narrow = [
            _narrowed(column, is_text=place < text_columns) for place, column in enumerate(columns)
        ]
        lines = [
            rf"{{\footnotesize\setlength{{\tabcolsep}}{{{_SMALL_GAP / 2}em}}%",
            r"\begin{tabular}{@{}l@{}}",
        ]
        for number, part in enumerate(_parts(list(map(_width, narrow)), text_columns)):
            lines += [r"\\ \addlinespace[1em]"] * (number > 0)
            lines += _tabular([narrow[column] for column in part], text_columns, titles)
        lines.append(r"\end{tabular}}%")
    if note:
        lines.append(f"% For a caption: {_escape(note)}")
    if _BEYOND_LATIN.search("".join(lines)):
        lines.append(
            "% Its letters need XeLaTeX or LuaLaTeX, with fontspec and a font that has them."
        )
    return "".join(f"{line}\n" for line in lines)
