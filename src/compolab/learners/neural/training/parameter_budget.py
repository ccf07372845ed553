"""The sizes at which a network has about a given number of weights."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

from compolab.core.errors import CompolabError, notes
from compolab.learners.neural.settings import TrainingSettings

Sizes = dict[str, int]

TOLERANCE = 0.05
_WIDEST, _MOST_UNITS = 8192, 65_536
# Heads that a network does not tell us of mostly divide a multiple of eight.
_ROUND_WIDTHS = 8, 4, 2, 1
_WIDTHS_TRIED = 16


def _nearest(weights_at: Callable[[int], int], wanted: int, most: int) -> int:
    """The number from 1 to `most` whose weights are nearest, without building a far larger network."""
    enough = 1
    while weights_at(enough) < wanted and enough < most:
        enough = min(2 * enough, most)
    above = bisect_left(range(enough), wanted, lo=1, key=weights_at)
    return min(max(1, above - 1), above, key=lambda number: abs(weights_at(number) - wanted))


def _candidates(
    key: str, settings: TrainingSettings, count_weights: Callable[[Sizes], int]
) -> Iterator[Sizes]:
    """The nearest width among ever less round ones, each followed by the units that close its gap."""
    wanted, fields = settings.match_weights or 0, type(settings).model_fields
    heads = getattr(settings, "heads", None)
    units = getattr(settings, "feedforward", None)
    has_free_units = "feedforward" in fields and units == fields["feedforward"].default
    for step in _ROUND_WIDTHS:
        unit = math.lcm(step, heads if isinstance(heads, int) and heads > 0 else 1)

        @cache
        def first_possible(least: int, unit: int = unit) -> tuple[int, int]:
            """The first width from `least` units on that can be built and run, and its weights."""
            for width in range(least * unit, (least + _WIDTHS_TRIED) * unit, unit):
                try:
                    return width, count_weights({key: width})
                except CompolabError as error:
                    refusal = error
            raise refusal

        multiple = _nearest(lambda least: first_possible(least)[1], wanted, _WIDEST // unit)
        yield (sizes := {key: first_possible(multiple)[0]})
        if has_free_units:

            def weights_at(units: int, sizes: Sizes = sizes) -> int:
                return count_weights(sizes | {"feedforward": units})

            yield sizes | {"feedforward": _nearest(weights_at, wanted, _MOST_UNITS)}


def matching_sizes(
    kind: str, settings: TrainingSettings, count_weights: Callable[[Sizes], int]
) -> Sizes:
    """Its setting `hidden`, or else `width`, and if need be `feedforward`, for `match_weights`."""
    wanted = settings.match_weights or 0
    key = next((name for name in ("hidden", "width") if getattr(settings, name, None)), None)
    if key is None:
        notes.warning("%s has no setting hidden or width, so its weights are not matched.", kind)
        return {}
    tried = []
    for sizes in _candidates(key, settings, count_weights):
        tried.append((weights := count_weights(sizes), sizes))
        if abs(weights - wanted) <= TOLERANCE / 2 * wanted:
            return sizes
    weights, sizes = min(tried, key=lambda pair: abs(pair[0] - wanted))
    if abs(weights - wanted) > TOLERANCE * wanted:
        notes.warning(
            "%s has %d weights, the nearest to %d that its %s allows.", kind, weights, wanted, key
        )
    return sizes
