"""The people of the relations language, who is whose what, and the meaning of an expression."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from compolab.core.symbols import Tokens
from compolab.tasks.interpreted import malformed

Relation = Literal["friend", "enemy", "parent", "child"]

_NAMES = ("Ann", "Bill", "Cathy", "Danny", "Eve", "Fred", "Gina", "Hugo")


@dataclass(frozen=True)
class Universe:
    """`relations["parent"]["Ann"]` is Ann's parent."""

    relations: Mapping[str, Mapping[str, str]]

    @property
    def people(self) -> list[str]:
        """Everyone's name."""
        return list(next(iter(self.relations.values())))

    def evaluate(self, tokens: Tokens) -> str:
        """The person whom an expression denotes. `'s` binds tighter than `the … of`."""
        position, waiting = 0, []  # open brackets, and relations that wait for their person

        def take(choices: Sequence[str], expected: str) -> str:
            nonlocal position
            if position == len(tokens) or tokens[position] not in choices:
                raise malformed(tokens, position, expected)
            position += 1
            return tokens[position - 1]

        def take_relation() -> str:
            return take(list(self.relations), f"a relation ({', '.join(self.relations)})")

        while (person := take([*self.people, "the", "("], "a name, 'the' or '('")) in ("the", "("):
            waiting.append("(" if person == "(" else take_relation())
            if person == "the":
                take(["of"], "'of'")
        while True:
            while tokens[position : position + 1] == ("'s",):
                position += 1
                person = self.relations[take_relation()][person]
            while waiting and waiting[-1] != "(":
                person = self.relations[waiting.pop()][person]
            if not waiting:
                break
            waiting.pop()
            take([")"], "'s or ')'")
        if position < len(tokens):
            raise malformed(tokens, position, "'s or the end")
        return person


def draw_universe(
    people: int, relations: Sequence[Relation], random: np.random.Generator
) -> Universe:
    """Friends and enemies are pairings that never coincide, and parents form one cycle."""
    names = [*_NAMES, *(f"Person{number + 1}" for number in range(len(_NAMES), people))][:people]

    def shuffled() -> list[str]:
        return [names[number] for number in random.permutation(people)]

    def pairing() -> dict[str, str]:
        order = shuffled()
        return {name: order[place ^ 1] for place, name in enumerate(order)}

    cycle = shuffled()
    tables = {"parent": {name: cycle[place - 1] for place, name in enumerate(cycle)}}
    tables["child"] = {parent: child for child, parent in tables["parent"].items()}
    if "friend" in relations:
        tables["friend"] = pairing()
    while "enemy" in relations and "enemy" not in tables:
        enemies = pairing()
        if not enemies.items() & tables.get("friend", {}).items():
            tables["enemy"] = enemies
    return Universe(
        {relation: {name: tables[relation][name] for name in names} for relation in relations}
    )
