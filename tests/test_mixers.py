"""Each mixer against a step-by-step reference, and the tagger and decoder around them."""

import math
import runpy
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

import compolab
from compolab.learners.neural.batches import Sequences
from compolab.learners.neural.mixers import MIXERS
from compolab.studies.plan import plan
from compolab.studies.study_files import load_study

EXAMPLES = Path(__file__).parents[1] / "examples"
WIDTH = 8


def steps_of_cell(mixer, inputs):
    is_lstm = isinstance(mixer.layer, torch.nn.LSTM)
    from_input, from_state, input_bias, state_bias = mixer.layer.parameters()
    state = cell = inputs.new_zeros(len(inputs), WIDTH)
    for step in inputs.unbind(1):
        now, before = step @ from_input.T + input_bias, state @ from_state.T + state_bias
        if is_lstm:
            input_gate, forget_gate, cell_gate, output_gate = (now + before).chunk(4, 1)
            cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * cell_gate.tanh()
            state = output_gate.sigmoid() * cell.tanh()
        else:
            reset, update, _ = (now + before).sigmoid().chunk(3, 1)
            state = (1 - update) * (now + reset.repeat(1, 3) * before).chunk(3, 1)[
                2
            ].tanh() + update * state
        yield state


def turned(vectors, place, kind):
    """Rotary positions, as a product of complex numbers."""
    angles = place * (kind == "rotary") * torch.tensor([1, 0.01])
    numbers = torch.complex(*vectors.chunk(2, -1)) * torch.complex(angles.cos(), angles.sin())
    return torch.cat((numbers.real, numbers.imag), -1)


def steps_of_attention(mixer, inputs):
    keys, values = [], []
    for place, step in enumerate(inputs.split(1, 1)):
        position = torch.tensor([[place]])
        parts = mixer.to_heads(mixer.positions.add(step, position)).view(len(step), 1, 3, 2, -1)
        query, key = (turned(parts[:, 0, part], place, mixer.positions.kind) for part in (0, 1))
        keys.append(key)
        values.append(parts[:, 0, 2])
        scores = torch.stack([(query * each).sum(2) for each in keys], 2) / math.sqrt(WIDTH // 2)
        if mixer.positions.kind == "alibi":
            scores = scores - torch.tensor([[2.0**-4], [2.0**-8]]) * torch.arange(place, -1, -1)
        yield mixer.to_output(
            (scores.softmax(2)[..., None] * torch.stack(values, 2)).sum(2).flatten(1)
        )


def steps_of_diagonal(mixer, inputs):
    state = mixer.initial_state
    for step in inputs.unbind(1):
        eigenvalues, additions = mixer.terms(step)
        assert -mixer.negative_eigenvalues <= eigenvalues.min() <= eigenvalues.max() <= 1
        state = eigenvalues * state + additions
        yield mixer.to_output(
            state * functional.silu(mixer.to_gate(step)) if mixer.to_gate else state
        )


def steps_of_delta(mixer, inputs):
    """flash-linear-attention's recurrence, after what its layer does to queries, keys and values."""
    rows, length, _ = inputs.shape
    channels, rates, log_decays = mixer.project(inputs)
    assert 0 <= rates.min() <= rates.max() <= mixer.most_rate
    if mixer.convolution:
        filters = mixer.convolution.weight.flip(0).T[:, None]
        padding = filters.shape[2] - 1
        convolved = functional.conv1d(channels.mT, filters, padding=padding, groups=len(filters))
        channels = functional.silu(convolved[..., :length].mT)
    parts = channels.reshape(rows, length, -1, mixer.heads, mixer.size)
    queries, keys, values = (
        part.flatten(1, 2) for part in parts.split([1, mixer.reflections, mixer.reflections], 2)
    )
    readings, _ = reference_delta_product()(
        *(functional.normalize(part, dim=-1) for part in (queries, keys)),
        values,
        log_decays.float(),
        rates.flatten(1, 2),
        scale=1,
        num_householder=mixer.reflections,
    )
    normed = functional.rms_norm(readings, (mixer.size,), eps=1e-5)
    yield from mixer.to_output(normed.flatten(2)).unbind(1)


def reference_delta_product():
    """Read by its path, since importing the package needs a GPU's compiler."""
    package = Path(find_spec("fla").submodule_search_locations[0])
    module = runpy.run_path(package / "ops/gated_delta_product/naive.py")
    return module["naive_recurrent_gated_delta_product"]


CASES = [
    ("lstm", {}, steps_of_cell),
    ("gru", {}, steps_of_cell),
    *(
        ("attention", {"heads": 2, "positions": positions}, steps_of_attention)
        for positions in ("rotary", "sinusoidal", "learned", "alibi", "none")
    ),
    ("diagonal", {}, steps_of_diagonal),
    ("diagonal", {"negative_eigenvalues": False, "gating": True}, steps_of_diagonal),
    ("delta", {"heads": 2, "negative_eigenvalues": False}, steps_of_delta),
    ("delta", {"heads": 2, "convolution": 0}, steps_of_delta),
    ("delta", {"heads": 1, "convolution": 7, "reflections": 2}, steps_of_delta),
    ("delta", {"heads": 3, "reflections": 3, "gating": True}, steps_of_delta),
]


def assert_agree(ours, theirs, leaves, tolerance):
    """In their values, and in their gradients along a random direction."""
    assert_close = partial(torch.testing.assert_close, rtol=tolerance, atol=tolerance)
    direction = torch.randn_like(ours)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(each, leaves, direction) for each in (ours, theirs)))


@pytest.mark.parametrize("length", [1, 37])
@pytest.mark.parametrize(("name", "settings", "reference"), CASES)
def test_a_mixer_equals_its_steps_in_value_and_gradient(name, settings, reference, length):
    torch.manual_seed(0)
    mixer = MIXERS[name](WIDTH, **settings).double()
    inputs = (2 * torch.randn(3, length, WIDTH, dtype=torch.double)).requires_grad_()
    ours, theirs = mixer(inputs), torch.stack(list(reference(mixer, inputs)), 1)
    # The reference of delta computes in single precision.
    assert_agree(ours, theirs, [inputs, *mixer.parameters()], 1e-3 if name == "delta" else 1e-7)
    parts, state = [], None
    for part in inputs.split(5, 1):
        output, state = mixer.resume(part, state)
        parts.append(output)
    torch.testing.assert_close(torch.cat(parts, 1), ours)


@pytest.mark.parametrize(
    ("width", "settings"),
    [
        (64, {}),
        (10, {"heads": 3, "reflections": 3, "gating": True, "convolution": 2}),
        (40, {"heads": 1, "reflections": 2, "gating": True}),
        (70, {"heads": 1, "convolution": 0}),
    ],
)
def test_delta_on_packed_rows_equals_the_published_recurrence(width, settings):
    torch.manual_seed(0)
    mixer, rows = MIXERS["delta"](width, **settings), [[0] * length for length in (9, 1, 35, 3, 9)]
    packing = Sequences(rows).batch(np.arange(len(rows)), torch.device("cpu")).packing
    inputs = torch.randn(sum(map(len, rows)), width, requires_grad=True)
    theirs = packing.unpad(torch.stack(list(steps_of_delta(mixer, packing.pad(inputs))), 1))
    assert_agree(mixer.forward_packed(inputs, packing), theirs, [inputs, *mixer.parameters()], 2e-3)


@pytest.fixture(scope="module")
def parity():
    return compolab.generate(
        "parity", size=2000, train_lengths="1-20", test_lengths=100, test_rows=30
    )


@pytest.mark.parametrize("negative", [True, False])
def test_only_negative_eigenvalues_track_parity(parity, negative):
    settings = {"mixer": "diagonal", "negative_eigenvalues": negative, "steps": 150, "hidden": 32}
    scores = compolab.train(parity.train, "tagger", test=parity.test, settings=settings).scores
    assert scores["token_accuracy"] > 0.95 if negative else scores["token_accuracy"] < 0.75


def test_with_one_label_a_tagger_reads_the_last_position():
    data = compolab.generate(
        "flip-flop", answer_at="last", size=1000, train_lengths="1-10", test_lengths="5-10"
    )
    scores = compolab.train(data.train, "tagger", test=data.test, settings={"steps": 100}).scores
    assert scores["exact_match"] > 0.95


@pytest.mark.parametrize("convolution", [None, 3])
@pytest.mark.parametrize(
    "mixer", ["lstm,attention", ["diagonal", "delta"], f"{EXAMPLES}/mixer.py:Elman"]
)
def test_a_decoder_writes_from_its_state_what_it_would_from_the_whole_prefix(mixer, convolution):
    data = compolab.generate(
        "reverse", size=200, train_lengths="1-4", test_lengths="1-5", test_rows=12
    )
    settings = {"mixer": mixer, "steps": 40, "hidden": 16, "convolution": convolution}
    model = compolab.make_learner("decoder", settings).fit(data.train)
    number = {symbol: place for place, symbol in enumerate(model.source_symbols, 3)}
    for source, output in zip(data.test.sources, model.predict(data.test.sources), strict=True):
        tokens = [0, *map(number.get, source), 0, *map(number.get, output)]
        whole = Sequences([tokens]).batch(np.arange(1), torch.device("cpu"))
        logits = model.network(whole, np.arange(len(tokens)))[len(source) + 1 : -1, 3:]
        assert (logits.argmax(1) + 3).tolist() == tokens[len(source) + 2 :]


@pytest.fixture
def tagged(cli):
    Path("pairs.tsv").write_text("a b\tx y\nb a a\ty x x\n")
    shutil.copy(EXAMPLES / "mixer.py", "mixer.py")
    return lambda *words: cli("train pairs.tsv --learner tagger --set steps=30", *words)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("--test other.tsv", "other.tsv, line 2: tagger gives one output for each input"),
        ("--set mixer=lsmt", "Did you mean 'lstm'"),
        ("--set reflections=2", "reflections is not a setting of the mixer lstm"),
        ("--set mixer=mixer.py:Elman --set leek=1", "Did you mean 'leak'"),
        ("--set mixer=attention --set hidden=30", "multiple of twice the heads"),
        ("--set mixer=lstm,gru --set layers=1", "2 mixers need"),
    ],
)
def test_a_taggers_mistakes_are_named(tagged, arguments, phrase):
    Path("other.tsv").write_text("a\tx\na b\tx\n")
    assert tagged(arguments).refuses(phrase)


@pytest.mark.parametrize(
    ("result", "phrase"),
    [
        ("inputs.roll(-1, 1)", "Bad is not causal"),
        ("inputs + inputs.mean(0)", "Bad is not causal"),
        ("inputs + self.weight * inputs.flip(1)", "Bad is not causal"),
        (
            "torch.nn.functional.batch_norm(inputs.mT, *self.statistics, training=self.training).mT",
            "Bad is not causal",
        ),
        ("torch.cat((inputs[:, :16], inputs[:, 16:].flip(1)), 1)", "Bad is not causal"),
        (
            "inputs[:, -1]",
            "and not a tensor of the shape (rows=8, length=12, width=64)",
        ),
        ("inputs, None", "gave tuple"),
        ("1 / 0", "bad.py, line 8, in forward: ZeroDivisionError"),
    ],
)
def test_a_users_mixer_is_checked(tagged, result, phrase):
    Path("bad.py").write_text(
        "import torch\nclass Bad(torch.nn.Module):\n    def __init__(self, width):\n"
        "        super().__init__()\n        self.weight = torch.nn.Parameter(torch.zeros(width))\n"
        "        self.statistics = torch.zeros(width), torch.ones(width)\n"
        f"    def forward(self, inputs):\n        return {result}\n"
    )
    Path("pairs.tsv").write_text(f"{'a b ' * 15}\t{'x y ' * 15}\n")
    assert tagged("--set mixer=bad.py:Bad").refuses(phrase)


class Forgetful(torch.nn.Module):
    def __init__(self, width, layers=1, gating="sigmoid", mistake="forgets"):
        super().__init__()
        self.layer, self.given, self.mistake = (
            torch.nn.GRU(width, width, batch_first=True),
            (layers, gating),
            mistake,
        )

    def forward(self, inputs):
        return self.layer(inputs)[0]

    def resume(self, inputs, state):
        outputs, last = self.layer(inputs)
        return outputs, {"forgets": last[0], "rows last": last, "tuple": (last, last)}[self.mistake]


@pytest.mark.parametrize(
    ("mistake", "phrase"),
    [("forgets", "gives other outputs"), ("rows last", "rows first"), ("tuple", "one tensor")],
)
def test_a_wrong_resume_is_refused(mistake, phrase):
    with pytest.raises(compolab.CompolabError, match=f"Forgetful.resume .*{phrase}"):
        compolab.make_learner("decoder", {"mixer": Forgetful, "mistake": mistake}).fit([("a", "b")])


def test_a_mixers_parameter_may_have_one_of_our_names():
    settings = {"mixer": Forgetful, "own_layers": 3, "own_gating": "tanh", "layers": 2, "steps": 1}
    blocks = compolab.make_learner("tagger", settings).fit([("a", "b")]).network.blocks
    assert [block.mixer.given for block in blocks] == [(3, "tanh")] * 2


def test_an_option_passes_over_the_mixers_that_lack_it():
    sweep = {"learner.mixer": ["lstm", "diagonal"], "learner.negative_eigenvalues": [False, True]}
    study = {
        "name": "x",
        "seeds": 1,
        "task": {"kind": "parity"},
        "sweep": sweep,
        "learners": [{"kind": "tagger"}],
    }
    assert [run.learner.get("negative_eigenvalues") for run in plan(load_study(study, {}))] == [
        None,
        False,
        True,
    ]
    runs = plan(load_study("state-tracking", {"reflections": 3}))
    assert {run.learner["mixer"][0] for run in runs if "reflections" in run.learner} == {"delta"}


def test_a_tagger_names_the_odd_row_among_labels(tagged):
    Path("pairs.tsv").write_text("a b\tyes\nb b\tno\na b a\tnot sure\n")
    assert tagged("--target-tokens words").refuses("line 3")


def test_a_saved_model_runs_a_users_mixer_only_while_that_is_unchanged(cli, tagged):
    assert tagged("--set mixer=mixer.py:Elman --set leak=0.25 --out model").status == 0
    assert compolab.load_model("model").network.blocks[0].mixer.leak == 0.25
    Path("mixer.py").write_text(Path("mixer.py").read_text() + "# changed\n")
    assert cli("predict model pairs.tsv").refuses("--mixer")
    assert cli("predict model pairs.tsv --mixer mixer.py:Elman").out == "x y\ny x x\n"


def test_a_study_sweeps_a_users_mixer_and_notices_a_change(tagged):
    def ids():
        overrides = {"sweep.learner.leak": [0, 0.5], "seeds": 1}
        runs = plan(load_study("compare", overrides, mixers=["mixer.py:Elman"]))
        assert {tuple(run.learner["grid"]) for run in runs if "steps" in run.learner} == {
            ("learning_rate",)
        }
        return {run.run_id: run.label for run in runs}

    before = ids()
    Path("mixer.py").write_text(Path("mixer.py").read_text() + "# changed\n")
    assert [label for run_id, label in ids().items() if run_id not in before] == ["Elman"] * 8 * 2
