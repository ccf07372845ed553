"""The learner `induced-grammar`, on languages whose grammars are planted."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import compolab
from compolab.grammar import parse_grammar, read_grammar
from compolab.learners.grammar_induction.alphabet import CHILDREN
from compolab.learners.grammar_induction.decoder import Decoder
from compolab.learners.grammar_induction.expectation import Derivations
from compolab.learners.grammar_induction.forest import Cuts, Forest
from compolab.learners.grammar_induction.partners import Partners
from compolab.learners.grammar_induction.places import learn_places
from compolab.learners.grammar_induction.templates import (
    ROOT_PLACE,
    Template,
    first_places,
    pair_cuts,
    source_cuts,
)

COMMANDS = Path(__file__).parents[1] / "examples" / "commands.txt"
# Two rules share a source side, and no word stands between the children of another two.
SHARED = """
[S] ||| [N,1] [V,2] ||| [V,2] ( [N,1] )
[S] ||| [N,1] [W,2] ||| [W,2] < [N,1] >
[N] ||| [A,1] [N,2] ||| [N,2] [A,1]
""" + "".join(f"[{kind}] ||| {kind}{n} ||| {kind * 2}{n}\n" for kind in "NVWA" for n in range(5))
# Words are shared between phrases, and one rule reads seven.
PHRASES = """
[S] ||| it is said that [S,1] ||| RUMOUR ( [1] )
[S] ||| it is not so that [S,1] ||| NOT ( [1] )
[S] ||| as soon as [S,1] it is so that [S,2] ||| WHEN ( [1] , [2] )
[S] ||| [N,1] is fond of [N,2] ||| LIKE ( [1] , [2] )
[S] ||| [N,1] kicks the bucket ||| DIE ( [1] )
[N] ||| the man in the moon ||| MOON
[N] ||| the friend of [N,1] ||| FRIEND ( [1] )
""" + "".join(f"[N] ||| n{n} ||| N{n}\n" for n in range(5))


def fitted(rows, **settings):
    return compolab.make_learner("induced-grammar", settings).fit(rows)


def share_right(model, rows):
    outputs = model.predict([source for source, _ in rows])
    return np.mean([output == target for output, (_, target) in zip(outputs, rows, strict=True)])


@pytest.fixture(scope="module")
def commands():
    return compolab.generate("grammar", grammar=str(COMMANDS), size=600, split="length")


@pytest.mark.parametrize("rule", ["\0a\1>\1\0\0", "\0\1>x\0\1", "a\0>\0y\0", "ab>xy"])
def test_the_cuts_of_a_pair_are_those_of_brute_force(rule):
    rule = Template(*rule.split(">"))
    texts = [
        ["".join(each) for size in (1, 2, 3) for each in itertools.product(letters, repeat=size)]
        for letters in ("ab", "xy")
    ]
    wanted = {}
    for children in itertools.product(itertools.product(*texts), repeat=rule.arity):
        sides = ([child[side] for child in children] for side in (0, 1))
        pair = tuple(
            pattern.translate(dict(zip(map(ord, CHILDREN), side, strict=False)))
            for pattern, side in zip(rule, sides, strict=True)
        )
        wanted.setdefault(pair, set()).add(children)
    for (source, target), children in wanted.items():
        found = {
            cut
            for sources in source_cuts(rule.source, source)
            for cut in pair_cuts(rule.target, target, sources, Partners())
        }
        assert {
            cut for cut in found if all(len(side) < 4 for each in cut for side in each)
        } == children


@pytest.mark.parametrize("seed", [200, 201])
def test_a_random_grammar_is_recovered_and_saved_as_one(seed, tmp_path):
    data = compolab.generate("scfg", seed=seed, rules=14, size=600, split="length")
    scores = compolab.train(
        data.train,
        "induced-grammar",
        test=data.test,
        grammar=data.reference,
        out=tmp_path / "model",
    ).scores
    assert (scores["exact_match"], scores["deeper_exact_match"]) == (1, 1)
    saved = read_grammar(tmp_path / "model" / "grammar.txt")
    assert all(saved.apply(source) == target for source, target in data.train)
    assert share_right(compolab.load_model(tmp_path / "model"), data.test.pairs) == 1


def test_the_kind_of_a_child_chooses_between_rules_with_one_source_side(tmp_path):
    (path := tmp_path / "shared.txt").write_text(SHARED)
    data = compolab.generate("grammar", grammar=str(path), size=500, split="length", max_length=6)
    assert share_right(fitted(data.train), data.test.pairs) == 1


def test_fixed_phrases_are_learned_whole(tmp_path):
    (path := tmp_path / "phrases.txt").write_text(PHRASES)
    data = compolab.generate("grammar", grammar=str(path), size=500, split="length", max_length=24)
    model = fitted(data.train)
    assert share_right(model, data.test.pairs) == 1
    steps = model.learner.explain([tuple("it is said that n1 kicks the bucket".split())])[0]
    assert steps[0].reason == "it is said that [1] → RUMOUR ( [1] )"


def test_a_phrase_whose_parts_have_meanings_is_not_taken_for_a_fixed_one():
    words = [((word,), (word.upper(),)) for word in "abcdef"]
    rows = [*words, *(((*source, "via", "a"), ("A", *target, "A")) for source, target in words)]
    joined = itertools.product(rows, repeat=2)
    rows += [((*left[0], "and", *right[0]), left[1] + right[1]) for left, right in joined]
    assert fitted(rows).predict(["b via c"]) == [("C", "B", "C")]


def test_two_groupings_with_one_target_do_not_spoil_chains():
    # "t(n o X)" and "(t n) o X" have one target. Only "o" follows "a n", which draws EM to both.
    sides = "t\0>*\0", "a\0>\0", "\0o\1>\0(O\1)", "\0i\1>\0(I\1)", "n>N"
    rules = [Template(*rule.split(">")) for rule in sides]

    def chain(*links):
        source, target = "tn", "*N"
        for article, word in reversed(links):
            source = f"{article}n{word}{source}"
            target = f"{'*' * (article == 't')}N({word.upper()}{target})"
        return source, target

    links = ["to", "ti", "ao"]
    rows = [chain(*two) for two in itertools.product(links, repeat=2)]
    rows += [chain("to"), chain("ti"), *[chain("ao"), chain()] * 30]
    chains = [chain(*three) for three in itertools.product(links, repeat=3)]

    def all_right(checks):
        cuts = [Cuts(Partners(), 100_000) for _ in range(1 + checks)]
        decoder = Decoder(rules, learn_places(rules, rows, cuts[0], cuts[1:]).scores)
        return all(decoder.readings(source)[0].target == target for source, target in chains)

    assert (all_right(checks=1), all_right(checks=3)) == (False, True)


def test_rules_are_found_inside_rows_that_are_all_deep():
    data = compolab.generate("scfg", seed=200, rules=14, size=150, depth=7, max_length=16)
    assert min(map(len, data.train.sources)) >= 7
    assert share_right(fitted(data.train), data.test.pairs) == 1


def test_expected_uses_are_those_of_listing_every_derivation():
    rules = [Template("\0\1", "\0\1"), Template("\0a", "\0x"), Template("a", "x")]
    forest, firsts = Forest(rules, Cuts(Partners(), 10_000)), first_places(rules)
    scores = np.random.default_rng(0).normal(size=(firsts[-1], len(rules)))

    def listed(pair, place):
        for rule, children in forest.edges(pair):
            places = enumerate(children, firsts[number := rules.index(rule)])
            for below in itertools.product(*(listed(child, own) for own, child in places)):
                yield [(place, number), *itertools.chain(*below)]

    pairs, wanted = [("aaaa", "xxxx"), ("aa", "xx")], np.zeros_like(scores)
    for trees in (list(listed(pair, ROOT_PLACE)) for pair in pairs):
        weights = np.exp([sum(scores[cell] for cell in tree) for tree in trees])
        for tree, share in zip(trees, weights / weights.sum(), strict=True):
            np.add.at(wanted, tuple(zip(*tree, strict=True)), share)
    derivations = Derivations(pairs, forest.edges, rules, lambda rule, child: firsts[rule] + child)
    assert derivations.expected_uses(scores) == pytest.approx(wanted)


def test_a_word_that_was_only_seen_alone_is_used_like_its_kind(commands):
    model = fitted([*commands.train.pairs, (("dax",), ("DAX",))])
    wanted = [("LIFT", "DAX", "LIFT", "DAX")]
    assert (
        model.predict(["lift dax twice"])
        == wanted
        == [model.learner.as_grammar().apply("lift dax twice")]
    )


def test_wrong_rows_are_set_aside_and_named(commands):
    rows = list(commands.train.pairs)
    wrong = [40, 170, 333]
    for row in wrong:
        rows[row] = rows[row][0], (*rows[row][1], rows[row][1][0], "OOPS")
    model = fitted(rows)
    assert model.learner.exception_rows(rows) == {row: commands.train[row][1] for row in wrong}
    assert share_right(model, commands.test.pairs) == 1


def test_a_wrong_grammar_is_not_called_recovered(commands):
    other = parse_grammar(COMMANDS.read_text().replace("[C,2] [S,1]", "[S,1] [C,2] [C,2]"))
    scores = compolab.train(commands.train, "induced-grammar", grammar=other).scores
    assert not scores["recovered"]
    assert "after" in scores["counterexample"]


@pytest.mark.parametrize("words", [1, 6])
def test_a_lexicon_or_random_pairs_give_nothing_general(words, caplog):
    random, kinds = np.random.default_rng(0), 5000 if words == 1 else 12
    rows = {
        tuple(f"s{n}" for n in random.integers(kinds, size=words)): tuple(
            f"t{n}" for n in random.integers(12, size=4)
        )
        for _ in range(200)
    }
    model = fitted(list(rows.items()), budget=400_000)
    assert "nothing general" in caplog.text
    assert model.learner.exception_rows(list(rows.items())) == {}


def test_the_command_line_saves_explains_and_generates_again(cli, commands):
    commands.save("data")
    scores = cli(
        "train data/train.tsv --test data/test.tsv --learner induced-grammar --out model --json"
    ).json
    assert scores["exact_match"] == 1
    assert scores["rules"] == len(read_grammar("model/grammar.txt").rules)
    Path("sources.txt").write_text("lift box twice\ntwice twice\n")
    assert "[1] twice → [1] [1]" in cli("predict model sources.txt --explain").out
    assert compolab.load_model("model").predict(["twice twice"]) == [None]
    assert "LIFT BOX LIFT BOX" in cli("predict model sources.txt --nbest 2").out
    cli("generate grammar --grammar model/grammar.txt --size 200 --out again")
    truth, again = read_grammar(COMMANDS), compolab.read_pairs("again/train.tsv")
    assert all(truth.apply(source) in (target, None) for source, target in again)


def coordinated(words, longest):
    lists = (
        each for size in range(1, longest + 1) for each in itertools.product(words, repeat=size)
    )
    return [(tuple(" and ".join(each).split()), tuple(map(str.upper, each))) for each in lists]


def test_coordination_keeps_one_of_its_two_groupings():
    rows = coordinated("abc", 4)
    grammar = fitted(rows).learner.as_grammar()
    assert all(grammar.apply(source) == target for source, target in coordinated("abc", 5))


def test_a_rare_or_long_row_is_no_exception_and_a_contradiction_is(caplog):
    rows = coordinated("abc", 4)
    rows += [
        (("a", "thrice"), ("A",) * 3),
        coordinated("a", 40)[-1],
        (("a", "and", "b"), ("B", "A")),
    ]
    assert fitted(rows).learner.exception_rows(rows) == {len(rows) - 1: ("A", "B")}
    assert "1 of 123 rows were not learned from" in caplog.text


def test_a_rule_that_training_lacks_is_not_recovered():
    words = "".join(f"[W] ||| {word} ||| {word.upper()}\n" for word in "abc")
    rules = "[S] ||| [W,1] and [S,2] ||| [1] [2]\n[S] ||| [W,1] ||| [1]\n"
    truth = parse_grammar(f"{rules}{words}[W] ||| stop ||| HALT ||| 0.00001")
    scores = compolab.train(coordinated("abc", 4), "induced-grammar", grammar=truth).scores
    assert (scores["recovered"], scores["rules_recovered"]) == (False, 5)


def test_the_commonest_target_of_a_repeated_source_is_learned():
    rows = [(("dax",), (token,)) for token in ["DAX"] * 20 + ["A", "B", "Z"]]
    assert fitted(coordinated("abc", 4) + rows).predict(["a and dax"]) == [("A", "DAX")]
