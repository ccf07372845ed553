"""Choosing, on held-out training rows, how `rules` sees words."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import get_args

from compolab.core.seeds import stream
from compolab.core.symbols import Pair
from compolab.data.dataset import Dataset
from compolab.data.splits.plain import folds, stems
from compolab.learners.alignment import is_copying
from compolab.learners.rules.aligning import Analysis
from compolab.learners.rules.description import Description
from compolab.learners.word_lists.words import View, forms

_ROWS_TRAINED, _ROWS_TRIED, _FOLDS = 1500, 1500, 4
# In held-out errors. Where those nearly tie, the shorter description wins.
_COST_OF_A_LINE = 0.25


def choose_view(
    train: Dataset,
    describe: Callable[[Sequence[Pair], View, Analysis | None], Description],
    directions: Sequence[bool],
    decomposes: bool | None,
    seed: int,
) -> tuple[View, Analysis | None]:
    """The view and the analysis. The direction is tried last, with the best of the rest."""
    random = stream(seed, "views")
    sample = train.select(random.permutation(len(train))[:_ROWS_TRAINED].tolist())
    splits = list(folds(sample, _FOLDS, random, stems(sample)))[
        : max(1, _ROWS_TRIED // len(sample))
    ]

    @cache
    def loss(choice: tuple[View, Analysis | None]) -> float:
        total = 0.0
        for trained, held in splits:
            found = describe(trained.pairs, *choice)
            lines = len(found.grammar.rules) + len(found.exceptions)
            total += _COST_OF_A_LINE * lines + sum(
                found.apply(each) != target for each, target in held
            )
        return total

    def best(choices: list[tuple[View, Analysis | None]]) -> tuple[View, Analysis | None]:
        return min(choices, key=loss) if choices[1:] else choices[0]

    views = [form._replace(right_to_left=directions[0]) for form in forms(train, decomposes)]

    def analyses(view: View) -> Sequence[Analysis | None]:
        plain = [(view.source(source)[0], view.target(target)) for source, target in train]
        return get_args(Analysis) if is_copying(plain) else [None]

    view, analysis = best([(view, each) for view in views for each in analyses(view)])
    return best([(view._replace(right_to_left=each), analysis) for each in directions])
