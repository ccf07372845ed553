"""Reading predictions that another toolkit made."""

from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.symbols import NO_ANSWER, Tokens
from compolab.core.text import name_of
from compolab.data.dataset import Dataset
from compolab.data.options import ReadOptions, Unit
from compolab.data.reading import read_column
from compolab.data.tokens import splitter


def _rows_for(gold: Dataset, texts: list[str], name: str) -> list[int]:
    """Which lines answer the gold rows: all of them, or one for each line of the gold file."""
    lines = gold.lines or range(1, len(gold) + 1)
    for rows in (list(range(len(gold))), [line - lines[0] for line in lines]):
        if rows[-1] < len(texts) and not "".join(texts[rows[-1] + 1 :]).strip():
            return rows
    raise CompolabError(
        f"{name} has {len(texts):,} lines of predictions, and {gold.origin or 'the test set'} has "
        f"{len(gold):,} rows. Give one line for each row, with {NO_ANSWER} where there is none."
    )


def _unit(texts: list[str], unit: Unit | None, name: str) -> Unit | None:
    """Toolkits often put spaces between the characters that they predict."""
    rows = [text.split() for text in texts if text.strip() != NO_ANSWER]
    pieces = {piece for row in rows for piece in row}
    is_spaced = 2 * sum(len(row) > 1 for row in rows) > len(rows)
    if unit != "words" and is_spaced and all(len(splitter(unit)(piece)) == 1 for piece in pieces):
        notes.warning("%s has spaces between its tokens, so it was split at those.", name)
        return "words"
    return unit


def read_predictions(path: PathLike, gold: Dataset) -> list[Tokens | None]:
    """One prediction for each gold row: a line each, or a second column beside the same sources."""
    name, reading = name_of(path), gold.reading
    column = read_column(path, ReadOptions(encoding=reading.encoding))
    role = "target" if "target" in column.texts else "source"
    rows = _rows_for(gold, column.texts[role], name)
    if role == "target":
        for place, row in enumerate(rows):
            given, wanted = column.texts["source"][row], gold[place][0]
            if not "".join("".join(wanted).split()).startswith(
                "".join(splitter("words")(given)).replace(" ", "")
            ):
                raise CompolabError(
                    f"{name}, line {column.lines[row]}: {given[:60]!r} is not the source of "
                    f"{gold.place(place)}. Give predictions alone, or beside the same sources in order."
                )
    texts = [column.texts[role][row] for row in rows]
    split = splitter(
        None if role in column.listed else _unit(texts, reading.target_tokens or "words", name)
    )
    predictions = [None if text.strip() == NO_ANSWER else split(text) for text in texts]
    spaces_only = sum(
        given is not None and given != target and "".join(given) == "".join(target)
        for given, target in zip(predictions, gold.targets, strict=True)
    )
    if spaces_only:
        notes.warning(
            "%d predictions differ from their targets only in spaces, and count as wrong.",
            spaces_only,
        )
    return predictions
