"""Where a comparison was less fair than it was meant to be: unmatched weights, and too narrow a grid."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compolab.learners.neural.training.parameter_budget import TOLERANCE
from compolab.report.claims.cells import Cell, group


class WeightGap(NamedTuple):
    """The run of a learner whose weights are furthest from those that were asked for."""

    learner: str
    weights: int
    wanted: int

    @property
    def share(self) -> float:
        """The gap as a share of the weights that were asked for."""
        return abs(self.weights - self.wanted) / self.wanted


class GridEdge(NamedTuple):
    """A setting that tuning took to the least or the greatest value of its grid."""

    setting: str
    learners: list[str]
    runs: int
    unsolved: int
    """Of these runs, those in which a value beyond the grid had something to gain."""
    tuned: int
    """All the runs that tuned the setting."""


def weight_gaps(cells: Sequence[Cell]) -> Iterator[WeightGap]:
    """The gap of each learner whose weights could not be matched."""
    gaps = (
        WeightGap(cell.learner, scores.weights, scores.weights_wanted)
        for cell in cells
        for run in cell.runs
        if (scores := run.scores).weights and scores.weights_wanted
    )
    for of_learner in group(gaps, lambda gap: gap.learner).values():
        if (widest := max(of_learner, key=lambda gap: gap.share)).share > TOLERANCE:
            yield widest


def grid_edges(cells: Sequence[Cell]) -> Iterator[GridEdge]:
    """Each setting that some run chose at an edge."""
    runs = [(cell, run) for cell in cells for run in cell.runs]
    for setting in dict.fromkeys(name for _, run in runs for name in run.scores.grid_edges or ()):
        at_edge = [(cell, run) for cell, run in runs if setting in (run.scores.grid_edges or ())]
        yield GridEdge(
            setting,
            learners=list(dict.fromkeys(cell.learner for cell, _ in at_edge)),
            runs=len(at_edge),
            unsolved=sum(not cell.criterion.is_solved(run) for cell, run in at_edge),
            tuned=sum(setting in run.scores.chosen for _, run in runs),
        )
