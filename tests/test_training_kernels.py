"""The kernels around a network's layers, its threads and bfloat16, against plain PyTorch."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from padding_speed import GRU
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from compolab import CompolabError, generate, make_learner
from compolab.learners.neural import layers
from compolab.learners.neural.batches import Batch, Packing
from compolab.learners.neural.heads.cross_entropy import cross_entropy
from compolab.learners.neural.kernels import products, threads
from compolab.learners.neural.kernels.vectors import HAS_BFLOAT16
from compolab.learners.neural.recurrence import LstmLayer
from compolab.learners.neural.runtime import computing
from compolab.learners.neural.training.optimizer import Optimizer

CPU = torch.device("cpu")
needs_bfloat16 = pytest.mark.skipif(not HAS_BFLOAT16, reason="this processor lacks AVX-512 BF16")


@given(st.lists(st.integers(1, 9), min_size=1, max_size=12))
def test_the_packed_order_is_pytorchs(lengths):
    rows = [torch.arange(length) + 100 * row for row, length in enumerate(lengths)]
    expected = pack_sequence(sorted(rows, key=len, reverse=True))
    packing = Packing.of(np.array(lengths))
    assert (100 * packing.owners + packing.positions).tolist() == expected.data.tolist()
    assert np.diff(packing.bounds).tolist() == expected.batch_sizes.tolist()
    assert expected.data[packing.places[packing.present]].tolist() == torch.cat(rows).tolist()


@pytest.mark.parametrize("kernels", [True, False])
@pytest.mark.parametrize("classes", [2, 16, 37])
def test_the_loss_and_the_right_rows_are_pytorchs(classes, kernels):
    torch.manual_seed(0)
    logits, rows = (8 * torch.randn(60, classes)).round().requires_grad_(), np.arange(60) % 20
    best = 1 + logits[:, 1:].argmax(1).numpy()  # rounding has made ties
    wanted = np.where(np.arange(60) % 7, best, np.arange(60) % 3 - 1)
    batch = Batch(np.zeros((20, 3)), np.full(20, 3), CPU)
    with layers.using_kernels(kernels):
        loss, count, right = cross_entropy(logits, wanted, batch, rows, barred=(0,))
    expected = nn.functional.cross_entropy(
        logits, torch.tensor(wanted), ignore_index=-1, reduction="sum"
    )
    ours, theirs = ((each, *torch.autograd.grad(3 * each, logits)) for each in (loss, expected))
    torch.testing.assert_close(ours, theirs)
    assert (count, right) == (60, 20 - len(set(rows[wanted != best])))


@pytest.mark.parametrize("is_flat", [True, False])
@pytest.mark.parametrize("clip_norm", [None, 0.5])
def test_the_optimizer_is_pytorchs_adamw_with_clipping(clip_norm, is_flat):
    torch.manual_seed(0)
    values = [torch.randn(50, 41), torch.randn(3), torch.randn(()), torch.randn(5, 7)]
    values[0] = values[0] if is_flat else values[0].T
    ours, theirs = ([nn.Parameter(value.clone()) for value in values] for _ in "12")
    optimizer = Optimizer(ours, 0.1, clip_norm)
    oracle = torch.optim.AdamW(theirs, lr=0.05, weight_decay=0.1)
    for step in range(6):
        # The last weight has a gradient only now and then, and so a count of steps of its own.
        for own, other in list(zip(ours, theirs, strict=True))[: 3 + step % 2]:
            own.grad = torch.randn_like(own)
            other.grad = own.grad.clone()
        optimizer.step(0.05)
        nn.utils.clip_grad_norm_(theirs, clip_norm or torch.inf)
        oracle.step()
        oracle.zero_grad()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("lstm-small", {"layers": 2, "hidden": 70}),
        ("transformer", {"dropout": 0.1}),
        pytest.param("lstm-small", {"precision": "bfloat16"}, marks=needs_bfloat16),
    ],
)
def test_threads_change_no_bit_of_a_fit(monkeypatch, kind, settings):
    monkeypatch.setattr(threads, "_LEAST_WORK", 1000)
    rows = generate("sfst", states=3, size=60).train
    learners = (
        make_learner(kind, settings | {"steps": 2}, device="cpu", threads=count)
        for count in (1, 2, 3)
    )
    alone, *shared = (learner.fit(rows).network.state_dict() for learner in learners)
    torch.testing.assert_close(shared, [alone, alone], atol=0, rtol=0)


def test_an_error_on_any_thread_reaches_the_caller():
    with computing(CPU, threads=2), pytest.raises(ZeroDivisionError):
        threads.side_by_side(10**9, [int, lambda: 1 / 0])


@pytest.mark.parametrize("rounds", [False, pytest.param(True, marks=needs_bfloat16)])
@pytest.mark.parametrize("shape", [(1, 1, 1), (13, 33, 70), (50, 601, 17), (7, 300, 900)])
@pytest.mark.parametrize(
    ("turn_left", "turn_right"), [(False, False), (True, False), (False, True)]
)
def test_a_product_is_pytorchs_of_the_same_factors(shape, turn_left, turn_right, rounds):
    torch.manual_seed(0)
    left, right = torch.randn(shape[:2]), torch.randn(shape[1:])
    given = (left.T if turn_left else left), (right.T if turn_right else right)
    with products.using_bfloat16(rounds):
        arrays = (side.contiguous().numpy() for side in given)
        result = products.product(*arrays, transpose_left=turn_left, transpose_right=turn_right)
    left, right = ((side.bfloat16() if rounds else side).double() for side in (left, right))
    np.testing.assert_allclose(result, left @ right, atol=2e-4)


@needs_bfloat16
def test_an_lstm_in_bfloat16_differs_only_by_its_rounding():
    torch.manual_seed(0)
    layer, packing = LstmLayer(7, 19, directions=2), Packing.of(np.array([5, 9, 1]))
    inputs, results = torch.randn(15, 7, requires_grad=True), []
    for rounds in (True, False):
        with products.using_bfloat16(rounds), layers.using_kernels(rounds):
            states = layer(inputs, packing)
            results.append(
                (states, *torch.autograd.grad(states.square().sum(), (inputs, layer.weights)))
            )
    for rounded, exact in zip(*results, strict=True):
        assert 1e-4 < (rounded - exact).norm() / exact.norm() < 2e-2


def test_bfloat16_is_refused_where_it_would_do_nothing(monkeypatch):
    learner = make_learner("lstm-small", {"steps": 1, "precision": "bfloat16"}, device="cpu")
    with layers.using_kernels(False), pytest.raises(CompolabError, match="compolab's kernels"):
        learner.fit([("a", "b")])
    with pytest.raises(CompolabError, match="would do nothing"):
        make_learner(GRU, {"steps": 1, "precision": "bfloat16"}, device="cpu").fit([("a", "b")])
    monkeypatch.setattr(products, "HAS_BFLOAT16", False)
    with pytest.raises(CompolabError, match="AVX-512 BF16"):
        learner.fit([("a", "b")])
