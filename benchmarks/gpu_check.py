"""Every network on a GPU against the CPU, a resumed fit, and the time of a step beside a plain network.

`python gpu_check.py mps` names another device. The exit status is 1 if a check fails. The tests run
the same checks on a stand-in device.
"""

import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from measuring import show
from network_speed import plain_trainer
from padding_speed import GRU, CausalTransformer, padded_loss
from racing import race, trainer

import compolab
from compolab.core.progress import silent
from compolab.data.dataset import Dataset
from compolab.learners.checkpoint import Checkpoint
from compolab.learners.neural import runtime
from compolab.learners.neural.training.objective import Objective

# Sources that every network can read, with one answer, with a tag for each token, or with any length.
SOURCES = ["( a + b )", "a", "( - b )", "b"]
LABELS = [(source, str(len(source) % 3)) for source in SOURCES]
TAGS = [(source, source[::-1]) for source in SOURCES]
PAIRS = [(source, source[2:]) for source in SOURCES]
EVERY_MIXER = {"mixer": "lstm,gru,attention,diagonal,delta", "gating": True}

NETWORKS = {
    "lstm": ("lstm", {"dropout": 0}, PAIRS),
    **{
        f"transformer, {positions}": ("transformer", {"positions": positions}, PAIRS)
        for positions in ("rotary", "alibi", "learned", "sinusoidal")
    },
    "tagger": ("tagger", EVERY_MIXER, TAGS),
    "decoder": ("decoder", EVERY_MIXER, PAIRS),
    "a user's GRU": (GRU, {}, PAIRS),
    "a user's Transformer": (CausalTransformer, {}, PAIRS),
    "cnn": ("cnn", {"dropout": 0}, LABELS),
    **{
        kind: (kind, {}, LABELS)
        for kind in ("srn", "gru", "lstm-classifier", "tree-rnn", "bag-of-words")
    },
}


def check_against_the_cpu(name, device, progress=silent, **sizes):
    """A model that was trained on the device has the same loss, gradient and outputs on both."""
    kind, settings, pairs = NETWORKS[name]
    model = compolab.make_learner(kind, settings | {"steps": 3, "check_every": 3}, device=device)
    known = model.settings_model.model_fields
    changes = {key: value for key, value in sizes.items() if key in known}
    model = model.fresh(**changes).fit(pairs, dev=pairs, progress=progress)
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        on_the_cpu = compolab.load_model(folder, learner=kind, device="cpu")

    # Only this comparison does without TF32. The fit, and its checks of a user's module, had it.
    @runtime.without_tf32()
    def results(each, place):
        weights = list(each.network.train().parameters())
        assert weights[0].device.type == runtime.choose_device(place).type
        objective = Objective(each._head, Dataset.of(pairs), training=True)
        loss, _ = objective(np.arange(len(objective)))
        values = [part.cpu() for part in (loss, *torch.autograd.grad(loss, weights))]
        each.network.eval()
        return values, each.predict(SOURCES), ranked(each)

    (values, outputs, scores), expected = results(model, device), results(on_the_cpu, "cpu")
    torch.testing.assert_close((values, scores), expected[::2], atol=1e-4, rtol=2e-3)
    assert outputs == expected[1], f"it predicts {outputs}, and on the CPU {expected[1]}"


def ranked(model):
    """The log-probabilities of what a beam finds, if the model has one."""
    if not hasattr(model.learner, "alternatives"):
        return []
    return [[score for _, score in own] for own in model.alternatives(SOURCES[:2], 2)]


def check_resuming(device):
    """A fit with dropout that was interrupted ends with the weights of one that was not."""

    def interrupt(step, _total, _remark):
        if step == 3:
            raise InterruptedError

    settings = {"steps": 5, "hidden": 16, "layers": 1, "dropout": 0.3}
    whole, broken = (compolab.make_learner("transformer", settings, device=device) for _ in "12")
    with tempfile.TemporaryDirectory() as folder, runtime.deterministic():
        broken.learner.checkpoint = Checkpoint(Path(folder, "checkpoint"), 0)
        with suppress(InterruptedError):
            broken.fit(PAIRS, progress=interrupt)
        broken.learner.checkpoint, steps = Checkpoint(Path(folder, "checkpoint"), 0), []
        broken.fit(PAIRS, progress=lambda step, *_: steps.append(step))
        whole.fit(PAIRS)
    assert steps == [3, 4, 5], f"it took the steps {steps}"
    weights = ([part.cpu() for part in each.network.parameters()] for each in (broken, whole))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def time_steps(kind, rows, device, steps=100, **settings):
    """The seconds for a step of ours, and for one of a plain padded network on the same device."""
    learner = compolab.make_learner(kind, settings | {"steps": steps}, device=device)
    network = learner.fresh(steps=1).fit(rows).network.train()
    if kind in ("tagger", "decoder"):
        plain = trainer(network, padded_loss(kind, network, rows))
    else:
        plain = plain_trainer(kind, network, rows)

    def clock():
        torch.ones(1, device=runtime.choose_device(device)).item()  # waits for all that is queued
        return time.perf_counter()

    ours, (theirs,) = race(learner, rows, plain, clock=clock)
    return ours, theirs


def main(device="cuda"):
    try:
        print(f"{runtime.describe_device(device)}, PyTorch {torch.__version__}\n")
    except compolab.CompolabError as error:
        sys.exit(f"error: {error}")
    checks = {name: partial(check_against_the_cpu, name) for name in NETWORKS}
    failures = 0
    # Larger weights round more coarsely, so a user's modules are also checked after a real fit.
    for name in ("a user's GRU", "a user's Transformer"):
        checks[f"{name}, trained"] = partial(check_against_the_cpu, name, steps=300)
    for name, check in (checks | {"a resumed fit": check_resuming}).items():
        try:
            check(device)
            show(name, "passed")
        except Exception as error:  # one run should show all that is wrong
            failures += 1
            show(name, "FAILED")
            print(f"{type(error).__name__}: {error}\n")
    rows = compolab.generate("sfst", sampler="dense", states=20).train
    for kind in ("lstm", "lstm-small", "transformer", "tagger", "decoder"):
        ours, plain = time_steps(kind, rows, device)
        show(f"{kind}, {1000 * ours:.1f} ms a step; plain", f"{plain / ours:.1f} times as long")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
