"""The command `interpret`."""

from typing import Annotated, Any

from cyclopts import Parameter

from compolab.api import data as api
from compolab.cli.options import Assignments
from compolab.core.settings import parse_assignments


def interpret(
    task: str,
    expression: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    seed: int = 0,
    assignments: Annotated[Assignments, Parameter(help="Change a setting, such as people=6.")] = (),
) -> None:
    """Print the answer to an expression of an interpreted language.

    Parameters
    ----------
    task
        relations or arithmetic.
    expression
        Such as "Ann's child's friend" or "((-2 + 1) - 1)".
    seed
        The seed that was given to `generate`, which fixes the universe.
    """
    settings: dict[str, Any] = {"seed": seed, **parse_assignments(assignments)}
    print(api.interpret(task, expression, **settings))
