"""What makes a comparison fair: one backbone, matched weights, honest tuning, and no idle settings."""

import shutil
from pathlib import Path

import pytest
import torch

import compolab
from compolab.studies.plan import plan
from compolab.studies.study_files import load_study

ELMAN = f"{Path(__file__).parents[1]}/examples/mixer.py:Elman"
PAIRS = [("a b", "x y")]


class EightHeads(torch.nn.Module):
    """Its width can be anything until it runs."""

    heads = 8

    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, width)

    def forward(self, inputs):
        return self.layer(inputs).unflatten(2, (self.heads, -1)).softmax(3).flatten(2)


@pytest.mark.parametrize("wanted", [9_000, 100_000])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("tagger", {"mixer": "gru"}),
        ("tagger", {"mixer": "delta", "heads": 8, "layers": 2}),
        ("tagger", {"mixer": EightHeads}),
        ("decoder", {"mixer": "attention", "heads": 8}),
        ("lstm-small", {}),
        ("transformer", {}),
    ],
)
def test_weights_are_matched_and_recorded(kind, settings, wanted, tmp_path):
    model = compolab.make_learner(kind, settings | {"steps": 1, "match_weights": wanted}).fit(PAIRS)
    weights, details = sum(map(torch.numel, model.network.parameters())), model.record.details
    assert model.record.weights == weights == pytest.approx(wanted, rel=0.05)
    assert (details["weights_wanted"], details["width"] > 0) == (wanted, True)
    if settings.get("mixer") is not EightHeads:
        model.save(tmp_path)
        assert compolab.load_model(tmp_path).predict(["a b"]) == model.predict(["a b"])


def test_weights_that_cannot_be_matched_get_a_note(cli):
    Path("pairs.tsv").write_text("a b\tx y\n")
    settings = "--set mixer=attention --set positions=learned --set match_weights=1000"
    assert "nearest to 1000" in cli("train pairs.tsv --learner tagger --set steps=1", settings).err


@pytest.mark.parametrize(
    ("settings", "size", "grows"),
    [
        ({"mixer": "lstm"}, 2 * 16, False),
        ({"mixer": "diagonal", "layers": 2, "convolution": 4}, 2 * (16 + 3 * 16), False),
        ({"mixer": "delta", "heads": 2, "convolution": 0}, 2 * 8 * 8, False),
        (
            {"mixer": "attention"},
            2 * 16 * 3,
            True,
        ),  # a key and a value for each token and the start
    ],
)
def test_the_state_size_is_what_a_block_carries(settings, size, grows):
    model = compolab.make_learner("tagger", settings | {"steps": 1, "hidden": 16}).fit(PAIRS)
    assert (model.record.details["state_size"], model.record.details["state_grows"]) == (
        size,
        grows,
    )


def test_compare_gives_every_tagger_the_same_backbone_and_yours_too():
    runs = plan(load_study("compare", {"seeds": 1}, mixers=[f"mine={ELMAN}"]))
    taggers = [run for run in runs if run.learner["kind"] == "tagger"]
    keys = ("layers", "convolution", "hidden", "steps", "batch_size")
    assert len({tuple(run.learner[key] for key in keys) for run in taggers}) == 1
    assert (taggers[0].learner["layers"] >= 2, "mine" in {run.label for run in runs}) == (
        True,
        True,
    )


def test_attention_recalls_on_the_backbone_of_compare():
    backbone = load_study("compare", {}).backbone
    data = compolab.generate("mqar", pairs=3, keys=8, values=8, size=3000, test_rows=100)
    settings = backbone | {"mixer": "attention", "steps": 250, "hidden": 32}
    scores = compolab.train(data.train, "tagger", test=data.test, settings=settings).scores
    assert scores["token_accuracy"] > 0.95


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [
        ("epochs=3", "epochs would do nothing, since steps is"),
        ("hidden=128 --set match_weights=9000", "hidden would do nothing"),
        ("measure=mse", "needs integers"),
        ("mixer=gru", "Add a tagger with --mixer"),
        ("convolution=100", "64"),
        ("dev_share=0.3", "dev_share would do nothing"),
        ("curriculum_epochs=9", "curriculum_epochs would do nothing"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(cli, setting, phrase):
    assert cli("run compare --out out --dry-run --set", setting).refuses(phrase)


def test_a_task_is_set_by_its_label():
    runs = plan(load_study("compare", {"seeds": 1, "mqar.pairs": 4}))
    assert {run.task["pairs"] for run in runs if run.task["kind"] == "mqar"} == {4}


def test_the_backbone_and_the_grid_can_be_set():
    changes = {
        "backbone.layers": 3,
        "grid.learning_rate": [0.1, 0.2],
        "transformer.grid.heads": [1, 2],
    }
    learners = {run.label: run.learner for run in plan(load_study("compare", changes))}
    assert learners["transformer"]["grid"] == {"heads": [1, 2], "learning_rate": [0.1, 0.2]}
    assert (learners["tagger lstm"]["layers"], learners["lstm-small"]["layers"]) == (3, 1)


def test_weights_are_matched_for_heads_that_the_usual_width_would_break():
    class SixHeads(EightHeads):
        heads = 6

    settings = {"mixer": SixHeads, "match_weights": 30_000, "steps": 1}
    scores = compolab.train(PAIRS, "tagger", settings=settings).scores
    assert (scores["width"] % 6, scores["weights"]) == (0, pytest.approx(30_000, rel=0.05))


def test_frontier_takes_a_labelled_mixer(cli):
    shutil.copy(ELMAN.partition(":")[0], "mixer.py")
    flags = "--machines 1 --set steps=2 --set size=300 --set max_length=6 --workers 1 --out out"
    assert cli("frontier --mixer mine=mixer.py:Elman", flags).status == 0
    assert set(compolab.load_results("out")["learner"]) == {"mine"}


TUNED = """
class Tuned:
    def __init__(self, knob=0, right=""):
        self.right = int(right.split()[knob])

    def fit(self, train, dev=None):
        self.known = dict(dev[: self.right])

    def predict(self, sources):
        return [self.known.get(source, ("?",)) for source in sources]
"""


def tuned(tmp_path, right, knobs=(0, 1, 2)):
    """The one run of a learner that gets as many of 40 dev rows right as `right` says for its knob."""
    (tmp_path / "tuned.py").write_text(TUNED)
    learner = {"kind": f"{tmp_path}/tuned.py:Tuned", "right": right, "grid": {"knob": list(knobs)}}
    task = {"kind": "copy", "size": 400, "train_lengths": "9", "test_rows": 5}
    study = {"name": "s", "seeds": 1, "task": task, "learners": [learner]}
    return compolab.run_study(study, tmp_path / "out", workers=1).row(0, named=True)


@pytest.mark.parametrize("knobs", [(0, 1, 2), (2, 0, 1)])
def test_neither_order_nor_one_lucky_row_decides_a_grid(tmp_path, knobs):
    run = tuned(tmp_path, "21 20 20", knobs)
    assert (run["chosen.knob"], run["grid_ties"], bool(run.get("grid_edges"))) == (1, 2, False)


def test_a_clear_winner_at_the_edge_is_said_to_be_there(tmp_path):
    run = tuned(tmp_path, "5 20 35")
    assert (run["chosen.knob"], run["grid_ties"], "knob" in run["grid_edges"]) == (2, 0, True)


@pytest.mark.parametrize(
    ("task", "learner", "released_id", "is_kept"),
    [
        ("parity", {"kind": "tagger"}, "rb5affd21c185", True),
        ("flip-flop", {"kind": "window"}, "rb7e7f4b22faf", False),
        ("even-pairs", {"kind": "window"}, "rb77835befd51", False),
        ("parity", {"kind": "tagger", "mixer": "delta"}, "r1d39a1295d69", False),
        ("parity", {"kind": "tagger", "match_weights": 20_000}, "rf3293b71e22e", False),
        ("parity", {"kind": "tagger", "grid": {"hidden": [8, 16]}}, "r293c4c7065d9", True),
    ],
)
def test_a_run_of_an_older_definition_is_not_taken_for_a_new_one(
    task, learner, released_id, is_kept
):
    """The ids are those that 0.4.0 gave these runs."""
    study = {"name": "s", "seeds": 1, "task": {"kind": task}, "learners": [learner]}
    (run,) = plan(load_study(study, {}))
    assert (run.run_id == released_id) == is_kept
