import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import disguises, machines, run_plainly, strings
from plain_ostia import common_prefix

from compolab import CompolabError
from compolab.fst import Transducer, compare, fingerprint, minimize, trim

SHORT = strings("ab", 6)


def table(machine, sources=SHORT):
    return [run_plainly(machine, source) for source in sources]


@given(machines())
def test_apply_trim_and_minimize_keep_the_function(machine):
    wanted = table(machine)
    assert [machine.apply(source) for source in SHORT] == wanted
    assert table(trim(machine)) == wanted
    assert table(minimize(machine)) == wanted


@given(machines())
def test_trim_keeps_just_the_states_on_accepted_paths(machine):
    accepted = [source for source in SHORT if run_plainly(machine, source) is not None]
    used = {
        machine.transitions[arc].next_state for source in accepted for arc in machine.path(source)
    }
    assert trim(machine).states == len(used | {0})


@given(machines())
def test_minimize_is_idempotent(machine):
    assert minimize(minimize(machine)) == minimize(machine)


@given(machines(most_states=3))
def test_minimal_size_is_the_number_of_distinct_tails(machine):
    tails = set()
    for prefix in strings("ab", 2):
        outputs = table(machine, [prefix + ending for ending in SHORT])
        if defined := [output for output in outputs if output is not None]:
            shared = len(common_prefix(defined))
            tails.add(tuple(None if output is None else output[shared:] for output in outputs))
    assert minimize(machine).states == max(1, len(tails))


@given(st.data(), machines(most_states=3))
def test_equivalent_machines_have_one_form(data, machine):
    other = data.draw(disguises(machine))
    assert table(other, SHORT[:31]) == table(machine, SHORT[:31])
    assert minimize(other) == minimize(machine)
    assert fingerprint(other) == fingerprint(machine)
    assert compare(machine, other).equal


def mutations(machine):
    def mutate(position, output, target, drop):
        arcs = list(machine.transitions)
        if arcs:
            arc = arcs.pop(position % len(arcs))
            if not drop:
                arcs.append((arc.state, arc.symbol, arc.output + output, target % machine.states))
        return Transducer(arcs, machine.finals, machine.initial_output)

    return st.builds(
        mutate, st.integers(0, 7), st.sampled_from([(), ("x",)]), st.integers(0, 3), st.booleans()
    )


@given(st.data(), machines())
def test_counterexamples_are_the_first_that_brute_force_finds(data, target):
    other = data.draw(st.one_of(machines(), mutations(target)))
    rows = list(zip(SHORT, table(target), table(other), strict=True))
    differing = [(source, wanted) for source, wanted, given in rows if wanted != given]
    result = compare(target, other)
    for found, expected in (
        (result.counterexample, [source for source, _ in differing]),
        (
            result.domain_counterexample,
            [source for source, wanted in differing if wanted is not None],
        ),
    ):
        if expected or found is None:
            assert found == next(iter(expected), None)
        else:
            assert len(found) > 6
            assert run_plainly(target, found) != run_plainly(other, found)
    assert result.equal == (fingerprint(target) == fingerprint(other))


def test_a_machine_that_accepts_more_agrees_without_being_equal():
    target = Transducer([(0, "a", "x", 1)], {1: "y"})
    other = Transducer([(0, "a", "x y", 0)], {0: ""})
    assert (compare(target, other).equal, compare(target, other).agrees_on_domain) == (False, True)
    assert compare(other, target).domain_counterexample == ()


def test_a_long_chain_needs_no_recursion():
    length = 20_000
    chain = Transducer([(state, "a", ["x"], state + 1) for state in range(length)], {length: []})
    minimal = minimize(chain)
    assert (minimal.states, minimal.initial_output) == (length + 1, ("x",) * length)


def test_fingerprints_stay_the_same_between_releases():
    machine = Transducer([(0, "a", "x", 0)], {0: ""})
    assert fingerprint(machine).startswith("c9332498c50d77a3")


def test_machines_are_immutable_values():
    machine = Transducer([(0, "a", "x", 1)], {1: ""})
    assert {pickle.loads(pickle.dumps(machine))} == {machine}
    with pytest.raises(AttributeError):
        machine.states = 3
    with pytest.raises(TypeError):
        machine.finals[0] = ()


@pytest.mark.parametrize(
    ("transitions", "message"),
    [
        ([(0, "a", "x", 0), (0, "a", "y", 0)], "two transitions"),
        ([(0, "", "x", 0)], "non-empty"),
        ([(0, "a", "x", -1)], "numbered from 0"),
    ],
)
def test_malformed_machines_are_refused(transitions, message):
    with pytest.raises(CompolabError, match=message):
        Transducer(transitions, {0: ""})
