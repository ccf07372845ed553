"""A claim of a paper, and the verdicts that our runs can give on it."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl
from runs import load


class Finding(NamedTuple):
    """Our figure in words, and whether its interval settles the claim either way."""

    words: str
    holds: bool
    fails: bool

    @property
    def verdict(self) -> str:
        """An interval that settles neither leaves it undecided."""
        if self.holds:
            return "holds"
        return "does not hold" if self.fails else "undecided at this scale"


class Claim(NamedTuple):
    """A claim, the paper's figure for it, and the study whose runs `judge` reads."""

    text: str
    paper: str
    study: str
    judge: Callable[[pl.DataFrame], Finding]

    def finding(self) -> Finding:
        """What the committed runs say."""
        return self.judge(load(self.study))
