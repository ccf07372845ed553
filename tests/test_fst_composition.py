"""Composition and lookup, against a plain interpreter."""

from itertools import islice, takewhile

from hypothesis import given
from hypothesis import strategies as st
from machines import machines, run_plainly, strings

from compolab.fst import Transducer, compose, lookup, write_att


@given(machines(), machines(inputs="xy", outputs="pq"))
def test_a_composition_does_what_both_do_in_turn(first, second):
    both = compose(first, second)
    for source in strings("ab", 4):
        between = run_plainly(first, source)
        assert both.apply(source) == (None if between is None else run_plainly(second, between))


@given(machines(), st.lists(st.sampled_from("ab"), max_size=4))
def test_lookup_gives_all_inputs_in_order(machine, source):
    output = run_plainly(machine, source) or ()
    found = takewhile(lambda each: len(each) <= 5, lookup(machine, output))
    assert list(found) == [
        each for each in strings("ab", 5) if run_plainly(machine, each) == output
    ]


def test_lookup_does_not_wade_through_exponentially_many_inputs():
    merging = Transducer([(0, "a", ["x"], 0), (0, "b", ["x"], 0)], {0: []})
    assert list(islice(lookup(merging, "x " * 200), 2)) == [("a",) * 200, ("a",) * 199 + ("b",)]


def test_the_commands(cli):
    write_att(
        Transducer([(0, "d", ["t"], 0), (0, "t", ["t"], 0), (0, "a", ["a"], 0)], {0: []}), "one.att"
    )
    write_att(Transducer([(0, "t", ["T"], 0), (0, "a", ["A"], 0)], {0: []}), "two.att")
    assert cli("fst compose one.att two.att --out both.att --json").json["transitions"] == 3
    assert cli("fst lookup both.att", stdin="A T\nQ\n").out == "a d\ta t\n<no-answer>\n"
    cut = cli("fst lookup both.att --limit 1", stdin="T\n")
    assert (cut.out, "more inputs" in cut.err) == ("d\n", True)
