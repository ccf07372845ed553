"""The splits that need no machine: `random` and `length`, and folds for cross-validation."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens
from compolab.data.dataset import Dataset
from compolab.data.splits.request import Split, SplitRequest
from compolab.data.tokens import letters_and_tags

_FEWEST_STEMS = 10


def split_at_random(
    data: Dataset, share: float, random: np.random.Generator
) -> tuple[Dataset, Dataset]:
    """Hold out a random share of the sources. Rows that repeat a source stay on one side."""
    sources = list(dict.fromkeys(data.sources))
    if len(sources) < 2:
        raise CompolabError("rows cannot be held out from fewer than two distinct sources")
    count = min(max(1, round(share * len(sources))), len(sources) - 1)
    held = {sources[index] for index in random.permutation(len(sources))[:count].tolist()}
    return data.divide(source in held for source in data.sources)


def random_split(request: SplitRequest) -> Split:
    """Hold out a random share of the sources."""
    return Split(*split_at_random(request.data, request.settings.test_share, request.random()))


def length_split(request: SplitRequest) -> Split:
    """Hold out the longest targets, with no length on both sides."""
    data, longest = request.data, request.longest_trained
    rows = Counter(map(len, data.targets))
    lengths = sorted(rows, reverse=True)
    if len(lengths) < 2:
        raise request.refusal(f"it needs targets of two lengths, and all have {lengths[0]}")
    if longest is None:
        held = np.cumsum([rows[length] for length in lengths[:-1]])
        longest = lengths[1 + int(np.abs(held - request.settings.test_share * len(data)).argmin())]
    elif not lengths[-1] <= longest < lengths[0]:
        raise request.refusal(
            f"it would train on up to {longest} tokens, and targets have {lengths[-1]} to {lengths[0]}"
        )
    return Split(*data.divide(len(target) > longest for target in data.targets))


def stems(data: Dataset) -> list[Tokens]:
    """Each source without its tags and, if it is a word, up to its first morpheme boundary, `+`."""
    found = [letters_and_tags(source)[0] for source in data.sources]
    if data.reading.source_tokens in ("characters", "ipa"):
        found = [each[: each.index("+")] if "+" in each else each for each in found]
    return found if len(set(found)) >= _FEWEST_STEMS else data.sources


def folds(
    data: Dataset, count: int, random: np.random.Generator, keys: Sequence[Tokens] | None = None
) -> Iterator[tuple[Dataset, Dataset]]:
    """Up to `count` random splits, which between them hold out each source, or each of `keys`, once."""
    distinct = list(dict.fromkeys(keys := keys or data.sources))
    fold_of = dict(zip(distinct, (random.permutation(len(distinct)) % count).tolist(), strict=True))
    for fold in range(min(count, len(distinct)) if len(distinct) > 1 else 0):
        yield data.divide(fold_of[key] == fold for key in keys)
