"""A claim of a paper, and the verdicts that our runs can give on it."""

from collections.abc import Callable
from typing import NamedTuple

from runs import is_run, load

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"
NOT_TESTABLE, NOT_RUN = "not testable at this scale", "not run"

SLIGHT = 0.05
"""A difference in exact match that is surely smaller counts as none, and one surely greater as real."""


class Finding(NamedTuple):
    """Our figures in words, and the verdict."""

    words: str
    verdict: str


def decide(*, holds: bool, fails: bool) -> str:
    """The verdict where we ran what the paper ran."""
    return HOLDS if holds else FAILS if fails else UNDECIDED


def support(*, holds: bool) -> str:
    """The verdict where we ran a smaller or shorter version, which can agree but cannot refute."""
    return HOLDS if holds else NOT_TESTABLE


class Claim(NamedTuple):
    """A claim, the paper's figure for it, and the results that `judge` reads, in its order."""

    text: str
    paper: str
    judge: Callable[..., Finding]
    studies: tuple[str, ...]

    def finding(self) -> Finding:
        """What the committed runs say."""
        if not all(map(is_run, self.studies)):
            return Finding("", NOT_RUN)
        return self.judge(*map(load, self.studies))


def claim(
    claims: list[Claim], text: str, paper: str, *studies: str
) -> Callable[[Callable[..., Finding]], Callable[..., Finding]]:
    """Add the decorated rule to `claims`. Its docstring is published with the verdict."""

    def add(judge: Callable[..., Finding]) -> Callable[..., Finding]:
        claims.append(Claim(text, paper, judge, studies))
        return judge

    return add
