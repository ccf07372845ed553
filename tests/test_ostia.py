import random
import re
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from machines import machines, strings
from plain_ostia import plain_ostia

from compolab import CompolabError, generate, make_learner, read_pairs, run_study, train
from compolab.fst import Transducer, compare, minimize, read_att

BOTH = pytest.mark.parametrize("kind", ["ostia", "ostia-evidence"])
DEVOICING = Path(__file__).parents[1] / "examples" / "final-devoicing.tsv"

words = st.lists(st.sampled_from("ab"), max_size=6).map(tuple)
arbitrary_samples = st.dictionaries(
    words, st.lists(st.sampled_from("xy"), max_size=4).map(tuple), min_size=1, max_size=12
)


@st.composite
def machine_samples(draw):
    machine = draw(machines(outputs=draw(st.sampled_from(["x", "xy"]))))
    sample = {
        source: machine.apply(source) for source in draw(st.lists(words, min_size=5, max_size=25))
    }
    sample = {source: target for source, target in sample.items() if target is not None}
    assume(sample)
    return sample


samples = st.one_of(arbitrary_samples, machine_samples()).map(lambda sample: list(sample.items()))


def learn(kind, pairs, **settings):
    return make_learner(kind, settings).fit(pairs)


def assert_fits(learner, pairs):
    assert learner.predict(source for source, _ in pairs) == [tuple(target) for _, target in pairs]


@settings(max_examples=300)
@given(samples)
def test_ostia_gives_the_plain_versions_machine(pairs):
    ours, plain = learn("ostia", pairs).machine, plain_ostia(pairs)
    assert (ours.states, len(ours.transitions)) == (plain.states, len(plain.transitions))
    assert sorted(arc[1:3] for arc in ours.transitions) == sorted(
        arc[1:3] for arc in plain.transitions
    )
    assert compare(ours, plain).equal


@BOTH
@settings(max_examples=300)
@given(samples, st.sampled_from([None, 1, 7, 40]))
def test_every_training_pair_is_reproduced_whatever_the_budget(kind, pairs, budget):
    assert_fits(learn(kind, pairs, budget=budget), pairs)


@BOTH
@given(machines(most_states=3))
def test_small_machines_are_identified_from_all_short_strings(kind, machine):
    pairs = [
        (source, target)
        for source in strings("ab", 9)
        if (target := machine.apply(source)) is not None
    ]
    assume(pairs)
    result = compare(machine, learn(kind, pairs).machine)
    assert result.agrees_on_domain
    assert result.equal or len(pairs) < len(strings("ab", 9))


@BOTH
@given(samples, st.randoms())
def test_the_order_and_repetition_of_rows_do_not_matter(kind, pairs, generator):
    shuffled = generator.sample(pairs + pairs[:2], len(pairs + pairs[:2]))
    assert learn(kind, shuffled).machine == learn(kind, pairs).machine


@BOTH
def test_final_devoicing_is_learned_for_all_inputs(kind):
    holding = {"": 0, "b": 1, "d": 2}
    arcs = [
        (state, symbol, [*held, *([] if symbol in holding else [symbol])], holding.get(symbol, 0))
        for held, state in holding.items()
        for symbol in "abdipt"
    ]
    rule = Transducer(arcs, {0: "", 1: "p", 2: "t"})
    assert minimize(learn(kind, read_pairs(DEVOICING)).machine) == minimize(rule)


@pytest.mark.parametrize(
    ("kind", "task", "strategy"),
    [
        ("ostia", {"states": 20, "empty_output": True}, "classic"),
        ("ostia-evidence", {"states": 40, "sampler": "dense"}, "aligned"),
        ("ostia-evidence", {"states": 100, "empty_output": True}, "evidence"),
        (
            "ostia-evidence",
            {"states": 40, "max_output_length": 3, "max_final_length": 2, "final_share": 0.5},
            "evidence",
        ),
    ],
)
def test_random_machines_are_recovered(kind, task, strategy):
    data = generate("sfst", **task)
    learner = learn(kind, data.train)
    assert compare(data.machine, learner.machine).agrees_on_domain
    assert learner.record.details["strategy"] == strategy


@pytest.mark.parametrize("seed", range(10, 14))
def test_cascades_of_rewrite_rules(seed):
    pytest.importorskip("pynini", reason="pynini does not install on this platform")
    from rewrite_rules import word_lists

    rows, test, _ = word_lists(seed)
    assert train(rows, "ostia-evidence", test=test).scores["exact_match"] >= 0.99


@BOTH
def test_long_strings_need_no_recursion(kind):
    pairs = [(["a"] * length, ["x"] * length) for length in (0, 1, 2, 100_000)]
    assert learn(kind, pairs).machine == Transducer([(0, "a", "x", 0)], {0: ""})


@BOTH
def test_a_spent_budget_is_declared_and_counts_work_not_time(kind, caplog):
    data, seen = generate("sfst", states=30, size=600), []
    learner = make_learner(kind, {"budget": 500}).fit(
        data.train, progress=lambda *news: seen.append(news)
    )
    assert learner.record.details["budget_spent"]
    assert "spent its budget" in caplog.text
    assert seen
    assert all(done <= total == 500 for done, total, _ in seen)
    assert_fits(learner, data.train)
    assert learner.fresh().fit(data.train).record == learner.record


@BOTH
def test_conflicts_name_both_lines_or_keep_the_most_frequent(kind, cli):
    Path("words.tsv").write_text("r e a d\tr i d\n\nl e d\tl e d\nr e a d\tr e d\nr e a d\tr e d\n")
    assert cli(f"train words.tsv --learner {kind}").refuses(
        "words.tsv, lines 1 and 4", "most-frequent"
    )
    outcome = cli(
        f"train words.tsv --learner {kind} --set conflicts=most-frequent --out model --json"
    )
    assert outcome.json["dropped_rows"] == 1
    assert outcome.err.count("Rows dropped") == 1
    assert cli("predict model", stdin="r e a d\n").out == "r e d\n"
    with pytest.raises(CompolabError, match="rows 1 and 2"):
        learn(kind, [("a", "x"), ("a", "y")])


def test_abstaining_is_wrong_and_counted_apart_unless_symbols_are_copied(cli):
    Path("test.tsv").write_text("a b z d\ta b z t\na d\ta t\n")
    arguments = "train", DEVOICING, "--learner ostia-evidence --test test.tsv --json"
    scores = cli(*arguments, "--out plain").json
    assert (scores["exact_match"], scores["no_answer"], scores["states"]) == (0.5, 1, 3)
    assert (
        cli("predict plain test.tsv").out
        == cli("fst apply plain/machine.att test.tsv").out
        == "<no-answer>\na t\n"
    )
    assert cli(*arguments, "--set copy_unseen=true --out copying").json["exact_match"] == 1
    assert (
        cli("predict copying test.tsv").out
        == cli("fst apply plain/machine.att test.tsv --copy-unseen").out
    )


def test_copying_first_writes_what_was_held_back():
    pairs = [
        (word, (*word[:-1], "p") if word[-1:] == ("b",) else word) for word in strings("bu", 5)
    ]
    assert learn("ostia", pairs, copy_unseen=True).predict(["u b z"]) == [("u", "b", "z")]


@given(samples, st.integers(1, 30))
def test_a_budget_that_changes_the_machine_is_declared_spent(pairs, budget):
    limited = learn("ostia", pairs, budget=budget)
    assert (
        limited.record.details["budget_spent"] or limited.machine == learn("ostia", pairs).machine
    )


def test_regressive_harmony_is_learned_from_the_right(cli):
    def harmonise(word):
        last = next((symbol for symbol in reversed(word) if symbol in "iu"), "")
        return [last if symbol in "iu" else symbol for symbol in word]

    generator = random.Random(0)
    sources = [generator.choices("iupt", k=generator.randint(1, 8)) for _ in range(500)]
    Path("words.tsv").write_text(
        "".join(f"{' '.join(word)}\t{' '.join(harmonise(word))}\n" for word in sources)
    )
    backwards = cli(
        "train words.tsv --learner ostia-evidence --set right_to_left=true --out model --json"
    ).json
    forwards = cli("train words.tsv --learner ostia-evidence --json").json
    assert (backwards["states"], backwards["held_out_exact_match"], backwards["held_out_rows"]) == (
        3,
        1,
        500,
    )
    assert forwards["held_out_exact_match"] < 0.8
    word = "i " + "p " * 30 + "u\n"
    assert cli("predict model", stdin=word).out == word.replace("i", "u")
    assert cli("fst apply model/machine.att --right-to-left", stdin=word).out == word.replace(
        "i", "u"
    )
    assert read_att("model/learned.att").apply("u i") == ("u", "u")


@pytest.mark.parametrize("line", [17, 205, 590])
def test_a_typing_error_is_among_the_lines_to_check(cli, line):
    lines = DEVOICING.read_text().splitlines()
    lines[line - 1] = lines[line - 1][:-1] + ("a" if lines[line - 1][-1] != "a" else "i")
    Path("typo.tsv").write_text("\n".join(lines))
    printed = cli("train typo.tsv --learner ostia-evidence").out
    assert f"\n{line} " in printed
    assert "held-out exact match" in printed


def test_a_study_compares_each_learned_machine_with_the_true_one(tmp_path):
    study = {
        "name": "two",
        "task": {"kind": "sfst", "states": 4},
        "sweep": {"task.size": [20, 4000]},
        "learners": [{"kind": "ostia"}],
    }
    starved, fed = run_study(study, tmp_path, workers=1).iter_rows(named=True)
    assert (fed["recovered"], fed["counterexample"], fed["learned_states"]) == (True, None, 4)
    assert not starved["recovered"]
    data = generate("sfst", states=4, size=20)
    shortest = compare(data.machine, learn("ostia", data.train).machine).domain_counterexample
    assert starved["counterexample"] == " ".join(shortest)
    page = (tmp_path / "report.html").read_text()
    assert re.search(
        r"^ostia,4000,.*,1 of 1,1 of 1,", (tmp_path / "tables/summary.csv").read_text(), re.M
    )
    assert f"fails on: {starved['counterexample']}" in page
