"""The least state with which each learner solves a task, in a study that sweeps the width."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from compolab.report.claims.cells import Cell
from compolab.report.claims.changes import along

WIDTH = "learner.hidden"


def state_size(cell: Cell) -> float:
    """The numbers that its networks carry from one token to the next, or 0 if that is unknown."""
    return cell.mean_score("state_size") or 0


class StateNeeded(NamedTuple):
    """One learner on one task, with a cell for each width."""

    learner: str
    task: str
    cells: list[Cell]
    """From the least state to the greatest."""

    @property
    def least(self) -> Cell | None:
        """The first cell in which most seeds are solved."""
        return next((cell for cell in self.cells if cell.is_mostly_solved), None)

    @property
    def grows(self) -> bool:
        """Whether its state grows with the row, as attention's does."""
        return self.cells[0].state_grows


def states_needed(cells: Sequence[Cell]) -> Iterator[StateNeeded]:
    """One for each learner and task whose state is known at two or more widths."""
    for widths in along([cell for cell in cells if state_size(cell)], WIDTH):
        named_by = widths[0].without(WIDTH)
        yield StateNeeded(named_by.learner_name, named_by.task_name, sorted(widths, key=state_size))
