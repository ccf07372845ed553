"""OSTIA as its paper states it: a set of edges, copied for every merge that is tried."""

from itertools import pairwise, takewhile

from compolab.fst import Transducer

END = ""


def common_prefix(strings):
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*strings, strict=False))
    return tuple(column[0] for column in columns)


def rank(state):
    return len(state), state


def onward_tree(pairs):
    """States are prefixes, and an edge is (state, symbol, output, next state)."""
    marked = {(*source, END): target for source, target in pairs}
    prefixes = {source[:end] for source in marked for end in range(1, len(source) + 1)}
    written = {
        prefix: common_prefix(
            [target for source, target in marked.items() if source[: len(prefix)] == prefix]
        )
        for prefix in prefixes
    } | {(): ()}
    return {
        (prefix[:-1], prefix[-1], written[prefix][len(written[prefix[:-1]]) :], prefix)
        for prefix in prefixes
    }


def rename(edges, old, new):
    return {
        (new if state == old else state, symbol, output, new if end == old else end)
        for state, symbol, output, end in edges
    }


def push_back(edges, edge, keep):
    state, symbol, output, end = edge
    rest = {
        (at, read, output[keep:] + writes if at == end else writes, to)
        for at, read, writes, to in edges - {edge}
    }
    return rest | {(state, symbol, output[:keep], end)}


def merge(edges, kept, into, state):
    """The deterministic machine in which `state` is `into`, or None if there is none."""
    edges = rename(edges, state, into)
    while True:
        ordered = sorted(edges)
        clashes = [(one, other) for one, other in pairwise(ordered) if one[:2] == other[:2]]
        if not clashes:
            return edges
        shared = len(common_prefix([edge[2] for edge in clashes[0]]))
        for edge in clashes[0]:
            if len(edge[2]) > shared:
                if edge[1] == END or edge[3] in kept:
                    return None
                edges = push_back(edges, edge, shared)
        stays, goes = sorted(
            (edge[3] for edge in clashes[0]), key=lambda end: (end not in kept, rank(end))
        )
        edges = rename(edges, goes, stays)


def plain_ostia(pairs):
    edges, kept = onward_tree(pairs), [()]
    while frontier := {
        end for state, symbol, _, end in edges if state in kept and symbol != END
    } - set(kept):
        state = min(frontier, key=rank)
        merged = next(filter(None, (merge(edges, kept, into, state) for into in kept)), None)
        if merged is None:
            kept.append(state)
        else:
            edges = merged
    number = kept.index
    return Transducer(
        [
            (number(state), symbol, output, number(end))
            for state, symbol, output, end in edges
            if symbol != END
        ],
        {number(state): output for state, symbol, output, _ in edges if symbol == END},
    )
