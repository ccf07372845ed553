"""Reading a tree off an expression's brackets."""

from collections.abc import Sequence

from compolab.core.errors import CompolabError
from compolab.core.symbols import Tokens
from compolab.learners.neural.vocabulary import END


def compose(tokens: Tokens, numbers: Sequence[int], symbols: int) -> list[int]:
    """The root, then the three children of each node, with children before their parents.

    A leaf is its token's number, and the nodes are numbered from `symbols`. What stands between two
    brackets is composed three at a time from the left, and `END` fills a place that stays empty.
    """
    children: list[int] = []

    def reduce(items: list[int]) -> int:
        head, *rest = items + [END] * (1 - len(items) % 2)
        for first in range(0, len(rest), 2):
            children.extend((head, *rest[first : first + 2]))
            head = symbols + len(children) // 3 - 1
        return head

    groups: list[list[int]] = [[]]
    for token, number in zip(tokens, numbers, strict=True):
        if token == "(":
            groups.append([])
        elif token != ")":
            groups[-1].append(number)
        elif len(groups) > 1:
            node = reduce(groups.pop())
            groups[-1].append(node)
        else:
            groups.clear()
            break
    if len(groups) != 1:
        raise CompolabError(
            f"tree-rnn follows brackets, and those of {' '.join(tokens)!r} do not match"
        )
    return [reduce(groups[0]), *children]
