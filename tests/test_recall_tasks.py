"""The tasks of recall against their definitions, and positions that are not scored."""

from collections import Counter
from itertools import accumulate
from pathlib import Path

import pytest
import torch

import compolab
from compolab.evaluation.record import Scores

GAP = "-100"


def rows_of(task, **settings):
    data = compolab.generate(task, size=200, test_rows=40, **settings)
    assert (data.train.answer, len(data.train), len(data.test)) == ("aligned", 200, 40)
    return [*data.train, *data.test]


@pytest.mark.parametrize("settings", [{}, {"pairs": 3, "keys": 3, "test_lengths": "9-40"}])
def test_mqar_asks_for_each_key_once_and_scores_nothing_else(settings):
    pairs = settings.get("pairs", 8)
    for source, target in rows_of("mqar", **settings):
        listed, asked = source[: 2 * pairs], source[2 * pairs :]
        values = dict(zip(listed[::2], listed[1::2], strict=True))
        assert Counter(token for token in asked if token != "_") == Counter(values.keys())
        assert (len(values), target) == (
            pairs,
            (*[GAP] * len(listed), *(values.get(token, GAP) for token in asked)),
        )


def test_the_order_of_the_queries_gives_nothing_away():
    ranks = Counter(
        source[:16:2].index(next(token for token in source[16:] if token != "_"))
        for source, _ in rows_of("mqar")
    )
    assert (len(ranks), max(ranks.values()) < 50) == (8, True)


def test_selective_copy_gives_the_scattered_symbols_at_the_marks():
    for source, target in rows_of("selective-copy", copied=5):
        symbols = [token for token in source if token not in "_?"]
        assert (source[-5:], target) == (("?",) * 5, (*[GAP] * 15, *symbols))


@pytest.mark.parametrize("max_depth", [None, 3])
def test_dyck_is_balanced_and_asks_for_the_bracket_below(max_depth):
    deepest = 0
    for source, target in rows_of("dyck", max_depth=max_depth):
        stack = []
        for token, wanted in zip(source, target, strict=True):
            if token[0] == "(":
                stack.append(token.replace("(", ")"))
            else:
                assert stack.pop() == token
            assert wanted == (stack[-1] if stack and token[0] == ")" else GAP)
            deepest = max(deepest, len(stack))
        assert (stack, set(target) == {GAP}) == ([], False)
    assert deepest == 3 if max_depth else deepest > 10


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("mqar --pairs 9 --keys 8", "9 pairs need at least as many keys"),
        ("mqar --train-lengths 5-20", "which take 24 tokens"),
        ("selective-copy --test-lengths 15", "which take 16 tokens"),
        ("dyck --test-lengths 51", "has no source"),
    ],
)
def test_rows_that_cannot_be_made_are_refused(cli, arguments, phrase):
    assert cli("generate", arguments, "--out data").refuses(phrase)


def test_window_is_at_chance_on_the_queries_and_the_filler_does_not_lift_it():
    data = compolab.generate("mqar", size=2000, test_rows=200)
    result = compolab.train(data.train, "window", test=data.test)
    assert result.scores["token_accuracy"] < 0.05
    assert GAP not in {token for row in result.model.predict(data.test.sources) for token in row}


def test_unscored_positions_add_nothing_to_the_loss():
    """With a causal network, an unscored tail is as if it were not there."""
    short = [("a b", "x y"), ("b a", "y y")]
    tailed = [(f"{source} a b", f"{target} {GAP} {GAP}") for source, target in short]
    weights = [
        list(compolab.make_learner("tagger", {"steps": 5}).fit(rows).network.parameters())
        for rows in (short, tailed)
    ]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)


@pytest.mark.parametrize("learner", ["tagger", "decoder", "lstm-small", "window"])
def test_a_file_with_gaps_is_learned_scored_and_stored(cli, learner):
    Path("rows.tsv").write_text(f"a b c\t{GAP} x {GAP}\nb a c\t{GAP} y z\nc a\t{GAP} y\n")
    steps = "" if learner == "window" else "--set steps=80"
    printed = cli("train rows.tsv --test rows.tsv --out model --json --learner", learner, steps)
    assert (printed.json["token_accuracy"], printed.json["exact_match"]) == (1, 1)
    assert cli("predict model rows.tsv").out.splitlines()[1].split()[1:] == ["y", "z"]


def test_a_users_task_leaves_a_position_unscored_with_none():
    def previous(random, length):
        source = random.integers(3, size=length).tolist()
        return source, [None, *source[:-1]]

    data = compolab.generate(previous, size=300, train_lengths="2-9", test_rows=20)
    assert {target[0] for target in data.train.targets} == {GAP}
    assert compolab.train(data.train, "window", test=data.test).scores["token_accuracy"] == 1
    with pytest.raises(compolab.CompolabError, match="None marks an unscored position"):
        compolab.generate(lambda random, length: (["a"] * length, [None] * (length + 1)), size=9)


def test_noise_spoils_only_scored_positions():
    clean, noisy = (compolab.generate("mqar", size=100, noise=share).train for share in (0, 0.5))
    changes = [
        (before, after)
        for rows in zip(clean.targets, noisy.targets, strict=True)
        for before, after in zip(*rows, strict=True)
        if before != after
    ]
    assert (len(changes), any(GAP in change for change in changes)) == (50, False)


@pytest.mark.filterwarnings("error")
def test_rows_with_nothing_scored_are_refused(cli):
    Path("rows.tsv").write_text(f"a b\t{GAP} {GAP}\nb a c\t{GAP} {GAP} {GAP}\n")
    assert cli("train rows.tsv --learner tagger").refuses("no position of the targets is scored")


def test_a_studys_table_has_the_score_that_ranks_each_run(tmp_path):
    tasks = [{"kind": "mqar", "values": 4}, {"kind": "parity", "test_lengths": "50"}]
    tasks = [task | {"size": 300, "test_rows": 100} for task in tasks]
    study = {"name": "s", "task": tasks, "learners": [{"kind": "window"}]}
    recall, parity = compolab.run_study(study, tmp_path, workers=1).to_dicts()
    assert (recall["score"], recall["score_is"]) == (recall["token_accuracy"], "token accuracy")
    assert parity["score_is"] == "token accuracy near position 50"
    for run, chance in ((recall, 0.25), (parity, 0.5)):
        assert [run["chance"], run["score"]] == pytest.approx([chance, chance], abs=0.08)
        assert not run["solved"]


@pytest.mark.parametrize(
    ("name", "odd_row", "phrase"),
    [
        ("rows.tsv", "a b c\t-100 x", "line 21: -100 seems to mark"),
        ("rows.tsv", "a b\t-100 x -100 -100", "the source has 2 tokens and the target 4"),
        ("rows.tsv", "a b\t-100.0 x", "written '-100.0'"),
        ("rows.tsv", "a b\t[-100, x]", "written '[-100,'"),
        ("rows.jsonl", '{"input": ["a", "b"], "output": [null, "x"]}', "has a null"),
    ],
)
def test_marks_that_would_be_scored_are_refused(cli, name, odd_row, phrase):
    usual = "a N\t-100 x" if "tsv" in name else '{"input": ["a", "N"], "output": [-100, "x"]}'
    Path(name).write_text(
        "\n".join([*(usual.replace("N", str(row)) for row in range(20)), odd_row])
    )
    assert cli("train", name, "--learner window").refuses(phrase)
    assert "json" in name or cli("train", name, "--learner window --answer sequence").status == 0


def test_extraction_passes_over_what_a_model_gives_at_unscored_positions():
    def last_written(sources):
        return [list(accumulate(row, keep_or_write, initial="0"))[1:] for row in sources]

    def keep_or_write(bit, word):
        return word[-1] if "write" in word else bit

    data = compolab.generate("flip-flop", size=400, train_lengths="2-12")
    found = compolab.extract(last_written, data.train, machine=data.machine, questions=2000).scores
    truth = found["reference"]
    assert (found["fidelity"], truth["model_accuracy"], truth["shortest_mistakes"]) == (1, 1, [])
    assert not any(rule["confirmed_by"] for rule in truth["wrong_rules"])


def test_extraction_refuses_to_judge_unscored_positions_that_nothing_marks(tmp_path):
    data = compolab.generate("flip-flop", size=100, train_lengths="2-12")
    compolab.make_learner("window").fit(data.train).save(tmp_path / "model")
    with pytest.raises(compolab.CompolabError, match=r"unscored positions.*--machine"):
        compolab.extract(tmp_path / "model", data.train)
    found = compolab.extract(tmp_path / "model", data.train, machine=data.machine, questions=500)
    assert found.scores["fidelity_inputs"] > 0


def test_with_unscored_positions_a_run_is_fitted_by_its_tokens():
    figures = {"answer": "aligned", "train_exact_match": 0.6, "train_token_accuracy": 0.95}
    assert (Scores(**figures, unscored_tokens=9).fitted, Scores(**figures).fitted) == (True, False)
