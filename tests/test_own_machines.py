"""Machines as other tools write them, against a brute-force search and against those tools."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import strings

import compolab
from compolab import CompolabError, fst
from compolab.core import limits
from compolab.fst.att_labels import AttOptions
from compolab.fst.att_reader import parse_att

ROOT = Path(__file__).parents[1]
RULE = ROOT / "examples/final-devoicing.att"


def outputs_of(arcs, finals, source):
    """The outputs of all paths, with at most a few turns round any loop that reads nothing."""
    found, seen, waiting = set(), set(), [(0, 0, ())]
    for place in waiting:
        state, read, written = place
        if place in seen or len(written) > 3 * len(source) + 7:
            continue
        seen.add(place)
        if state in finals and read == len(source):
            found.add(written)
            if len(found) > 1:
                break
        waiting.extend(
            (end, read + (symbol != "@0@"), written if output == "@0@" else (*written, output))
            for start, end, symbol, output in arcs
            if start == state and symbol in ("@0@", *source[read : read + 1])
        )
    return found


STATE = st.integers(0, 3)
ARC = st.tuples(
    STATE, STATE, st.sampled_from(["a", "a", "b", "b", "@0@"]), st.sampled_from(["x", "y", "@0@"])
)


@settings(max_examples=500)
@given(st.lists(ARC, min_size=2, max_size=6), st.sets(STATE, min_size=1))
def test_any_graph_gives_its_function_or_a_true_refusal(arcs, finals):
    lines = ["0 Infinity", *(" ".join(map(str, arc)) for arc in arcs), *map(str, finals)]
    try:
        machine, refusal = parse_att(lines, "m.att"), ""
    except CompolabError as error:
        refusal = str(error)
    if "not a function" in refusal:
        assert any(len(outputs_of(arcs, finals, source)) > 1 for source in strings("ab", 7))
    elif refusal:
        assert "line" in refusal
        assert "unbounded look-ahead" in refusal
    else:
        for source in strings("ab", 4):
            assert {machine.apply(source)} - {None} == outputs_of(arcs, finals, source)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(*[st.text("abc", min_size=size, max_size=2) for size in (1, 0, 0, 0)]),
        min_size=1,
        max_size=3,
    )
)
def test_compiled_rewrite_rules_do_what_pynini_says(rules):
    pynini = pytest.importorskip("pynini")
    cascade = anything = pynini.union(*"abc").closure()
    for old, new, left, right in rules:
        cascade = cascade @ pynini.cdrewrite(pynini.cross(old[0], new), left, right, anything)
    machine = parse_att(cascade.print().split("\n"), "rule", AttOptions(character_codes=True))
    for source in strings("abc", 4):
        assert (
            "".join(machine.apply(source))
            == ("".join(source) @ cascade).optimize().project("output").optimize().string()
        )


def test_the_devoicing_rule(cli):
    machine, pairs = fst.read_att(RULE), compolab.read_pairs(RULE.with_suffix(".tsv"))
    assert list(map(machine.apply, pairs.sources)) == pairs.targets
    assert cli("fst minimize", RULE, "--out m.att --json").json["states"] == 3
    assert cli("fst apply m.att", stdin="bad\nd\nb a d\n").out == "bat\nt\nb a t\n"
    assert (
        cli(
            "fst apply m.att --source-tokens characters --target-tokens characters", stdin="bad\n"
        ).out
        == "bat\n"
    )


def test_unbounded_look_ahead_is_refused_also_over_many_symbols(cli):
    assert cli("fst info", ROOT / "tests/inputs/not-subsequential.att").refuses(
        "unbounded look-ahead", "line"
    )
    # Regressive harmony, with a loop of six symbols out of thirty: breadth first would never get round it.
    lines = [
        f"{state} {10 * side + (state + 1) % 10 % 6} s{symbol} s{symbol}{side}"
        for side in (1, 2)
        for state in (0, *range(10 * side, 10 * side + 6))
        for symbol in range(30)
    ]
    with pytest.raises(CompolabError, match="unbounded look-ahead"):
        parse_att([*lines, "10 99 x x", "20 99 y y", "99"], "m.att")


def test_a_machine_that_explodes_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_DETERMINISED", 5000)
    lines = [
        "0 0 a",
        "0 0 b",
        "0 1 a",
        *(f"{state} {state + 1} {symbol}" for state in range(1, 30) for symbol in "ab"),
        "30",
    ]
    with pytest.raises(CompolabError, match="too large once it is made deterministic"):
        parse_att(lines, "m.att")
    monkeypatch.setattr(limits, "MOST_ARCS", 50)
    with pytest.raises(CompolabError, match="limit of 50 arcs"):
        parse_att(lines, "m.att")


NAMES = "<eps> 0\na 1\n<space> 2\nb 3\n"


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"m.att": "0\t1\ta\t@0@\n1\t0\t \t \n0\t0\tb\tb\n0\n"}, {}),
        (
            {
                "m.att": "0\t1\tx\tx\n1\n--\n0\t1\ta\t@0@\t0.000000\n1\t0\t@_SPACE_@\t@_SPACE_@\t0.000000\n"
                "0\t0\t@_IDENTITY_SYMBOL_@\t@_IDENTITY_SYMBOL_@\t0.000000\n0\t0.000000\n"
            },
            {"index": 2, "alphabet": "a,b"},
        ),
        ({"m.att": "5 1 a <epsilon> 1.5\n1 5 <SPACE> <SPACE>\n5 5 b b\n5\n"}, {}),
        ({"m.att": "0 1 1 0\n1 0 2 2\n0 0 3 3\n0\n", "m.syms": NAMES}, {}),
        (
            {"m.att": "0 1 1 0\n1 0 2 2\n0 0 3 3\n0\n", "names.txt": NAMES},
            {"isymbols": "names.txt"},
        ),
        (
            {
                "m.att": "0 1 a -\n1 0 <space> <space>\n0 0 b b\n0\n",
                "m.isyms": NAMES.replace("<eps>", "-"),
            },
            {},
        ),
        ({"m.att": "0 1 a ε\n1 0 <space> <space>\n0 0 b b\n0\n"}, {"epsilon": "ε"}),
        ({"m.att": "0\t1\t97\t0\n0\t0\t98\t98\n0\n1\t0\t32\t32\n"}, {"character_codes": True}),
    ],
    ids=["foma", "hfst", "pynini", "numbers", "table", "own epsilon", "lttoolbox", "codes"],
)
def test_each_tools_spelling(cli, files, options):
    for name, text in files.items():
        Path(name).write_text(text)
    expected = fst.Transducer([(0, "a", [], 1), (1, " ", [" "], 0), (0, "b", ["b"], 0)], {0: []})
    assert fst.read_att("m.att", **options) == expected


@pytest.mark.parametrize(
    ("text", "source", "target", "note"),
    [
        ("0 1 a 0.5\n1 2 b 1.25\n2 3", "a b", "a b", "weights"),
        ("0 1 a 2\n1 2 b\n2", "a b", "a b", "weights"),
        ("0 1 a 2\n1 2 b 3\n2", "a b", "2 3", ""),
        ("0 0 0 1\n0 0 1 0\n0", "0 1", "1 0", "--epsilon 0"),
        ("0 0 97 0\n0 0 98 99\n0", "97 98", "99", "--character-codes"),
        ("0 0 0 10\n0 0 10 0\n0", "0 10", "10 0", "--epsilon 0"),
        ("0 1 a x 0.5\n1 2 b 3\n2", "a b", "x 3", "weights"),
        ("0 1 a x 0\n1 2 b 3\n2", "a b", "x b", "--acceptor no"),
        ("0 1 a 0.5 1\n1 2 b 1.5\n2", "a b", "0.5 1.5", "1.5 was read as an output"),
        ("0 1 a x\n1 2 b 1.5\n2", "a b", "x 1.5", "1.5 was read as an output"),
        ("0 1 λ ε\n1", "λ", "ε", "--epsilon ε"),
        ("0 1 a ε\n1 2 b @0@\n2", "a b", "ε", ""),
        ("0\t1\t\tx\n1\t2\ta\t\n2\t0.0\t\t", "a", "x", "line 1: an empty label"),
        ("0 0 a x\n0\n--\n0 0 a y\n0", "a", "x", "--index"),
    ],
)
def test_what_could_be_read_two_ways_gets_a_note(caplog, text, source, target, note):
    assert parse_att(text.split("\n"), "m.att").apply(source) == tuple(target.split())
    assert note in caplog.text


def test_a_machine_becomes_data_and_a_study(cli):
    summary = cli(
        "generate machine --size 500 --split unseen-pairs --out d --json --file", RULE
    ).json
    assert (summary["states"], summary["train_rows"] + summary["test_rows"]) == (3, 500)
    assert all(
        fst.read_att(RULE).apply(source) == target
        for source, target in compolab.read_pairs("d/test.tsv")
    )
    Path("d/study.toml").write_text(
        """
        [[task]]
        kind = "machine"
        file = "machine.att"
        size = 900

        [[task]]
        kind = "files"
        train = "train.tsv"
        test = "test.tsv"
        reference = "machine.att"

        [[learners]]
        kind = "ostia-evidence"
        """
    )
    results = compolab.run_study("d/study.toml", "out", workers=1)
    assert (results["recovered"][0], results["test_rows"][1]) == (True, summary["test_rows"])
    assert results["min_crossings"][1] == summary["min_crossings"]


def test_a_small_language_is_listed_whole(cli):
    pairs = {source: source[::-1] for source in strings("ab", 4)[1:]}
    fst.write_att(fst.from_pairs(pairs.items()), "m.att")
    data = compolab.generate("machine", file=Path("m.att"))
    assert dict([*data.train, *data.test]) == pairs
    assert cli("generate machine --file m.att --size 31 --out d").refuses("only 30 distinct")


def test_flags_settle_what_could_be_read_two_ways(cli):
    Path("m.att").write_text("0 0 1 2\n0 0 2 1\n0\n")
    Path("m.syms").write_text("<eps> 0\n0 1\n1 2\n2 3\n")
    assert "--numbered" in cli("fst info m.att").err
    assert cli("fst apply m.att --numbered", stdin="0 1\n").out == "1 0\n"
    Path("n.att").write_text("0 0 a 0.5\n0\n")
    assert cli("fst apply n.att --acceptor no", stdin="a\n").out == "0.5\n"
    assert cli("fst info n.att --isymbols m.syms").refuses("line 1", "has no 'a'")
