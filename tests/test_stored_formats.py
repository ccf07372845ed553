"""What an earlier release stored still opens whole. The files in stored/ are never regenerated."""

import shutil
from pathlib import Path

import polars as pl
import pytest

import compolab


@pytest.fixture(params=sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda p: p.name)
def stored(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_models_predict_what_they_did(cli, stored):
    inputs = {"gru": "relations/test.tsv", "words": "words.csv"}
    models = sorted(stored.glob("*.predicted"))
    assert len(models) == 3
    for model in models:
        outcome = cli("predict", model.stem, inputs.get(model.stem, "sfst/test.tsv"))
        assert outcome.out == model.read_text(), model.stem


def test_data_sets_are_read_and_generated_as_they_were(stored):
    made = {
        "sfst": {"states": 2, "input_symbols": 3, "size": 30, "max_length": 5},
        "relations": {"draws": 4, "train_complexities": [1, 2], "test_complexities": [1, 3]},
    }
    for task, settings in made.items():
        data, read = (
            compolab.generate(task, **settings),
            compolab.read_pairs(stored / task / "test.tsv"),
        )
        assert (read.pairs, read.complexities) == (data.test.pairs, data.test.complexities)


def test_a_study_keeps_its_runs_and_its_table(cli, stored):
    before = pl.read_csv("study/results.csv")
    assert "0 to do, 4 already done" in cli("run study.toml --out study").err
    assert pl.read_csv("study/results.csv").select(before.columns).equals(before)
