"""Every architecture with every head that fits it, those that have no preset too."""

import gc
import runpy
import weakref
from pathlib import Path
from typing import get_type_hints

import numpy as np
import pytest
import torch
from torch import nn

from compolab.data.dataset import Dataset
from compolab.learners import learner_class
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.neural.architectures import ARCHITECTURES
from compolab.learners.neural.architectures.base import CausalNetwork, EncoderDecoder
from compolab.learners.neural.architectures.checks import check_causality
from compolab.learners.neural.heads import HEADS
from compolab.learners.neural.heads.base import Head
from compolab.learners.neural.learner import learner_of
from compolab.learners.neural.presets import Preset
from compolab.learners.neural.settings import Seq2SeqSettings

SOURCES = ["a", "b", "a a", "b b", "( a c a )", "( b c b )"]
TARGETS = {
    "sequence": ["x y", "", "v", "x x y", "w z", "x"],
    "aligned": ["x", "y", "x y", "y x", "x x y y x", "x y y x x"],
    "label": ["x", "y", "y", "x", "z", "x"],
    "integer": ["1", "-2", "3", "0", "2", "-1"],
}
TINY = {"steps": 150, "learning_rate": 0.02, "schedule": "linear", "hidden": 16, "embedding": 8}
TINY |= {"layers": 1, "dropout": 0}
EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/architecture.py"))
CLASSES = {name: ARCHITECTURES[name] for name in ARCHITECTURES} | {
    "example": EXAMPLE["Convolution"]
}
PAIRS = [
    (architecture, head)
    for architecture in CLASSES
    for head in HEADS
    if issubclass(CLASSES[architecture], HEADS[head].needs)
]


def new_learner(architecture, head):
    settings_model = get_type_hints(CLASSES[architecture].__init__)["settings"]
    model = type("PairSettings", (settings_model, Seq2SeqSettings), {})
    abilities = ("log_probabilities", "hidden_states")
    members = {
        "kind": "pair",
        "architecture": CLASSES[architecture],
        "head": head,
        "abilities": abilities,
    }
    settings = {key: value for key, value in TINY.items() if key in model.model_fields}
    settings |= {"learning_rate": 0.004} if architecture == "cnn" else {}  # or its few filters die
    return learner_of(type("Pair", (Preset,), members))(model(**settings), device="cpu")


def test_a_causal_architecture_fits_every_head_and_every_architecture_fits_some():
    assert {head for architecture, head in PAIRS if architecture == "example"} == set(HEADS)
    assert {architecture for architecture, _ in PAIRS} == set(CLASSES)


@pytest.mark.parametrize(("architecture", "head"), PAIRS)
def test_a_pair_learns_its_rows_and_is_stored(architecture, head, tmp_path):
    rows = Dataset.of(zip(SOURCES, TARGETS[HEADS[head].answers[0]], strict=True))
    learner, loaded = new_learner(architecture, head).fit(rows), new_learner(architecture, head)
    assert learner.predict(rows.sources) == rows.targets
    assert learner.record.curve[-1]["batch_exact_match"] == 1

    loaded.restore(tmp_path, learner.store(tmp_path))
    sources = [*rows.sources, (), ("new", "a")]
    assert learner.predict(sources) == [loaded.predict([source])[0] for source in sources]

    if HEADS[head].log_probabilities is not Head.log_probabilities:
        totals = [each.total for each in learner.log_probabilities(rows.sources, rows.targets)]
        assert np.log(0.5) < min(totals) <= max(totals) <= 0
    if isinstance(learner.network, EncoderDecoder):
        check_causality(learner.network, architecture, (3, 20), decodes=HEADS[head].sees_outputs)
    if isinstance(learner.network, CausalNetwork):
        prefix, whole = learner.hidden_states([("b",), ("b", "a")])
        for name, layer in whole.layers.items():
            np.testing.assert_allclose(prefix.layers[name], layer[:1], atol=1e-5)


def test_the_preset_of_the_example_is_a_learner():
    learner = learner_of(EXAMPLE["ConvolutionPreset"])
    rows = Dataset.of(zip(SOURCES, TARGETS["aligned"], strict=True))
    fitted = learner(learner.settings_model(steps=100), device="cpu").fit(rows)
    assert fitted.predict(rows.sources) == rows.targets


def test_a_network_is_freed_with_its_learner_and_not_at_a_later_collection():
    learner = new_learner("gru", "classification").fresh(steps=1).fit(Dataset.of([("a", "x")]))
    gc.collect()
    network = weakref.ref(learner.network)
    del learner
    assert network() is None


class Transposed(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.table = nn.Parameter(torch.randn(size, size).T)

    def forward(self, tokens):
        return self.table[tokens]


def test_a_resumed_fit_keeps_the_moments_of_weights_that_are_not_contiguous(tmp_path):
    def interrupt(step, _total, _remark):
        if step == 4:
            raise KeyboardInterrupt

    rows, learner = Dataset.of([("a b", "x y"), ("b", "y")]), learner_class(Transposed)
    whole, broken = (learner(learner.settings_model(steps=8), device="cpu") for _ in range(2))
    broken.checkpoint = Checkpoint(tmp_path / "checkpoint", 0)
    with pytest.raises(KeyboardInterrupt):
        broken.fit(rows, progress=interrupt)
    broken.checkpoint, steps = Checkpoint(tmp_path / "checkpoint", 0), []
    broken.fit(rows, progress=lambda step, *_: steps.append(step))
    resumed, expected = (each.network.module.table for each in (broken, whole.fit(rows)))
    assert steps == [4, 5, 6, 7, 8]
    assert not resumed.is_contiguous()
    assert torch.equal(resumed, expected)
