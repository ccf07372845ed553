"""Every command that writes a folder leaves its old contents or its new, and the user's own files."""

import errno
import io
import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from made_up import fill, outcome

import compolab
from compolab import CompolabError
from compolab.core.files import write_file
from compolab.core.folders import finish_writing, write_folder
from compolab.evaluation.model import write_model
from compolab.report import files as report_files
from compolab.report.contents import read_report

STORED = Path(__file__).with_name("stored") / "format-1-from-0.3.0"
PAIRS = [("a", "x"), ("a a", "x x"), ("b", "y"), ("", "")]
USERS = {"notes.txt": b"mine", "tables/profile-2.tex": b"also mine", ".draft.tmp": b"mine too"}


def contents(folder, *, with_hidden=True):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return {name: data for name, data in files.items() if with_hidden or ".compolab." not in name}


def put(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def before_each_write(patch, action):
    """Call `action` whenever a file or a folder is about to be made, renamed or removed."""
    is_acting = False

    def watch(module, name, is_write=lambda *_, **__: True):
        original = getattr(module, name)

        def watched(*arguments, **keywords):
            nonlocal is_acting
            if not is_acting and is_write(*arguments, **keywords):
                is_acting = True
                try:
                    action()
                finally:
                    is_acting = False
            return original(*arguments, **keywords)

        patch.setattr(module, name, watched)

    for name in ("rename", "replace", "unlink", "mkdir", "rmdir", "fsync"):
        watch(os, name)
    watch(io, "open", lambda file, mode="r", *_, **__: "w" in mode)


def small_study(folder, *learners):
    tables = [{"kind": kind} for kind in learners]
    document = {"name": "small", "task": {"kind": "sfst"}, "learners": tables}
    return fill(folder, document, lambda run: outcome(len(run.label) / 20, {}))


# Each of these leaves the old contents in `out`, and returns what writes the new ones.


def generating_anew(out, patch):
    data = compolab.generate("sfst", size=20)
    return lambda: data.save(out)


def generating_over(out, patch):
    compolab.generate("sfst", size=20).save(out)
    put(out, USERS)
    data = compolab.generate("copy", size=20, test_rows=2)
    return lambda: data.save(out, overwrite=True)


def training(out, patch):
    return lambda: compolab.train(PAIRS, "ostia", test=PAIRS, out=out, progress=False)


def training_into_an_empty_folder(out, patch):
    out.mkdir()
    return training(out, patch)


def extracting(out, patch):
    out.mkdir()
    patch.setattr("compolab.api.inspection.render", lambda machine, _: b"a drawing")
    sources = ["a " * length for length in range(1, 11)]
    return lambda: compolab.extract(
        lambda given: given, sources, out=out, questions=100, progress=False
    )


def keeping_a_model_again(out, patch):
    compolab.make_learner("ostia").fit(PAIRS).save(out)
    put(out, USERS)
    model = compolab.make_learner("lookup").fit(PAIRS)
    return lambda: write_model(model, out, "replace")


def reporting(out, patch):
    patch.setattr(report_files, "format_page", lambda _, files: " ".join(files))
    patch.setattr(report_files, "chart_files", lambda chart: {"svg": str(chart.data)})
    patch.setattr(report_files, "table_files", lambda table: {"tex": str(table.content.rows)})
    report_files.write_report(read_report(small_study(out, "lookup", "ostia")))
    put(out, USERS | {"results.csv": b"sorted by hand"})
    report = read_report(small_study(out, "lookup"))
    return lambda: report_files.write_report(report)


@pytest.fixture(
    params=[
        generating_anew,
        generating_over,
        training,
        training_into_an_empty_folder,
        extracting,
        keeping_a_model_again,
        reporting,
    ]
)
def command(request, tmp_path, monkeypatch):
    """A folder, the call that writes it, and a function that puts its old contents back."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    write = request.param(out := tmp_path / "out", monkeypatch)
    existed, old = out.exists(), contents(out)

    def restore():
        shutil.rmtree(out, ignore_errors=True)
        if existed:
            out.mkdir()
        put(out, old)

    return out, write, restore


def test_a_kill_at_any_write_leaves_the_old_or_the_new(command, tmp_path, monkeypatch):
    out, write, restore = command
    old, states = contents(out), []
    with monkeypatch.context() as patch:
        before_each_write(patch, lambda: states.append(contents(out)))
        write()
    new = contents(out)
    assert (len(states) > 10, new != old) == (True, True)
    assert old.items() & USERS.items() <= new.items()
    for state in (state for place, state in enumerate(states) if state not in states[:place]):
        restore()
        for name in old:
            (out / name).unlink()
        put(out, state)
        # Even before compolab sees the folder again, old files never stand beside new ones.
        seen = contents(out, with_hidden=False).items()
        assert old.items() & USERS.items() <= seen
        assert seen <= old.items() or seen <= new.items()
        finish_writing(out)
        if contents(out, with_hidden=False) == old:
            write()
        assert contents(out) == new or contents(out) == new | {".compolab.lock": b""}


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_interruption_at_any_write_leaves_the_old_or_the_new(command, monkeypatch, error):
    out, write, restore = command
    old = contents(out)
    write()
    new, outcomes = contents(out), set()
    for moment in count():
        restore()
        writes = count()

        def interrupt(writes=writes, moment=moment):
            if next(writes) == moment:
                raise error

        with monkeypatch.context() as patch:
            before_each_write(patch, interrupt)
            with suppress(KeyboardInterrupt, CompolabError):
                write()
        left = contents(out, with_hidden=False)
        assert left in (old, new)
        outcomes.add(left == new)
        if next(writes) <= moment:
            break
    assert outcomes == {False, True}


@pytest.mark.parametrize("reader", ["read_pairs", "load_model", "read_att"])
def test_a_reader_completes_what_a_killed_writer_left(tmp_path, monkeypatch, reader):
    (out := tmp_path / "out").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("compolab.core.folders._put_in_place", lambda _: None)
        if reader == "read_pairs":
            compolab.generate("sfst", size=20).save(out)
        else:
            compolab.make_learner("ostia").fit(PAIRS).save(out)
    assert not contents(out, with_hidden=False)
    if reader == "read_pairs":
        assert len(compolab.read_pairs(out / "train.tsv")) == 16
    elif reader == "load_model":
        assert compolab.load_model(out).predict(["b"]) == [("y",)]
    else:
        assert compolab.fst.read_att(out).apply("b") == ("y",)


def test_a_machine_never_stands_beside_another_machines_symbols(tmp_path, monkeypatch):
    def visible():
        return {name: data for name, data in contents(tmp_path).items() if name[0] != "."}

    old, new = (compolab.fst.Transducer([(0, symbol, symbol, 0)], {0: ""}) for symbol in "ab")
    compolab.fst.write_att(old, tmp_path / "m.att")
    states = [visible()]
    with monkeypatch.context() as patch:
        before_each_write(patch, lambda: states.append(visible()))
        compolab.fst.write_att(new, tmp_path / "m.att", overwrite=True)
    for state in states:
        assert "m.att" in state
        assert state.items() <= states[0].items() or state.items() <= visible().items()


def test_a_new_data_set_removes_the_old_machine_but_not_an_edited_file(cli):
    cli("generate sfst --size 20 --out data")
    Path("data/machine.isyms").write_text("edited")
    assert cli("generate copy --size 20 --out data --overwrite").status == 0
    cli("generate copy --size 20 --out fresh")
    assert contents("data") == contents("fresh") | {"machine.isyms": b"edited"}


def test_a_data_set_without_a_record_is_generated_again_and_loses_nothing(tmp_path):
    data = compolab.generate("sfst", size=20)
    data.save(tmp_path)
    new = contents(tmp_path)
    document = json.loads(new["dataset.json"])
    del document["files_sha256"]
    put(tmp_path, earlier := {"dataset.json": json.dumps(document).encode()})
    data.save(tmp_path)
    assert contents(tmp_path) == new
    put(tmp_path, earlier)
    compolab.generate("copy", size=20).save(tmp_path, overwrite=True)
    assert contents(tmp_path).keys() >= new.keys()


def test_a_record_cannot_remove_a_file_outside_its_folder(tmp_path):
    write_folder(tmp_path / "out", {Path("a"): "text"}, "record.json", {})
    (tmp_path / "a").write_text("text")
    record = tmp_path / "out/record.json"
    record.write_text(record.read_text().replace('"a"', '"../a"'))
    write_folder(tmp_path / "out", {}, "record.json", {}, "replace")
    assert (tmp_path / "a").exists()


def test_a_report_removes_only_its_own_and_keeps_what_was_edited(tmp_path, monkeypatch):
    write = reporting(tmp_path, monkeypatch)
    old = contents(tmp_path)
    write()
    new = contents(tmp_path)
    removed = old.keys() - new.keys()
    assert removed
    assert removed < json.loads(old[".report-files.json"])["files_sha256"].keys()
    assert USERS.items() <= new.items()
    assert new["results.csv"].startswith(b"run_id")
    (kept,) = tmp_path.glob("results.*.csv")
    write()
    assert (kept.read_bytes(), contents(tmp_path)) == (b"sorted by hand", new)


def test_a_report_without_a_record_removes_nothing(tmp_path, monkeypatch):
    write = reporting(tmp_path, monkeypatch)
    (tmp_path / ".report-files.json").unlink()
    old = contents(tmp_path)
    write()
    assert contents(tmp_path).keys() == old.keys() | {".report-files.json"}
    assert USERS.items() <= contents(tmp_path).items()


def test_a_model_is_saved_beside_files_that_came_during_training(tmp_path):
    out = tmp_path / "model"
    compolab.train(PAIRS, "ostia", test=PAIRS, out=out, progress=lambda *_: put(out, USERS))
    assert USERS.items() <= contents(out).items()
    (out / "notes.txt").write_text("and is not part of the model")
    assert compolab.load_model(out).predict(["b"]) == [("y",)]


def test_a_model_whose_folder_another_took_is_saved_elsewhere(tmp_path):
    out, other = tmp_path / "model", compolab.make_learner("lookup").fit([("b", "other")])
    with pytest.raises(CompolabError) as raised:
        compolab.train(
            PAIRS, "ostia", test=PAIRS, out=out, progress=lambda *_: out.exists() or other.save(out)
        )
    (spare,) = tmp_path.glob("model-*")
    assert str(spare) in str(raised.value)
    predictions = [compolab.load_model(folder).predict(["b"]) for folder in (out, spare)]
    assert predictions == [[("other",)], [("y",)]]


def test_a_model_that_its_disk_has_no_room_for_is_saved_on_another(tmp_path, monkeypatch):
    def write_unless_full(path, content):
        if path.is_relative_to(tmp_path / "full"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write_file(path, content)

    monkeypatch.setattr("compolab.evaluation.model_folder.write_file", write_unless_full)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(CompolabError):
        compolab.train(PAIRS, "lookup", out=tmp_path / "full/model", progress=False)
    (spare,) = tmp_path.glob("model-*")
    assert compolab.load_model(spare).predict(["b"]) == [("y",)]
    assert not contents(tmp_path / "full")


def test_a_refused_study_leaves_files_that_came_meanwhile(tmp_path):
    store = small_study(tmp_path / "first", "lookup")
    study, store = store.read().study, type(store)(tmp_path / "out")

    def refuse():
        with store.claimed(study):
            put(store.folder, {"models/mine.txt": b"mine"})
            raise CompolabError("refused")

    with pytest.raises(CompolabError):
        refuse()
    assert (store.folder / "models/mine.txt").read_bytes() == b"mine"


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=4))


def test_an_edited_model_does_not_load(tmp_path):
    compolab.make_learner("lookup").fit([("a", "dog"), ("\ud800", "é")]).save(tmp_path)
    edit(path := tmp_path / "model.json", lambda _: None)
    assert compolab.load_model(tmp_path).predict(["a"]) == [("dog",)]
    path.write_text(path.read_text().replace("dog", "cat"))
    with pytest.raises(CompolabError, match=r"model\.json"):
        compolab.load_model(tmp_path)
    edit(path, lambda document: document.pop("sha256"))
    assert compolab.load_model(tmp_path).predict(["a"]) == [("cat",)]


@pytest.mark.parametrize(
    ("pattern", "change"),
    [
        ("runs/*.json", lambda run: run["scores"].update(exact_match=1)),
        ("study.json", lambda index: index["runs"][0].update(label="mine")),
    ],
)
def test_an_edited_study_or_result_is_refused(tmp_path, pattern, change):
    small_study(tmp_path, "lookup")
    assert "sha256" not in compolab.load_results(tmp_path).columns
    edit(path := next(tmp_path.glob(pattern)), change)
    with pytest.raises(CompolabError, match=path.name):
        compolab.load_results(tmp_path)


@pytest.mark.parametrize("has_digests", [True, False])
def test_a_record_is_not_accepted_under_another_runs_id(tmp_path, has_digests):
    if has_digests:
        small_study(tmp_path, "lookup", "ostia")
    else:
        shutil.copytree(STORED / "study", tmp_path, dirs_exist_ok=True)
    first, second, *_ = tmp_path.glob("runs/*.json")
    shutil.copy(first, second)
    with pytest.raises(CompolabError, match=f"{second.name}.*{first.stem}"):
        compolab.load_results(tmp_path)
