"""Nested brackets, which take a stack."""

import numpy as np
from pydantic import Field

from compolab.core.reference import Reference
from compolab.core.symbols import UNSCORED, Pair
from compolab.data.answers import Answer
from compolab.tasks.lengths import LengthTask, PairSampler

_SHORTEST = 4


class Dyck(LengthTask):
    """Balanced brackets. After each closing one, the answer is the one that must close next.

    `(0 (1 )1 (0 )0 )0` → `-100 -100 )0 -100 )0 -100`. After an opening bracket the answer would take
    no stack, and with none open there is no answer, so those positions are not scored. Each answer
    stands later in the source, so only a tagger, which cannot look ahead, needs a stack for it.
    """

    kind = "dyck"

    brackets: int = Field(4, ge=2, le=10_000)
    """The kinds of bracket."""
    max_depth: int | None = Field(None, ge=2, le=100_000)
    """The most brackets that are open at once. Unset, only the length limits that."""

    def answer_kind(self) -> Answer:
        """A token for each position."""
        return "aligned"

    def pair_sampler(self, reference: Reference | None, seed: int) -> PairSampler:
        """Opening is as likely as closing, wherever both can still lead to a balanced row."""

        def walk(random: np.random.Generator, length: int) -> Pair:
            source, target, stack = list[str](), list[str](), list[str]()
            kinds, coins = random.integers(self.brackets, size=length), random.random(length) < 0.5
            for left, kind, opens in zip(range(length, 0, -1), kinds, coins, strict=True):
                may_open = len(stack) < min(left, self.max_depth or left)
                if not stack or (opens and may_open):
                    stack.append(f"){kind}")
                    source.append(f"({kind}")
                    target.append(UNSCORED)
                else:
                    source.append(stack.pop())
                    target.append(stack[-1] if stack else UNSCORED)
            return tuple(source), tuple(target)

        def draw(random: np.random.Generator, length: int) -> Pair | None:
            if length % 2 or length < _SHORTEST:
                return None
            while set((pair := walk(random, length))[1]) == {UNSCORED}:
                pass  # a row without nesting asks nothing
            return pair

        return draw
