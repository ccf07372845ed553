"""Estimating which target tokens each source symbol writes, when the two sides differ in length."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from compolab.core.compiling import kernel
from compolab.core.symbols import Pair, Tokens

_ROUNDS = 6
_WIDEST = 8
# Beyond this, pairs of symbols share the cells of the table.
_MOST_CELLS = 1 << 22

_Numbers = NDArray[np.int64]


@kernel
def _best_widths(
    symbols: _Numbers,
    tokens: _Numbers,
    bounds: _Numbers,
    costs: tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]],
    stride: int,
) -> _Numbers:
    """Viterbi over (symbols read, tokens written), in O(source × target × widest) a row."""
    width_costs, pair_costs, symbol_costs = costs
    widths = np.zeros(len(symbols), np.int64)
    for row in range(len(bounds) - 1):
        first, count = bounds[row, 0], bounds[row + 1, 0] - bounds[row, 0]
        target = tokens[bounds[row, 1] : bounds[row + 1, 1]]
        best = np.full((count + 1, len(target) + 1), np.inf)
        taken = np.zeros((count + 1, len(target) + 1), np.int64)
        best[0, 0] = 0
        for read in range(count):
            symbol = symbols[first + read]
            # The end mark may write any number of tokens, so every row has an alignment.
            widest = len(target) if read == count - 1 else _WIDEST
            for written in range(len(target) + 1):
                cost = best[read, written]
                for width in range(min(widest, len(target) - written) + 1):
                    if width:
                        cell = (symbol * stride + target[written + width - 1]) % len(pair_costs)
                        cost += pair_costs[cell] + symbol_costs[symbol]
                    total = cost + width_costs[symbol, min(width, _WIDEST)]
                    if total < best[read + 1, written + width]:
                        best[read + 1, written + width] = total
                        taken[read + 1, written + width] = width
        written = len(target)
        for read in range(count, 0, -1):
            widths[first + read - 1] = taken[read, written]
            written -= taken[read, written]
    return widths


def _number(sequences: Sequence[Sequence[str | None]]) -> tuple[_Numbers, int]:
    numbers: dict[str | None, int] = {}
    flat = [numbers.setdefault(token, len(numbers)) for token in chain.from_iterable(sequences)]
    return np.array(flat, np.int64), max(1, len(numbers))


def _even_widths(source: Tokens, target: Tokens) -> list[int]:
    ends = [len(target) * (read + 1) // len(source) for read in range(len(source))]
    return np.diff([0, *ends, len(target)]).tolist()  # type: ignore[no-any-return]


def align(pairs: Sequence[Pair]) -> list[int]:
    """How many tokens each source symbol writes, and then the end of the source, row after row.

    One each where all pairs allow that. Otherwise hard EM, from an even spread, on a model in which
    a symbol draws a width and then that many tokens.
    """
    if all(len(source) == len(target) for source, target in pairs):
        return [width for source, _ in pairs for width in (*[1] * len(source), 0)]
    symbols, symbol_count = _number([(*source, None) for source, _ in pairs])
    tokens, token_count = _number([target for _, target in pairs])
    bounds = np.cumsum([(0, 0), *((len(source) + 1, len(target)) for source, target in pairs)], 0)
    widths = np.array([width for pair in pairs for width in _even_widths(*pair)], np.int64)
    cells = min(symbol_count * token_count, _MOST_CELLS)
    for _ in range(_ROUNDS):
        by_width = np.full((symbol_count, _WIDEST + 1), 0.5)
        np.add.at(by_width, (symbols, np.minimum(widths, _WIDEST)), 1)
        writers = np.repeat(symbols, widths)
        costs = (
            np.log(by_width.sum(1, keepdims=True) / by_width),
            -np.log(np.bincount((writers * token_count + tokens) % cells, minlength=cells) + 0.1),
            np.log(np.bincount(writers, minlength=symbol_count) + 0.1 * token_count),
        )
        widths = _best_widths(symbols, tokens, bounds, costs, token_count)
    return widths.tolist()  # type: ignore[no-any-return]
