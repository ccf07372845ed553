"""Opening a fitted model: the machine that it computes, and what its hidden states hold."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

from compolab.api.data import as_options
from compolab.api.predictions import UnseenSymbols
from compolab.api.progress import fitting_progress
from compolab.core.errors import CompolabError, notes
from compolab.core.files import PathLike
from compolab.core.folders import require_unused_folder, write_folder
from compolab.core.progress import Progress
from compolab.core.symbols import Tokens, as_tokens
from compolab.core.user_code.calls import users_code
from compolab.data.codec import Codec
from compolab.data.dataset import Dataset
from compolab.data.options import ReadOptions
from compolab.data.pipes import stream_sources
from compolab.data.tokens import splitter
from compolab.evaluation import probes
from compolab.evaluation.extraction import extractor
from compolab.evaluation.extraction.extractor import ExtractionSettings, as_reference
from compolab.evaluation.model import Model, load_model
from compolab.fst import Transducer, read_att, to_dot
from compolab.fst.att_writer import att_files
from compolab.fst.diagrams import render
from compolab.report.terminal.extraction import extraction_sheet
from compolab.report.terminal.probe import probe_sheet
from compolab.tasks.arithmetic import running_values

__all__ = ["ExtractionSettings", "extract", "extraction_sheet", "probe", "probe_sheet"]

Inputs = PathLike | Iterable[str | Iterable[str]]
"""A file that `predict` could read, a data set, or sources as text or tokens."""

_MOST_DRAWN = 150
"""Transitions. Graphviz takes long over more, for a picture that nobody could read."""


@dataclass(frozen=True)
class Extracted:
    """A minimal machine, and the figures that `compolab extract --json` prints."""

    machine: Transducer
    scores: dict[str, Any]


def _read(inputs: Inputs, codec: Codec, options: ReadOptions) -> list[Tokens]:
    if isinstance(inputs, str | OsPath):
        return list(chain.from_iterable(stream_sources(inputs, options, codec.layout)))
    if isinstance(inputs, Dataset):
        return inputs.sources
    split = splitter(options.source_tokens)
    sources = [split(source) if isinstance(source, str) else tuple(source) for source in inputs]
    for number, source in enumerate(sources, 1):
        if not all(isinstance(token, str) and token for token in source):
            raise CompolabError(f"input {number}: tokens must be non-empty strings, in {source!r}")
    return sources


def _sources(inputs: Inputs, codec: Codec, options: ReadOptions) -> list[Tokens]:
    if not (sources := _read(inputs, codec, options)):
        raise CompolabError(
            f"{inputs} has no inputs" if isinstance(inputs, str | OsPath) else "there are no inputs"
        )
    if codec.source_symbols is not None:
        UnseenSymbols(codec.source_symbols).count(sources).note("inputs")
    return sources


def _reference(machine: PathLike | Transducer | None, sources: list[Tokens]) -> Transducer | None:
    reference = read_att(machine) if isinstance(machine, str | OsPath) else machine
    return reference and as_reference(reference, sources)


def _predictor(model: Any) -> Callable[[list[Tokens]], Sequence[Tokens | None]]:
    if isinstance(model, Model):
        return model.predict
    if not callable(predict := getattr(model, "predict", model)):
        raise CompolabError(f"{model!r:.60} is no model: it must be a function, or have predict")

    def checked(sources: list[Tokens]) -> list[Tokens | None]:
        with users_code("predict"):
            outputs = [
                None if output is None else as_tokens(output) for output in predict(list(sources))
            ]
        if len(outputs) != len(sources):
            raise CompolabError(
                f"predict gave {len(outputs):,} outputs for {len(sources):,} sources"
            )
        if not all(
            isinstance(token, str) and token for output in outputs for token in output or ()
        ):
            raise CompolabError("each output of predict must be a sequence of strings, or None")
        return outputs

    return checked


def _save(folder: Path, extracted: Extracted) -> None:
    files: dict[Path, str | bytes] = {
        **att_files(extracted.machine, Path("machine.att")),
        Path("machine.dot"): to_dot(extracted.machine),
    }
    if len(extracted.machine.transitions) <= _MOST_DRAWN:
        try:
            files[Path("machine.svg")] = render(extracted.machine, "svg")
        except CompolabError as error:
            notes.warning("The drawing is only in machine.dot: %s", error)
    write_folder(folder, files, "extraction.json", extracted.scores)


def extract(
    model: Any,
    inputs: Inputs,
    *,
    machine: PathLike | Transducer | None = None,
    out: PathLike | None = None,
    reading: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Progress | bool = True,
    **settings: Any,
) -> Extracted:
    """The minimal transducer that agrees best with a model, found from its predictions alone.

    Parameters
    ----------
    model
        A fitted model, its folder, or any function or object whose `predict` maps a list of sources
        to their outputs.
    inputs
        At least 10 different sources: a file that `predict` could read, a data set, or a list.
    machine
        A reference transducer or its file, which is used only to judge the result.
    out
        A new or empty folder for the machine, its drawing and its scores.
    reading
        The options of `read_pairs`, in place of those that the model was trained with.
    seed
        The seed of the further sources that the model is asked about.
    progress
        Whether to show progress, or a function that takes the steps done, all steps and a remark.
    **settings
        The limits `questions` and `most_states`.

    Returns
    -------
    Extracted
        The `machine`, and its `scores` as `compolab extract --json` prints them.

    Examples
    --------
    >>> def copy(sources):
    ...     return sources
    >>> sources = ["a " * count for count in range(1, 11)]
    >>> extract(copy, sources, questions=200, progress=False).machine.states
    1
    """
    limits = ExtractionSettings.parse(settings, "extract")
    if out is not None:
        require_unused_folder(out)
    model = load_model(model) if isinstance(model, str | OsPath) else model
    predict, codec = _predictor(model), model.codec if isinstance(model, Model) else Codec()
    if codec.has_unscored and machine is None:
        raise CompolabError(
            "the model was trained with unscored positions, at which its outputs mean nothing. "
            "Give --machine, which says where those are."
        )
    options = as_options(reading).over(codec.reading)
    sources = _sources(inputs, codec, options)
    reference = _reference(machine, sources)
    with fitting_progress(progress, "extract") as report_progress:
        learned, record = extractor.extract(
            predict,
            sources,
            limits,
            reference=reference,
            reading=options,
            seed=seed,
            progress=report_progress,
        )
    extracted = Extracted(learned, record.model_dump(mode="json"))
    if out is not None:
        _save(Path(out), extracted)
    return extracted


def _states(machine: Transducer, sources: Sequence[Tokens]) -> dict[Tokens, list[int]]:
    """The state after each token, for the sources that the machine can read to their end."""
    paths = {source: machine.path(source) for source in sources}
    states = {
        source: [machine.transitions[arc].next_state for arc in path]
        for source, path in paths.items()
        if len(path) == len(source)
    }
    if lost := len(paths) - len(states):
        notes.warning("%d of %d sources leave the machine, and are left out.", lost, len(paths))
    return states


def _aligned_outputs(machine: Transducer, sources: Iterable[Tokens]) -> dict[Tokens, Tokens] | None:
    """What the machine writes while it reads each source, if that is one token for each."""
    if machine.initial_output or any(len(arc.output) != 1 for arc in machine.transitions):
        return None
    return {
        source: tuple(machine.transitions[arc].output[0] for arc in machine.path(source))
        for source in sources
    }


def _values(sources: Sequence[Tokens]) -> dict[Tokens, list[int]]:
    try:
        return {source: running_values(source) for source in sources if source}
    except CompolabError as error:
        raise CompolabError(
            f"give --machine to read out its states. Without it, the sources must be arithmetic: {error}"
        ) from error


def probe(
    model: Model | PathLike,
    inputs: Inputs,
    *,
    machine: PathLike | Transducer | None = None,
    reading: Mapping[str, Any] | None = None,
    seed: int = 0,
    progress: Progress | bool = True,
) -> dict[str, Any]:
    """How well a linear probe of each layer gives the `machine`'s state, trained and untrained.

    Parameters
    ----------
    model
        A fitted model that has hidden states, or its folder.
    inputs
        At least 20 different sources: a file that `predict` could read, a data set, or a list.
    machine
        A transducer or its file. Without one, the sources must be arithmetic expressions, and their
        running value is read.
    reading
        The options of `read_pairs`, in place of those that the model was trained with.
    seed
        The seed that chooses the held-out sources.
    progress
        Whether to show progress, or a function that takes the steps done, all steps and a remark.

    Returns
    -------
    dict
        What `compolab probe --json` prints. Each of its `layers` has a `score` and a `control`.

    Examples
    --------
    >>> from compolab import generate, make_learner
    >>> data = generate("parity", size=50, train_lengths="1-8", test_rows=5)
    >>> model = make_learner("tagger", {"steps": 1, "hidden": 8}).fit(data.train)
    >>> scores = probe(model, data.train, machine=data.machine, progress=False)
    >>> [layer["layer"] for layer in scores["layers"]]
    ['embedding', '1']
    """
    fitted = load_model(model) if isinstance(model, str | OsPath) else model
    if not isinstance(fitted, Model):
        raise CompolabError(f"{model!r:.60} is no model from train or load_model")
    sources = _sources(inputs, fitted.codec, as_options(reading).over(fitted.codec.reading))
    reference = _reference(machine, sources)
    labels = _states(reference, sources) if reference else _values(sources)
    outputs = _aligned_outputs(reference, labels) if reference else None
    with fitting_progress(progress, "probe") as report_progress:
        target: probes.Target = "state" if reference else "value"
        scores = probes.probe(fitted, labels, target, seed, report_progress, outputs)
    return scores.model_dump(mode="json")
