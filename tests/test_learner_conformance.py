"""What every learner must do."""

import pytest

from compolab import CompolabError, available, generate, load_model, make_learner
from compolab.analysis.metrics import exact_match

# Every learner can be given one-token answers, so this task asks for a word's last symbol.
WORDS = generate("sfst", sampler="permutation", states=1, input_symbols=3, max_length=5, size=200)
TRAIN, TEST = (
    [(source, source[-1:]) for source in rows.sources] for rows in (WORDS.train, WORDS.test)
)
SOURCES, TARGETS = zip(*TEST, strict=True)
TINY = {
    "steps": 200,
    "hidden": 32,
    "embedding": 16,
    "batch_size": 32,
    "learning_rate": 0.02,
    "schedule": "linear",
    "dropout": 0.1,
    "width": 12,
}


def new(kind, seed=0, **changes):
    keys = make_learner(kind).settings_model.model_fields
    return make_learner(
        kind, {key: value for key, value in (TINY | changes).items() if key in keys}, seed=seed
    )


def files(learner, folder):
    learner.save(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module", params=available()["learners"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(kind):
    return new(kind).fit(TRAIN)


def test_it_learns_an_easy_task_unless_it_is_a_baseline(fitted):
    assert exact_match(TARGETS, fitted.predict(SOURCES)) > 0.8 or fitted.is_baseline


def test_predictions_do_not_depend_on_the_batch(fitted):
    sources = [*SOURCES[:12], ("i0",) * 12, ()]
    assert fitted.predict(sources) == [fitted.predict([source])[0] for source in sources]
    assert fitted.predict([]) == []


def test_a_saved_model_predicts_the_same(fitted, tmp_path):
    fitted.save(tmp_path)
    loaded = load_model(tmp_path)
    assert loaded.predict(SOURCES) == fitted.predict(SOURCES)
    assert (loaded.record, loaded.settings) == (fitted.record, fitted.settings)
    with pytest.raises(CompolabError, match="not empty"):
        fitted.save(tmp_path)


def test_fit_starts_afresh_and_one_seed_gives_the_same_bytes(kind, tmp_path):
    used = new(kind, steps=5).fit([("p", "q")]).fit(TRAIN)
    assert files(used, tmp_path / "used") == files(new(kind, steps=5).fit(TRAIN), tmp_path / "new")


@pytest.mark.parametrize("symbol", ["<pad>", "</s>", "@0@", " ", "<no-answer>"])
def test_symbols_never_collide_with_markers(kind, symbol, tmp_path):
    new(kind, steps=15).fit([((symbol,), (symbol,)), ((), (symbol,))]).save(tmp_path)
    assert load_model(tmp_path).predict([(symbol,), (), ("never seen",)])[:2] == [(symbol,)] * 2


def test_mistakes_are_refused(kind, tmp_path):
    with pytest.raises(CompolabError, match="not been fitted"):
        new(kind).predict(["i0"])
    with pytest.raises(CompolabError, match="not been fitted"):
        new(kind).save(tmp_path)
    with pytest.raises(CompolabError, match="no training rows"):
        new(kind).fit([])
    with pytest.raises(CompolabError, match="unknown setting 'colour'"):
        make_learner(kind, {"colour": "red"})
