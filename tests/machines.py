"""Random machines and brute-force oracles for the tests."""

from itertools import product

from hypothesis import strategies as st

from compolab.fst import Transducer

AWKWARD = [
    " ",
    "\t",
    "\n",
    "\r",
    "a b",
    "@0@",
    "<eps>",
    "<no-answer>",
    "@_SPACE_@",
    "@_EMPTY_@",
    "@U+0041@",
    "@P.x.y@",
    '"',
    '"a"',
    "\\",
    "e\u0301",
    "\u00a0",
    "\ufeff",
    "\u2028",
    "\0",
    "0",
    "nan",
    "IN:",
    "OUT:",
    "source",
    "target",
    "@",
    "U+0041@",
    "_SPACE_",
]
symbols = st.one_of(
    st.sampled_from(AWKWARD),
    st.text(min_size=1, max_size=3),
    st.lists(st.sampled_from(AWKWARD), min_size=2, max_size=3).map("".join),
)


@st.composite
def machines(draw, inputs="ab", outputs="xy", most_states=4):
    """Any small machine: partial, untrimmed, with string, initial and final outputs."""
    count = draw(st.integers(1, most_states))
    state, output = st.integers(0, count - 1), st.lists(st.sampled_from(outputs), max_size=2)
    transitions = [
        (origin, symbol, draw(output), draw(state))
        for origin, symbol in product(range(count), inputs)
        if draw(st.integers(0, 4))
    ]
    finals = {origin: draw(output) for origin in range(count) if draw(st.integers(0, 2))}
    return Transducer(transitions, finals, draw(output), count)


@st.composite
def disguises(draw, machine):
    """The same function, with every state doubled and one copy holding a symbol back."""
    held = [None, *machine.output_symbols]
    numbers = draw(st.permutations(range(1, 2 * len(held) * machine.states + 1)))
    number = dict(zip(product(range(machine.states), held, (0, 1)), numbers, strict=True))
    transitions, finals = [], {}
    for (state, waiting, _), origin in [((0, None, 0), 0), *number.items()]:
        before = machine.initial_output if origin == 0 else () if waiting is None else (waiting,)
        for arc in machine.leaving(state).values():
            output, kept = before + arc.output, None
            if output and draw(st.booleans()):
                output, kept = output[:-1], output[-1]
            transitions.append(
                (origin, arc.symbol, output, number[arc.next_state, kept, draw(st.integers(0, 1))])
            )
        if state in machine.finals:
            finals[origin] = before + machine.finals[state]
    return Transducer(transitions, finals)


def strings(alphabet, longest):
    """All strings up to a length, shortest first and then in order."""
    return [string for length in range(longest + 1) for string in product(alphabet, repeat=length)]


def run_plainly(machine, source):
    """An interpreter that shares nothing with `Transducer.apply`."""
    state, written = 0, list(machine.initial_output)
    for symbol in source:
        matches = [arc for arc in machine.transitions if arc[:2] == (state, symbol)]
        if not matches:
            return None
        written += matches[0].output
        state = matches[0].next_state
    return (*written, *machine.finals[state]) if state in machine.finals else None
