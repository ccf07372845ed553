"""Ways to divide a data set into training rows and test rows."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from compolab.core.errors import CompolabError
from compolab.core.registry import Registry
from compolab.data.dataset import Dataset

Splitter = Callable[[Dataset, float, np.random.Generator], tuple[Dataset, Dataset]]

SPLITS: Registry[Splitter] = Registry(
    "split",
    {
        "random": "compolab.data.splits:split_at_random",
        "length": "compolab.data.splits:split_by_length",
    },
)


def _divide(data: Dataset, held_out: Sequence[bool]) -> tuple[Dataset, Dataset]:
    kept = [row for row, held in enumerate(held_out) if not held]
    return data.select(kept), data.select([row for row, held in enumerate(held_out) if held])


def split_at_random(
    data: Dataset, share: float, random: np.random.Generator
) -> tuple[Dataset, Dataset]:
    """Hold out a random share of the sources. Rows that repeat a source stay on one side."""
    sources = list(dict.fromkeys(data.sources))
    if len(sources) < 2:
        raise CompolabError("rows cannot be held out from fewer than two distinct sources")
    count = min(max(1, round(share * len(sources))), len(sources) - 1)
    held = {sources[index] for index in random.permutation(len(sources))[:count].tolist()}
    return _divide(data, [source in held for source in data.sources])


def split_by_length(
    data: Dataset, share: float, _random: np.random.Generator
) -> tuple[Dataset, Dataset]:
    """Hold out the longest targets, with no length on both sides."""
    rows = Counter(map(len, data.targets))
    lengths = sorted(rows, reverse=True)
    if len(lengths) < 2:
        raise CompolabError(
            f"a length split needs targets of two lengths, and all have {lengths[0]}"
        )
    held = np.cumsum([rows[length] for length in lengths[:-1]])
    shortest_held = lengths[int(np.abs(held - share * len(data)).argmin())]
    return _divide(data, [len(target) >= shortest_held for target in data.targets])


def folds(
    data: Dataset, count: int, random: np.random.Generator
) -> Iterator[tuple[Dataset, Dataset]]:
    """Up to `count` random splits, which between them hold out each source once."""
    sources = list(dict.fromkeys(data.sources))
    fold_of = dict(zip(sources, (random.permutation(len(sources)) % count).tolist(), strict=True))
    for fold in range(min(count, len(sources)) if len(sources) > 1 else 0):
        yield _divide(data, [fold_of[source] == fold for source in data.sources])
