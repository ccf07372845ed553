"""The networks that give one answer, the baselines and the curriculum."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from plain_cnn import in_plain_order, one_hot, plain_cnn_like

from compolab import CompolabError, generate, make_learner, run_study, train
from compolab.data.dataset import Dataset
from compolab.learners.neural.architectures import ARCHITECTURES
from compolab.learners.neural.architectures.base import Blueprint
from compolab.learners.neural.architectures.cnn import Cnn
from compolab.learners.neural.batches import Sequences
from compolab.learners.neural.presets import CnnSettings, RecurrentSettings
from compolab.learners.neural.settings import TrainingSettings
from compolab.learners.neural.training.curriculum import levels_of, plan_stages, staged_batches

SUMS = generate(
    "arithmetic",
    draws=400,
    train_complexities=[1, 2, 3],
    test_complexities=[1, 2, 3, 4],
    branching="mixed",
)


def whole(sequences):
    return sequences.batch(np.arange(len(sequences.lengths)), torch.device("cpu"))


@pytest.mark.parametrize(("width", "activation"), [(1, "none"), (17, "relu"), (33, "none")])
def test_the_fast_cnn_is_the_plain_one_in_value_and_gradient(width, activation):
    torch.manual_seed(width)
    fast = Cnn(
        CnnSettings(dropout=0, dense_activation=activation), Blueprint(8, 7, {"width": width})
    )
    portable, plain = copy.deepcopy(fast).double(), plain_cnn_like(fast)
    channels = torch.randint(-1, 5, (9, width))
    channels[:4, width // 2 :] = -1  # runs of padding make ties for the pooling
    batch = whole(Sequences(channels.tolist()))
    outputs = fast.summary(batch), portable.summary(batch).float(), plain(one_hot(channels, 5))
    torch.autograd.backward(outputs, [torch.randn(9, 7)] * 3)
    for network, output in zip((fast, portable), outputs, strict=False):
        torch.testing.assert_close(output, outputs[2])
        for ours, theirs in zip(network.parameters(), plain.parameters(), strict=True):
            gradient = in_plain_order(ours.grad) if ours is network.dense[0].weight else ours.grad
            torch.testing.assert_close(gradient.float(), theirs.grad, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("task", "rows", "steps", "width"),
    [("relations", 3600, 57, 17), ("arithmetic", 33_750, 45, 33)],
)
def test_the_cnn_trains_on_the_thesis_rows_and_batches(task, rows, steps, width):
    learner = make_learner("cnn", {"epochs": 1}).learner
    data = generate(task).train
    totals = [stage.steps for stage in learner._stages(data)]
    learner = learner.fresh(steps=1).fit(data)
    assert (learner.record.details["rows_per_epoch"], totals) == (rows, [steps])
    assert learner.network.dense[0].in_features == 16 * 3 * (width + 2)


@pytest.mark.parametrize("cell", ["srn", "gru", "lstm"])
def test_recurrent_kernels_equal_pytorchs_layers(cell):
    torch.manual_seed(0)
    fast = ARCHITECTURES[cell](RecurrentSettings(embedding=3), Blueprint(9, 2, {}))
    portable = copy.deepcopy(fast).double()
    batch = whole(
        Sequences([torch.randint(3, 9, (length,)).tolist() or [2] for length in range(7)])
    )
    outputs = fast.summary(batch), portable.summary(batch).float()
    torch.autograd.backward(outputs, [torch.randn(7, 2)] * 2)
    torch.testing.assert_close(*outputs)
    for ours, theirs in zip(fast.parameters(), portable.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad.float())


def test_the_three_paddings():
    learner = make_learner("cnn", {"steps": 1, "width": 5}).fit([("a b", "x")])
    assert whole(learner._head.encode_sources([("a", "b")], training=True)).numbers.tolist() == [
        [0, 1, -1, -1, -1],
        [-1, -1, -1, 0, 1],
        [-1, 0, 1, -1, -1],
    ]
    assert whole(learner._head.encode_sources([("a", "b")])).numbers.tolist() == [
        [0, 1, -1, -1, -1]
    ]


@torch.no_grad()
def test_batched_trees_equal_one_tree_at_a_time():
    learner = make_learner("tree-rnn", {"steps": 5, "hidden": 4}).fit(SUMS.train)
    network, sources = learner.network, SUMS.test.sources[::9]

    def vector(tokens):
        token = next(tokens)
        if token != "(":
            return network.embedding.weight[learner._head.source_vocabulary.number([token])[0]]
        children = [vector(tokens) for _ in range(3)]
        next(tokens)
        return network.compose(torch.cat(children)).tanh()

    expected = torch.stack([network.read_out(vector(iter(source))) for source in sources])
    torch.testing.assert_close(
        network.summary(whole(learner._head.encode_sources(sources))), expected
    )


@pytest.mark.parametrize("kind", ["cnn", "srn", "gru", "lstm-classifier", "tree-rnn"])
def test_regression_beats_always_answering_the_mean(kind):
    settings = {
        "head": "regression",
        "steps": 300,
        "batch_size": 32,
        "learning_rate": 0.002 if kind == "cnn" else 0.02,
    }
    sizes = {"embedding": 8, "hidden": 16} if kind == "lstm-classifier" else {}
    assert train(SUMS.train, kind, settings=settings | sizes).scores["train_r_squared"] > 0.35


def test_gru_regresses_on_integers_and_classifies_anything_else():
    outputs = [
        make_learner("gru", {"steps": 1}).fit(rows).network.read_out.out_features
        for rows in (SUMS.train, [("a", "1"), ("b", "x")])
    ]
    assert outputs == [1, 2]


def test_baselines():
    rows = [("a b", "1"), ("b a", "2"), ("b a", "2"), ("c", "5")]
    assert make_learner("most-frequent").fit(rows).predict(["z"]) == [("2",)]
    assert make_learner("lookup").fit(rows).predict(["a b", "z"]) == [("1",), None]
    assert make_learner("bag-of-words", {"epochs": 300}).fit(rows).predict(["a b", "b a", "c"]) == [
        ("2",),
        ("2",),
        ("5",),
    ]


def test_scores_by_complexity_with_overlap_and_mse():
    scores = train(SUMS.train, "lookup", test=SUMS.test).scores
    seen = set(SUMS.train.sources)
    for entry in scores["by_complexity"]:
        rows = [
            row
            for row, level in zip(SUMS.test, SUMS.test.slices["complexity"], strict=True)
            if level == entry["complexity"]
        ]
        new = [int(target[0]) for source, target in rows if source not in seen]
        assert entry["exact_match"] == entry["overlap"] == pytest.approx(1 - len(new) / 100)
        assert entry["mse"] == (None if new else 0)
    assert (scores["mse"], scores["answered_mse"]) == (None, 0)
    assert [entry["trained"] for entry in scores["by_complexity"]] == [True, True, True, False]


def test_the_curriculum_admits_a_complexity_every_ten_epochs():
    levels = np.repeat([1, 2, 4, 5, 7], 20)
    stages = plan_stages(levels, 10, TrainingSettings(epochs=100, curriculum=True))
    assert [stage.steps for stage in stages] == [20, 40, 60, 80, 600]
    batches = list(staged_batches(stages, np.random.default_rng(0), levels))
    assert [set(levels[np.concatenate(batches[:end])]) for end in (20, 60, 800)] == [
        {1},
        {1, 2},
        {1, 2, 4, 5, 7},
    ]
    faster = plan_stages(
        levels, 10, TrainingSettings(steps=50, curriculum=True, curriculum_epochs=1)
    )
    assert [stage.steps for stage in faster] == [2, 4, 6, 8, 30]


def test_without_complexities_the_curriculum_goes_by_length():
    data = Dataset.of((["a"] * length, "x") for length in range(1, 21))
    assert levels_of(data).tolist() == np.repeat(range(5), 4).tolist()
    curves = [
        train(data, "lstm-small", settings={"steps": 20, "curriculum": staged}).scores["curve"]
        for staged in (False, True)
    ]
    assert curves[0] != curves[1]


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ("short.tsv --learner cnn --test long.tsv", ["long.tsv, line 2", "3 tokens", "width=3"]),
        ("pairs.tsv --learner gru", ["pairs.tsv, line 2", "one answer", "2 tokens"]),
        ("short.tsv --learner srn --set head=regression", ["short.tsv, line 1", "integers"]),
        ("short.tsv --learner tree-rnn --test long.tsv", ["long.tsv, line 2", "brackets"]),
        (
            "long.tsv --learner gru --set curriculum=true --set curriculum_epochs=100",
            ["curriculum_epochs"],
        ),
    ],
)
def test_mistakes_are_refused_before_training(cli, arguments, phrases):
    Path("short.tsv").write_text("a\tx\n")
    Path("long.tsv").write_text("a\tx\n( a b\tx\n")
    Path("pairs.tsv").write_text("a\tx\nb\tx y\n")
    assert cli("train", arguments).refuses(*phrases)


def test_a_saved_cnn_refuses_a_wider_input():
    with pytest.raises(CompolabError, match="input 2: the source has 2 tokens"):
        make_learner("cnn", {"steps": 1}).fit([("a", "x")]).predict(["a", "a a"])


def test_generated_files_carry_the_width_and_the_complexities(cli):
    cli("generate arithmetic --out data --draws 8 --branching right")
    scores = cli(
        "train data/train.tsv --test data/test.tsv --learner cnn --set epochs=1 --json"
    ).json
    assert [entry["complexity"] for entry in scores["by_complexity"]] == list(range(1, 10))
    assert scores["mse"] == pytest.approx(
        np.mean([entry["mse"] for entry in scores["by_complexity"]])
    )


def test_a_study_over_two_tasks_reports_by_complexity(tmp_path):
    study = {
        "name": "both",
        "seeds": 2,
        "task": [{"kind": "relations"}, {"kind": "arithmetic"}],
        "sweep": {"task.branching": ["left", "right"], "learner.curriculum": [False, True]},
        "learners": [{"kind": "cnn", "task": "arithmetic", "steps": 4}, {"kind": "most-frequent"}],
    }
    overrides = {"draws": 8, "test_complexities": [1, 3], "train_complexities": [1, 2]}
    results = run_study(study, tmp_path, overrides=overrides, workers=1)
    assert set(results["status"]) == {"ok"}
    assert set(results.filter(learner="cnn")["task.kind"]) == {"arithmetic"}
    assert results.filter(learner="cnn")["mse_at_3"].null_count() == 0
    page = (tmp_path / "report.html").read_text()
    for phrase in (
        "MSE by complexity: arithmetic, right branching",
        "Exact match by complexity: relations, left branching",
        "MSE changes by",
        "The minimal transducer has 9 states",
        "test rows also in training",
        ">3*<",
    ):
        assert phrase in page
