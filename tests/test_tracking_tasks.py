"""The state-tracking tasks against their definitions, rows by length, and users' own tasks."""

import re
import shutil
from collections import Counter, defaultdict
from functools import partial
from itertools import accumulate, pairwise, product
from operator import mul
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import machines
from processes import stored
from sympy.combinatorics import AlternatingGroup, Permutation, SymmetricGroup

import compolab
from compolab.analysis.shortcuts import LOOKUPS, lookup_accuracies
from compolab.core.user_code.in_memory import remember
from compolab.fst import Transducer
from compolab.fst.walks import ExactWalks

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {"size": 80, "test_rows": 10, "test_lengths": "41-60"}

DEFINITIONS = {
    "parity": lambda source: source.count("1") % 2,
    "even-pairs": lambda source: sum(one != other for one, other in pairwise(source)) % 2,
    "cycle-navigation": lambda source: (source.count("right") - source.count("left")) % 5,
    "modular-arithmetic": lambda source: eval("".join(source).rstrip("+-*")) % 5,
    "flip-flop": lambda source: (
        [word for word in source if "write" in word][-1][-1] if source[-1] == "read" else -100
    ),
}


@pytest.mark.parametrize("task", DEFINITIONS)
def test_a_task_is_its_definition_at_every_position_or_the_last(task):
    every, last = (compolab.generate(task, answer_at=at, **SMALL) for at in ("every", "last"))
    for source, target in (*every.train, *every.test):
        prefixes = (source[:end] for end in range(1, len(source) + 1))
        assert target == tuple(str(DEFINITIONS[task](prefix)) for prefix in prefixes)
    assert all(target == (str(DEFINITIONS[task](source)),) for source, target in last.test)
    assert (every.train.answer, last.train.answer) == ("aligned", "label")


@pytest.mark.parametrize("inputs", ["all", "generators"])
@pytest.mark.parametrize("name", ["S2", "S3", "S4", "S5", "A3", "A4", "A5"])
def test_groups_agree_with_sympy(name, inputs):
    data = compolab.generate("group", group=name, inputs=inputs, **SMALL)
    group = {"S": SymmetricGroup, "A": AlternatingGroup}[name[0]](int(name[1]))

    def element(token):
        return Permutation(list(map(int, token[1:])))

    for source, target in data.test[:3]:
        assert list(accumulate(map(element, source), mul)) == list(map(element, target))
    assert set(map(element, data.machine.output_symbols)) == set(group.elements)
    assert data.machine.states == group.order()
    assert len(data.machine.input_symbols) <= (3 if inputs == "generators" else group.order())


def test_generators_give_the_whole_of_larger_groups():
    sizes = {"A6": 360, "S6": 720, "C60": 60}
    for name, order in sizes.items():
        assert (
            compolab.generate("group", group=name, inputs="generators", **SMALL).machine.states
            == order
        )
    source, target = compolab.generate("group", group="Z7", **SMALL).test[0]
    assert target == tuple(str(total % 7) for total in accumulate(map(int, source)))


def test_tables_are_one_to_one_and_differ_by_seed():
    first, second = (compolab.generate("table-lookup", seed=seed, size=2000) for seed in (0, 1))
    tables = defaultdict(set)
    for source, target in first.train:
        assert source[0] == target[0]
        for table, step in zip(source[1:], pairwise(target), strict=True):
            tables[table].add(step)
    assert {
        tuple(len(set(side)) for side in zip(*steps, strict=True)) for steps in tables.values()
    } == {(8, 8)}
    assert (set(map(len, tables.values())), first.machine != second.machine) == ({8}, True)


def test_copy_reverse_and_the_mix_of_instructions():
    assert all(source == target for source, target in compolab.generate("copy", **SMALL).test)
    assert all(
        source == target[::-1] for source, target in compolab.generate("reverse", **SMALL).test
    )
    words = [word for source in compolab.generate("flip-flop").test.sources for word in source]
    shares = [np.mean([kind in word for word in words]) for kind in ("write", "read", "ignore")]
    assert shares == pytest.approx([0.1, 0.1, 0.8], abs=0.02)


@given(machines(), st.integers(1, 4))
def test_walks_of_a_given_length_reach_just_the_machines_strings(machine, length):
    sources = product(machine.input_symbols, repeat=length)
    wanted = {(each, output) for each in sources if (output := machine.apply(each)) is not None}
    walks, random = ExactWalks(machine), np.random.default_rng(0)
    drawn = {walks(random, length) for _ in range(600 if len(wanted) <= 4 else 30)}
    assert drawn == (wanted or {None}) if len(wanted) <= 4 else drawn <= wanted


@pytest.mark.parametrize(
    "task",
    ["parity", "copy", "sfst --final-share 0.5", f"machine --file {EXAMPLES}/final-devoicing.att"],
)
def test_lengths_and_their_rows_are_as_asked(cli, task):
    flags = "--train-lengths 3-6 --test-lengths 10-14 --size 80 --test-rows 15 --out data"
    assert cli("generate", task, flags).status == 0
    lengths = {
        name: Counter(map(len, compolab.read_pairs(f"data/{name}.tsv").sources))
        for name in ("train", "test", "test.trained-lengths")
    }
    assert lengths["train"] == dict.fromkeys(range(3, 7), 20)
    assert lengths["test"] == dict.fromkeys(range(10, 15), 3)
    assert set(lengths["test.trained-lengths"]) == {3, 4, 5, 6}
    assert len(compolab.generate("parity", size=10, train_rows=30).train) == 30


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (
            "modular-arithmetic --test-lengths 200",
            "test_lengths is 200, and modular-arithmetic has no",
        ),
        ("parity --train-lengths 9-2", "a range such as 1-40"),
        ("parity --split random --test-lengths 50", "is for the split source-length"),
        ("parity --test-lengths 100000 --test-rows 9000", "limit of 50,000,000 tokens"),
        ("sfst --repetition --test-lengths 50", "repetition cannot"),
        ("sfst --train-lengths 1-9 --max-length 5", "max_length cannot"),
        ("sfst --test-rows 20", "is for the split source-length"),
        ("parity --test-share 0.5", "takes test_rows"),
        ("task.py", "task.py:function"),
        ("group --group D4", "S2 to S8"),
        ("group --group S6", "limit of 300,000 transitions"),
        ("parit", "Did you mean 'parity'"),
    ],
)
def test_impossible_requests_are_refused(cli, arguments, phrase):
    assert cli("generate", arguments, "--out data").refuses(phrase)


def test_a_machine_from_python_works_alone_and_in_a_study(tmp_path):
    machine = Transducer([(0, "0", ["1", "a b"], 1), (1, "97", ["0"], 0)], {0: []})
    data = compolab.generate("machine", transducer=machine, train_lengths="1-6", test_lengths=8)
    assert compolab.fst.compare(machine, data.machine).equal
    task = {"kind": "machine", "transducer": machine, "test_lengths": 100, "size": 50}
    study = {"name": "s", "task": task, "learners": [{"kind": "ostia"}]}
    assert compolab.run_study(study, tmp_path, workers=1)["recovered"].to_list() == [True]
    with pytest.raises(compolab.CompolabError, match="has no source of such a length"):
        compolab.generate("machine", file=machine, test_lengths=7)


def test_a_users_task_is_swept_covered_and_noticed_when_it_changes(cli):
    Path("in").mkdir()
    shutil.copy(EXAMPLES / "task.py", "in")
    Path("in/s.toml").write_text(
        '[task]\nkind = "task.py:running_sum"\nsize = 200\ntest_rows = 20\n'
        '[sweep]\n"task.modulus" = [2, 3]\n[[learners]]\nkind = "ostia-evidence"\n'
    )
    printed = " ".join(cli("run in/s.toml --out out --workers 1").out.split())
    assert "2 of 2 runs are solved" in printed
    results, before = compolab.load_results("out"), stored("out")
    assert results.select("transitions", "recovered").rows() == [(4, True), (9, True)]
    assert Path("out/figures/longer.svg").exists()
    assert ("0 to do" in cli("run in/s.toml --out out").err, stored("out")) == (True, before)
    Path("in/task.py").write_text(Path("in/task.py").read_text() + "# changed\n")
    assert len(cli("run in/s.toml --out out --dry-run --json").json["pending"]) == 2
    assert cli("list in/task.py:running_sum --json").json["modulus"]["default"] == 5


def test_a_function_from_python_joins_a_study(tmp_path):
    def first(random, length, symbols=3):
        source = random.integers(symbols, size=length)
        return source, source[0] > 0

    assert compolab.generate(first, size=50, symbols=4).train.answer == "label"
    study = {
        "name": "s",
        "task": {"kind": first, "size": 200},
        "learners": [{"kind": "ostia-evidence"}],
    }
    assert compolab.run_study(study, tmp_path, workers=1)["exact_match"].to_list() == [1]


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("return 1 / 0", "mine.py, line 2, in task: ZeroDivisionError"),
        ("return ['a'] * length", "must return (source, target)"),
        ("return ['a'] * length, [0.5]", "must return (source, target)"),
        ("return {'source': 'a', 'target': 'b'}", "must return (source, target)"),
        ("return ['a'] * 3, 'b'", "and gave one of 3"),
        ("return None if length > 40 else (['a'] * length, 'b')", "task has no source of such"),
        ("return ['a'] * length, 'b'\ntask.machine = 'm.att'", "not a Transducer"),
        (
            "return ['a'] * length, 'b'\nimport compolab\n"
            "task.machine = compolab.fst.Transducer([(0, 'a', [], 0)], {0: ['c']})",
            "task gave 'b' and its machine 'c'",
        ),
    ],
)
def test_a_users_task_that_goes_wrong_gets_one_message(cli, body, phrase):
    Path("mine.py").write_text(f"def task(random, length):\n    {body}\n")
    assert cli("generate mine.py:task --size 50 --out data").refuses(phrase)
    assert cli("frontier --task mine.py:task --learner lookup --out out").refuses(phrase)


@pytest.mark.parametrize("task", ["parity", "table-lookup", "sfst"])
def test_lookups_equal_a_plain_table(task):
    data = compolab.generate(task, size=150, train_lengths="1-9", test_lengths="3-12", test_rows=30)

    def contexts(rows, sizes):
        for source, target in rows:
            inputs, outputs = (None,) * 3 + source, (None,) * 3 + target
            for place in range(3, len(inputs)):
                keys = [
                    (inputs[place + 1 - few : place + 1], outputs[place - old : place])
                    for few, old in sizes
                ]
                yield keys, outputs[place]

    found = lookup_accuracies(data.train.pairs, data.test.pairs)
    for name, sizes in LOOKUPS.items():
        table, surely, maybe = defaultdict(Counter), [], []
        for keys, output in contexts(data.train, [(0, 0), *sizes]):
            for key in keys:
                table[key][output] += 1
        for keys, output in contexts(data.test, [(0, 0), *sizes]):
            counts = [table[key] for key in keys if key in table][-1]
            best = {each for each in counts if counts[each] == max(counts.values())}
            surely.append(best == {output})
            maybe.append(output in best)
        assert np.mean(surely) <= found[name] <= np.mean(maybe)


def verdict(task, **settings):
    data = compolab.generate(task, **settings)
    return " ".join(compolab.audit(data.train, data.test)["verdict"])


def test_an_audit_names_shortcuts_and_a_shift_in_length():
    parity = verdict("parity", size=500)
    assert re.search(
        r"two outputs gets 100% of the test tokens, against 5\d.\d% from the inputs", parity
    )
    assert "the shift is longer." in parity
    last = verdict("parity", size=500, answer_at="last")
    assert "source longer than any in training: up to 200 tokens, against 40" in last
    assert ("the shift is longer." in last, "lookup" in last) == (True, False)
    assert "hardly any state has to be tracked" in verdict("sfst", size=500, states=1)
    assert "lookup" not in verdict("copy", size=500)
    shorter = verdict("parity", size=99, train_lengths="100-120", test_lengths="15-20")
    assert shorter.endswith("extending to shorter inputs.")


def test_training_lengths_alone_choose_the_split():
    test = compolab.generate("sfst", states=3, size=50, train_lengths="1-10").test
    assert {len(source) for source in test.sources} == set(range(11, 51))


def test_one_number_is_a_label_unless_the_task_says_otherwise():
    def total(random, length):
        digits = random.integers(5, size=length)
        return digits, digits.sum() % 5

    assert compolab.generate(total, size=50).train.answer == "label"
    assert compolab.generate(total, size=50, answer="integer").train.answer == "integer"


def test_a_task_may_draw_from_pytorchs_generator():
    import torch

    def bits(random, length):
        return torch.randint(2, (length,)).tolist(), 0

    assert len({compolab.generate(bits, size=20, test_rows=1).train.pairs for _ in "12"}) == 1


def test_a_change_inside_a_partial_function_is_noticed():
    def name(body):
        exec(f"def task(random, length, k): return {body}", scope := {"__name__": "notebook"})
        return remember(partial(scope["task"], k=3))

    assert name("k") == name("k") != name("k + 1")


def test_lookups_neither_learn_nor_count_positions_that_are_not_scored():
    train = [(("a", "a", "b"), ("-100", "-100", "x"))] * 3 + [
        (("b", "b", "a"), ("-100", "-100", "y"))
    ]
    test = [(("b", "a", "b"), ("-100", "-100", "x")), (("a", "b", "a"), ("-100", "-100", "y"))]
    accuracies = lookup_accuracies(train, test)
    assert (accuracies["lookup_of_nothing"], accuracies["lookup_of_inputs"]) == (0.5, 1)
