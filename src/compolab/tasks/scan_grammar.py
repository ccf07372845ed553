"""SCAN's grammar (Lake and Baroni 2018), with any primitives and any number of conjunctions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product

import numpy as np

from compolab.core.symbols import Pair, Tokens

_CONJUNCTIONS = ("and", "after")
_TURNS = {"left": ("I_TURN_LEFT",), "right": ("I_TURN_RIGHT",)}
_TIMES = {(): 1, ("twice",): 2, ("thrice",): 3}

FUNCTION_WORDS = ("turn", "opposite", "around", "twice", "thrice", *_TURNS, *_CONJUNCTIONS)


def action_of(primitive: str) -> str:
    """`jump` gives `I_JUMP`."""
    return f"I_{primitive.upper()}"


def verb_phrases(verb: str) -> Iterator[Pair]:
    """A primitive or `turn` with each of its directions, which is the paper's block for it."""
    action = () if verb == "turn" else (action_of(verb),)
    if action:
        yield (verb,), action
    for direction, turn in _TURNS.items():
        yield (verb, direction), turn + action
        yield (verb, "opposite", direction), turn * 2 + action
        yield (verb, "around", direction), (turn + action) * 4


def _cut(tokens: Tokens, word: str) -> list[Tokens]:
    places = [place for place, token in enumerate(tokens) if token == word]
    bounds = zip([-1, *places], [*places, len(tokens)], strict=True)
    return [tokens[before + 1 : end] for before, end in bounds]


@dataclass(frozen=True)
class Grammar:
    """Phrases joined by up to `conjunctions` of `and` and `after`, of which `and` binds tighter."""

    primitives: Tokens
    conjunctions: int

    @cached_property
    def _phrases(self) -> dict[Tokens, Tokens]:
        verbs = chain.from_iterable(map(verb_phrases, (*self.primitives, "turn")))
        return {
            words + suffix: actions * times
            for (words, actions), (suffix, times) in product(verbs, _TIMES.items())
        }

    @property
    def size(self) -> int:
        """How many commands there are."""
        return sum(map(self._count, range(self.conjunctions + 1)))

    def _count(self, conjunctions: int) -> int:
        return int(len(self._phrases) * (2 * len(self._phrases)) ** conjunctions)

    def meaning(self, command: Tokens) -> Tokens | None:
        """The actions for a command, or None if it is not one.

        >>> Grammar(("jump", "run"), 2).meaning(tuple("jump after run and turn left".split()))
        ('I_RUN', 'I_TURN_LEFT', 'I_JUMP')
        """
        phrases = [part for clause in _cut(command, "after")[::-1] for part in _cut(clause, "and")]
        if len(phrases) > self.conjunctions + 1 or not all(map(self._phrases.get, phrases)):
            return None
        return tuple(chain.from_iterable(map(self._phrases.__getitem__, phrases)))

    def _commands(self, conjunctions: int, count: int, random: np.random.Generator) -> list[Tokens]:
        """That many distinct commands with this many conjunctions, each as likely as any other."""
        words: list[Tokens] = [(word,) for word in _CONJUNCTIONS]
        slots = [list(self._phrases), words] * conjunctions + [list(self._phrases)]
        if 2 * count >= self._count(conjunctions):
            every = [tuple(chain(*parts)) for parts in product(*slots)]
            return [every[index] for index in np.sort(random.permutation(len(every))[:count])]
        drawn: dict[Tokens, None] = {}
        while len(drawn) < count:
            for choices in random.integers(
                list(map(len, slots)), size=(count, len(slots))
            ).tolist():
                drawn[tuple(chain(*map(list.__getitem__, slots, choices)))] = None
        return list(drawn)[:count]

    def pairs(self, size: int, random: np.random.Generator) -> list[Pair]:
        """`size` commands with their actions, shared evenly among the numbers of conjunctions.

        A uniform sample would hold hardly any but the longest. A number with fewer commands than
        its share is listed whole.
        """
        commands: list[Tokens] = []
        for conjunctions in range(self.conjunctions + 1):
            levels_left = self.conjunctions + 1 - conjunctions
            count = min(self._count(conjunctions), (size - len(commands)) // levels_left)
            commands += self._commands(conjunctions, count, random)
        return [(command, self.meaning(command) or ()) for command in commands]
