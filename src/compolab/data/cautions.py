"""Notes on how a file was read, where its writer may have meant something else."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

from compolab.core.errors import notes
from compolab.core.symbols import Tokens
from compolab.data.contents import Content
from compolab.data.dataset import Dataset
from compolab.data.header import SIDES, named_sides, usual_names
from compolab.data.options import ReadOptions, Unit
from compolab.data.tokens import unspaced

_SAMPLE = 10_000


def note_columns(
    data: Dataset, asked: ReadOptions, used: list[int], content: Content | None
) -> None:
    """Announce the roles that no flag or name gave, and a target whose `content` is seldom one."""
    layout, roles = data.layout, data.layout.roles
    left_out = ", ".join(layout.name(column) for column in used if column not in roles.values())
    is_named = bool(layout.names) and None not in named_sides(layout.names or ())
    has_new_features = "feature" in roles and not asked.feature_column
    is_odd = content and not (asked.target_column or is_named)
    has_choice = left_out or (layout.names and not is_named)
    if has_new_features or is_odd or (has_choice and not asked.columns()):
        notes.warning(
            "%s: the source is %s%s and the target %s%s.%s --source-column, --target-column, "
            "--feature-column and --group-column choose.",
            data.origin,
            layout.name(roles["source"]),
            f" with the tags in {layout.name(roles['feature'])}," if "feature" in roles else "",
            layout.name(roles["target"]),
            f", although that holds {content}" if is_odd else "",
            f" Left out: {left_out}." if left_out else "",
        )


def note_first_row(data: Dataset, cells: list[str]) -> None:
    """Point out what may be a title, or a header whose names are not known."""
    head = data.pairs[:_SAMPLE]
    if not head[0][1] and 2 * sum(bool(target) for _, target in head) >= len(head):
        notes.warning("%s has no target. If it is a title, remove it.", data.place(0))
        return
    counts = [Counter(chain.from_iterable(side)) for side in zip(*head, strict=True)]
    # A hapax marks the first row out only where few other rows have one.
    stands_out = all(
        any(side[token] == tokens.count(token) for token in tokens)
        and 20 * list(side.values()).count(1) <= len(head) + 20
        for side, tokens in zip(counts, head[0], strict=True)
    )
    if len(head) > 20 and (stands_out or usual_names(cells)):
        notes.warning("%s was read as a pair. If it is a header, pass --header yes.", data.place(0))


def note_sentences(data: Dataset, sources: Sequence[str], targets: Sequence[str]) -> None:
    """Point out runs of lines between empty ones, in which each line is a word and a tag that recurs."""
    gaps = sum(later - line > 1 for line, later in pairwise((data.lines or ())[:_SAMPLE]))
    sources, targets = sources[:_SAMPLE], targets[:_SAMPLE]
    if (
        1 <= gaps < len(targets) / 2
        and len(targets) <= 200 * gaps
        and len(set(targets)) <= 0.75 * len(targets)
        and all(len(cell.split()) == 1 for cell in chain(sources, targets))
    ):
        notes.warning(
            "%s has empty lines between runs of words, and each line was read as a row of its own. "
            "If the runs are tagged sentences, as in CoNLL's files, pass --sentences.",
            data.origin,
        )


def _spaced_share(rows: Sequence[Tokens | None], unit: Unit | None) -> float:
    spaced = [len(row) > 1 if unit in (None, "words") else " " in row for row in rows if row]
    return sum(spaced) / max(1, len(spaced))


def are_spaced_differently(
    rows: Sequence[Tokens | None], known: Sequence[Tokens], unit: Unit | None
) -> bool:
    """Whether spaces are the rule on one side alone, so that most `rows` have a token that is new."""
    if abs(_spaced_share(rows, unit) - _spaced_share(known, unit)) <= 0.5:
        return False
    tokens = set(chain.from_iterable(known))
    are_new = [not tokens.issuperset(row) for row in rows if row]
    return bool(are_new) and (unit not in (None, "words") or 2 * sum(are_new) > len(are_new))


def note_spacing(data: Dataset, train: Dataset) -> None:
    """Point out a side that is not spaced as in training, on which nothing can be right."""
    sides = zip(SIDES, (data.sources, data.targets), (train.sources, train.targets), strict=True)
    for side, rows, known in sides:
        if are_spaced_differently(rows, known, getattr(data.reading, f"{side}_tokens")):
            notes.warning(
                "%s: the %ss are spaced differently from those of training, so their tokens will "
                "not match. Space both files alike.",
                data.origin,
                side,
            )


def note_undivided_outputs(texts: Sequence[str], gold: Dataset) -> None:
    """Point out predictions that look like whole rows of a table."""
    written = "".join(set().union(*gold.targets))
    for mark in ",;|":
        if mark not in written and 2 * sum(mark in text for text in texts) > len(texts):
            notes.warning(
                "Most predictions hold %r, which no target does. If it divides columns, put tabs in "
                "its place, or give the file the ending .csv.",
                mark,
            )


def note_spaced_outputs(outputs: Sequence[Tokens | None], gold: Dataset, least: int = 1) -> None:
    """Point out at `least` so many outputs that are wrong only in spaces, or spaces on one side alone."""
    spaces_only = sum(
        given is not None and given != target and unspaced(given) == unspaced(target)
        for given, target in zip(outputs, gold.targets, strict=True)
    )
    if spaces_only >= least:
        notes.warning(
            "%d of %d predictions differ from their targets only in spaces, and count as wrong. "
            "The two are split or spaced differently.",
            spaces_only,
            len(gold),
        )
    elif are_spaced_differently(outputs, gold.targets, gold.reading.target_tokens):
        notes.warning("The predictions and the targets are spaced differently, so few can match.")
