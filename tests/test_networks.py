"""The kernels, the network, decoding and the training loop, each against an oracle."""

import copy
from itertools import islice, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from plain_lstm import PlainLstm
from plain_transformer import PlainTransformer

from compolab import CompolabError, generate, make_learner, train
from compolab.data.dataset import Dataset
from compolab.learners.neural import layers
from compolab.learners.neural.architectures.attention_lstm import AttentionLstm
from compolab.learners.neural.architectures.base import Blueprint
from compolab.learners.neural.architectures.transformer import Transformer
from compolab.learners.neural.batches import Sequences, cheapest_groups
from compolab.learners.neural.heads.search import beam_search, greedy_search
from compolab.learners.neural.heads.seq2seq import Seq2SeqHead
from compolab.learners.neural.kernels.elementwise import exp, tanh
from compolab.learners.neural.kernels.matmul import multiply, pack, pack_transposed
from compolab.learners.neural.presets import LstmSettings, TransformerSettings
from compolab.learners.neural.settings import TrainingSettings
from compolab.learners.neural.training.curriculum import Stage, random_batches, staged_batches
from compolab.learners.neural.training.loop import learning_rate
from compolab.learners.neural.training.objective import Objective
from compolab.learners.neural.vocabulary import END, MARKERS, START, UNKNOWN


def blueprint(source_symbols, target_symbols):
    """Each symbol spells its own number."""
    sizes = MARKERS + source_symbols, MARKERS + target_symbols
    source, target = ([f"{number:02}" for number in range(MARKERS, size)] for size in sizes)
    return Blueprint(*sizes, {"source_symbols": source, "target_symbols": target})


def teacher_forced_loss(network, sources, targets):
    sides = (
        [[f"{number:02}" for number in row[1:-1]] for row in side] for side in (sources, targets)
    )
    objective = Objective(Seq2SeqHead(network), Dataset.of(zip(*sides, strict=True)))
    return objective(np.arange(len(sources)))[0]


@torch.no_grad()
def decode(network, sources, limits, beam_size):
    batch = Sequences(sources).batch(np.arange(len(sources)), torch.device("cpu"))
    if beam_size == 1:
        return greedy_search(network, batch, torch.tensor(limits))
    return [beam[0][0] for beam in beam_search(network, batch, torch.tensor(limits), beam_size, 1)]


def network(seed=0, symbols=5, hidden=19, depth=2, sharpness=1):
    torch.manual_seed(seed)
    settings = LstmSettings(embedding=7, hidden=hidden, layers=depth, dropout=0)
    made = AttentionLstm(settings, blueprint(4, symbols))
    with torch.no_grad():
        for weight in made.parameters():
            weight.mul_(sharpness)
    return made


def rows(count, symbols, seed, longest=8):
    random = np.random.default_rng(seed)
    lengths = random.integers(0, longest + 1, count)
    return [
        [START, *(MARKERS + random.integers(symbols, size=length)).tolist(), END]
        for length in lengths
    ]


@given(st.integers(0, 20), st.integers(1, 900), st.integers(1, 300), st.booleans())
def test_products_equal_numpys_and_stay_inside_their_output(count, depth, columns, one_row):
    random = np.random.default_rng(0)
    shapes = (count, depth), (depth, columns), (1 if one_row else count, columns)
    left, right, start = (random.standard_normal(shape, np.float32) for shape in shapes)
    for panels in (pack(right), pack_transposed(right.T.copy())):
        room = np.full((count + 2, columns), 7, np.float32)
        multiply(left, panels, start, room[1:-1], 0)
        np.testing.assert_allclose(room[1:-1], start + left.astype(float) @ right, atol=5e-4)
        assert (room[[0, -1]] == 7).all()


def test_tanh_is_accurate_and_passes_nan_on():
    points = np.array([*np.linspace(-12, 12, 2001), -np.inf, np.inf, np.nan], np.float32)
    np.testing.assert_allclose(list(map(tanh, points)), np.tanh(points), atol=1e-6, rtol=0)


def test_exp_is_accurate_and_passes_nan_on():
    points = np.array([*np.linspace(-100, 0, 2001), -np.inf, np.nan], np.float32)
    np.testing.assert_allclose(list(map(exp, points)), np.exp(points), rtol=1e-5, atol=1e-34)


def test_dropout_is_unbiased_uncorrelated_and_masks_the_gradient_alike():
    torch.manual_seed(0)
    ones = torch.ones(400, 500, requires_grad=True)
    first, second = layers.dropout(ones, 0.25, True), layers.dropout(ones, 0.25, True)
    first.sum().backward()
    assert torch.equal(ones.grad, first)
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert ((first == 0) & (other == 0)).float().mean().item() == pytest.approx(
            1 / 16, abs=0.002
        )


@pytest.mark.parametrize(("hidden", "depth", "count"), [(19, 2, 13), (70, 1, 9), (3, 3, 1)])
def test_kernels_portable_layers_and_a_plain_network_agree(hidden, depth, count):
    """Float64 takes the path that a GPU takes."""
    fast = network(hidden=hidden, depth=depth, sharpness=2)
    portable, plain = copy.deepcopy(fast).double(), PlainLstm.like(fast).double()
    sources, targets = rows(count, 4, seed=1), rows(count, 5, seed=2)
    losses = [teacher_forced_loss(each, sources, targets) for each in (fast, portable)]
    losses.append(plain.loss(sources, targets))
    torch.autograd.backward(losses)
    assert [loss.item() for loss in losses] == pytest.approx([losses[2].item()] * 3, rel=1e-5)
    for ours, theirs in zip(fast.parameters(), portable.parameters(), strict=True):
        torch.testing.assert_close(ours.grad.double(), theirs.grad, atol=1e-5, rtol=1e-3)
    for name in ("source_embedding", "target_embedding", "to_keys"):
        torch.testing.assert_close(
            getattr(portable, name).weight.grad, getattr(plain, name).weight.grad
        )


def assert_same_loss_and_gradient(network, loss, expected):
    weights = list(network.parameters())
    torch.testing.assert_close(
        (loss, *torch.autograd.grad(loss, weights)),
        (expected, *torch.autograd.grad(expected, weights)),
        atol=2e-5,
        rtol=1e-3,
    )


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize(
    ("positions", "hidden", "heads", "count", "longest"),
    [
        ("rotary", 64, 4, 9, 40),
        ("rotary", 6, 3, 1, 3),
        ("rotary", 8, 1, 3, 700),
        ("alibi", 24, 3, 5, 90),
        ("sinusoidal", 140, 2, 4, 8),
        ("learned", 16, 8, 13, 17),
        ("none", 160, 1, 7, 1),
    ],
)
def test_the_transformer_is_the_plain_one(positions, hidden, heads, count, longest, kernels):
    torch.manual_seed(0)
    settings = {"positions": positions, "hidden": hidden, "heads": heads, "feedforward": 21}
    made = Transformer(TransformerSettings(**settings), blueprint(4, 5))
    sources, targets = rows(count, 4, 1, longest), rows(count, 5, 2, longest)
    with layers.using_kernels(kernels):
        loss = teacher_forced_loss(made, sources, targets)
    assert_same_loss_and_gradient(made, loss, PlainTransformer(made).loss(sources, targets))


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("tagger", {}),
        ("decoder", {}),
        ("tagger", {"hidden": 20, "convolution": 3, "positions": "learned"}),
        ("tagger", {"gating": True, "negative_eigenvalues": False, "feedforward": 0}),
    ],
)
def test_mixers_on_packed_rows_give_the_gradient_of_one_row_at_a_time(kind, options, kernels):
    random = np.random.default_rng(0)
    pairs = [[random.choice(["a", "b"], size).tolist() for _ in "st"] for size in (3, 80, 1, 20)]
    settings = {"mixer": "lstm,attention,gru,diagonal,delta", "hidden": 8, "heads": 2, "steps": 1}
    learner = make_learner(kind, settings | options).fit(pairs).learner
    backbone = learner.network
    with layers.using_kernels(kernels):
        loss, _ = Objective(learner._head, Dataset.of(pairs))(np.arange(4))
    logits, wanted = [], []
    for source, target in (
        [["ab".index(each) for each in side] for side in pair] for pair in pairs
    ):
        tokens = [START, *(MARKERS + each for each in source)]
        if kind == "decoder":
            tokens += [START, *(MARKERS + each for each in target)]
            target = [*tokens[len(source) + 2 :], END]  # noqa: PLW2901
        with layers.using_kernels(False):
            logits.append(backbone.resume(torch.tensor([tokens]), None)[0][0, -len(target) :])
        wanted += target
    expected = torch.nn.functional.cross_entropy(torch.cat(logits), torch.tensor(wanted))
    assert_same_loss_and_gradient(backbone, loss, expected)


def test_the_papers_network_has_two_and_a_half_million_weights():
    weights = {
        kind: AttentionLstm(make_learner(kind).settings, blueprint(27, 27)).count_weights()
        for kind in ("lstm", "lstm-large")
    }
    assert weights["lstm"] == pytest.approx(2.5e6, rel=0.02)
    assert weights["lstm-large"] > 2 * weights["lstm"]


def test_teacher_forcing_is_right_exactly_where_greedy_decoding_is():
    data = generate("sfst", states=3, input_symbols=4, max_length=5, size=250, empty_output=True)
    settings = {"steps": 40, "hidden": 24}
    scores = train(data.train, "lstm-small", dev=data.test, settings=settings).scores
    assert 0.1 < scores["curve"][-1]["dev_exact_match"] == scores["dev_exact_match"] < 0.9


@pytest.mark.parametrize("beam_size", [1, 3])
def test_predictions_do_not_depend_on_the_batch(beam_size):
    made, sources = network(sharpness=3).eval(), rows(30, 4, seed=3)
    limits = [5 + row % 7 for row in range(30)]
    together = decode(made, sources, limits, beam_size)
    assert together == [
        decode(made, [source], [limit], beam_size)[0]
        for source, limit in zip(sources, limits, strict=True)
    ]
    assert all(len(output) <= limit for output, limit in zip(together, limits, strict=True))
    assert len(set(map(tuple, together))) > 5


def test_a_wide_beam_finds_the_most_probable_output():
    numbers, limit, beats_greedy = [MARKERS, MARKERS + 1], 3, 0
    candidates = [
        [*body, END][:limit]
        for length in range(limit + 1)
        for body in product(numbers, repeat=length)
    ]
    for seed in range(3):
        made, sources = network(seed, symbols=2, sharpness=2.5).eval(), rows(4, 4, seed)
        plain = PlainLstm.like(made)

        @torch.no_grad()
        def log_probability(source, tokens, plain=plain):
            logits = plain([source], [[START, *tokens]])[0]
            logits[:, [START, UNKNOWN]] = -torch.inf
            return logits.log_softmax(1)[range(len(tokens)), tokens].sum()

        best = [
            max(candidates, key=lambda tokens: log_probability(source, tokens))
            for source in sources
        ]
        found = decode(made, sources, [limit] * 4, beam_size=16)
        assert found == [[token for token in tokens if token != END] for tokens in best]
        beats_greedy += found != decode(made, sources, [limit] * 4, beam_size=1)
    assert beats_greedy


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("constant", [0.5, 1, 1, 1]),
        ("linear", [0.5, 1, 0.5, 0.125]),
        ("cosine", [0.5, 1, 0.5, 0.038]),
        ("inverse-sqrt", [0.5, 1, 0.535, 0.447]),
    ],
)
def test_schedules(schedule, rates):
    settings = TrainingSettings(steps=10, warmup_share=0.2, learning_rate=1, schedule=schedule)
    assert [learning_rate(settings, step, 10) for step in (1, 2, 7, 10)] == pytest.approx(
        rates, abs=1e-3
    )


def test_an_epoch_has_every_row_once():
    batches = list(islice(random_batches(np.arange(10), 4, np.random.default_rng(0)), 6))
    first, second = np.concatenate(batches[:3]).tolist(), np.concatenate(batches[3:]).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


@given(st.lists(st.integers(1, 300), min_size=1, max_size=6), st.integers(0, 3))
def test_no_other_grouping_of_a_batch_is_cheaper(lengths, extra):
    def cost(groups):
        return sum(200 + max(group) * (len(group) + extra) for group in groups if len(group))

    found, ordered = cheapest_groups(np.array(lengths), extra), np.sort(lengths)
    assert sorted(np.concatenate(found)) == list(range(len(lengths)))
    cuts = map(np.flatnonzero, product((0, 1), repeat=len(lengths)))
    assert cost(np.take(lengths, rows) for rows in found) == min(
        cost(np.split(ordered, each)) for each in cuts
    )


def test_sorted_batches_have_every_row_once_and_little_padding():
    lengths = np.random.default_rng(0).geometric(0.1, 4096) + 2
    stage = Stage(np.arange(4096), 128, 32, sorted_batches=16)
    batches = list(staged_batches([stage], np.random.default_rng(0), lengths))
    assert sorted(np.concatenate(batches)) == list(range(4096))
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.15 * lengths.sum()
    tokens = np.array([lengths[rows].sum() for rows in batches])
    assert tokens.std() < 0.1 * tokens.mean()
    lengths[0] = 10_000
    assert all(map(len, staged_batches([stage], np.random.default_rng(0), lengths)))


def test_early_stopping_carves_dev_rows_and_keeps_the_best_weights():
    data = generate("sfst", states=3, input_symbols=4, max_length=5, size=250)
    settings = {"steps": 3000, "patience": 2, "check_every": 25, "hidden": 24, "warmup_share": 0}
    scores = train(data.train, "lstm-small", settings=settings).scores
    assert (scores["train_rows"], scores["dev_rows"]) == (180, 20)
    assert scores["steps"] < 3000
    assert (
        scores["dev_exact_match"]
        == max(point["dev_exact_match"] for point in scores["curve"])
        > 0.5
    )


def test_the_lstm_learns_a_machine_with_empty_outputs():
    data = generate(
        "sfst",
        states=2,
        input_symbols=4,
        output_symbols=4,
        max_length=5,
        size=300,
        empty_output=True,
    )
    assert (
        train(
            data.train, "lstm-small", test=data.test, settings={"steps": 250, "hidden": 32}
        ).scores["exact_match"]
        > 0.8
    )


@pytest.mark.parametrize(("steps", "rate"), [(20, 1e30), (1, 1e39)])
def test_divergence_is_reported(steps, rate):
    with pytest.raises(CompolabError, match="diverged"):
        make_learner("lstm-small", {"steps": steps, "learning_rate": rate}).fit(
            [("a", "b"), ("b", "a")]
        )


def test_the_limit_allows_longer_outputs_than_training_has_and_is_counted():
    pairs = [("a", "x x x"), ("a a", "x x x x x x")]
    settings = {"steps": 60, "max_output_length": 4}
    assert train(pairs, "lstm-small", test=pairs, settings=settings).scores["reached_limit"] == 1
    assert make_learner("lstm-small", {"steps": 1}).fit(pairs).output_limit(("a",) * 50) > 150


def test_fitting_leaves_the_callers_pytorch_as_it_was():
    before = torch.get_rng_state(), torch.get_num_threads()
    make_learner("lstm-small", {"steps": 2}, threads=before[1] + 1).fit([("a", "b")])
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]
    assert torch.tensor(1e-30) * 1e-10 > 0
