"""How often the training rows exercise each transition of a machine."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from compolab.core.symbols import Tokens
from compolab.fst import Transducer
from compolab.fst.finite import is_finite

_RARE_EXAMPLES = 2
_QUANTILES = {"q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9}


@dataclass(frozen=True)
class Coverage:
    """Two counts for each of a machine's transitions, in the machine's order."""

    crossings: NDArray[np.int64]
    """Every time that a row crosses it."""
    examples: NDArray[np.int64]
    """The rows that cross it at least once."""

    def summary(self) -> dict[str, float]:
        """The minimum, mean and quantiles of both counts, under keys such as `min_crossings`."""
        figures: dict[str, float] = {"uncovered_transitions": int((self.examples == 0).sum())}
        for name, counts in (("crossings", self.crossings), ("examples", self.examples)):
            if len(counts):
                figures[f"min_{name}"] = int(counts.min())
                figures[f"mean_{name}"] = float(counts.mean())
                for label, share in _QUANTILES.items():
                    figures[f"{label}_{name}"] = round(float(np.quantile(counts, share)), 6)
        return figures


def measure_coverage(machine: Transducer, sources: Iterable[Tokens]) -> Coverage:
    """Count the crossings of `sources`. A repeated source counts each time."""
    paths = list(map(machine.path, sources))

    def count(groups: Iterable[Iterable[int]]) -> NDArray[np.int64]:
        crossed = np.fromiter(chain.from_iterable(groups), np.int32)
        return np.bincount(crossed, minlength=len(machine.transitions))

    return Coverage(count(paths), count(map(set, paths)))


def crosses_uncovered(
    machine: Transducer, coverage: Coverage, sources: Iterable[Tokens]
) -> list[bool]:
    """For each source, whether it crosses a transition that has no example in `coverage`."""
    uncovered = set(np.flatnonzero(coverage.examples == 0).tolist())
    return [bool(uncovered) and not uncovered.isdisjoint(machine.path(each)) for each in sources]


def describe_machine(
    machine: Transducer, coverage: Coverage, test_sources: Iterable[Tokens]
) -> dict[str, float]:
    """The size of a machine and its coverage, as data sets and results record them."""
    return {
        "states": machine.states,
        "transitions": len(machine.transitions),
        "input_symbols": len(machine.input_symbols),
        "output_symbols": len(machine.output_symbols),
        **coverage.summary(),
        "test_rows_on_uncovered": sum(crosses_uncovered(machine, coverage, test_sources)),
        "finite_language": is_finite(machine),
    }


def rules_of(machine: Transducer, path: Sequence[int]) -> set[int]:
    """The transitions on a path, and its last state's ending, which is numbered after them all."""
    last_state = machine.transitions[path[-1]].next_state if path else 0
    return {*path, len(machine.transitions) + last_state}


def rare_arcs_by_row(machine: Transducer, sources: Sequence[Tokens]) -> dict[int, int]:
    """The rows that use arcs or endings which hardly any other source does, and how many.

    Those with the most come first, and an arc that is a row's alone weighs more than a shared one.
    """
    used = {source: rules_of(machine, machine.path(source)) for source in sources}
    examples = Counter(chain.from_iterable(used.values()))
    rare = {
        row: counts
        for row, source in enumerate(sources)
        if (counts := [examples[arc] for arc in used[source] if examples[arc] <= _RARE_EXAMPLES])
    }
    ranked = sorted(rare, key=lambda row: -sum(1 / count for count in rare[row]))
    return {row: len(rare[row]) for row in ranked}
