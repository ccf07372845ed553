"""The commands `train`, `predict` and `check`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from compolab import api
from compolab.api.training import note_unseen_symbols
from compolab.cli.display import fitting_display
from compolab.cli.options import Assignments, Device, Inputs, Json, Learner, Seed, with_flags
from compolab.cli.output import print_json, print_outputs
from compolab.cli.scores import print_scores
from compolab.core.errors import notes
from compolab.core.settings import parse_assignments
from compolab.core.symbols import plain_text
from compolab.core.text import STANDARD_INPUT
from compolab.data.options import ReadOptions
from compolab.data.reading import read_sources
from compolab.report.groups import is_fitted

_SOME_CHECK_FAILED = 1


@with_flags(ReadOptions)
def train(
    rows: Annotated[str, Parameter(name="TRAIN", allow_leading_hyphen=True)],
    /,
    *,
    learner: Learner,
    test: str | None = None,
    dev: str | None = None,
    out: Path | None = None,
    seed: Seed = 0,
    threads: int = 1,
    device: Device = "auto",
    assignments: Annotated[
        Assignments,
        Parameter(help="Change a setting, such as steps=500. `compolab list NAME` shows them."),
    ] = (),
    json: Json = False,
    **reading: Any,
) -> None:
    """Fit one learner on a file of pairs, and score it.

    Parameters
    ----------
    rows
        Pairs: TSV, CSV, JSON Lines, xlsx, SCAN's lines, or .src and .tgt files.
    test
        Pairs to score on. Training never sees them.
    dev
        Pairs for the learning curve and for early stopping.
    out
        A new folder to save the model in.
    threads
        Threads for PyTorch. To use many cores, run a study.
    """
    settings = parse_assignments(assignments)
    with fitting_display(learner.rpartition(":")[2]) as progress:
        scores = api.train(
            rows,
            learner,
            test=test,
            dev=dev,
            settings=settings,
            reading=reading,
            out=out,
            seed=seed,
            threads=threads,
            device=device,
            progress=progress,
        ).scores
    if json:
        print_json({"learner": learner, "seed": seed, **scores})
    else:
        print_scores(scores, out)
    if scores["steps"] and not is_fitted(scores):
        notes.warning("The model never fitted its training rows. It may need more steps.")


@with_flags(ReadOptions)
def predict(
    model: Path,
    file: Inputs = STANDARD_INPUT,
    /,
    *,
    beam_size: int | None = None,
    learner: str | None = None,
    device: Device = "auto",
    **reading: Any,
) -> None:
    """Print a saved model's output for each input line.

    Parameters
    ----------
    model
        The folder that `train --out` wrote.
    beam_size
        Decode with a beam of this width, in place of the model's own setting.
    learner
        Your own learner's file.py:Class, if it has moved or changed since training.
    """
    fitted = api.load_model(model, device=device, beam_size=beam_size, learner=learner)
    options = ReadOptions.parse(reading, "predict").over(fitted.reading)
    sources = read_sources(file, options, fitted.layout)
    if fitted.source_symbols is not None:
        note_unseen_symbols(fitted.source_symbols, sources, "inputs")
    outputs = fitted.predict(sources)
    print_outputs(outputs, options.target_tokens)
    if cut_off := fitted.count_cut_off(sources, outputs):
        notes.warning("%d of %d outputs were cut off at the decoding limit.", cut_off, len(outputs))


def check(
    learner: Learner,
    /,
    *,
    assignments: Annotated[
        Assignments, Parameter(help="Change a setting, such as steps=500.")
    ] = (),
    device: Device = "auto",
    json: Json = False,
) -> int:
    """Run the conformance suite on a learner."""
    problems = api.check_learner(learner, parse_assignments(assignments), device=device)
    if json:
        print_json({"passed": not any(problems.values()), "checks": problems})
    else:
        for claim, problem in problems.items():
            print(
                f"FAILED  {claim}\n        But {plain_text(problem)}"
                if problem
                else f"ok      {claim}"
            )
    return _SOME_CHECK_FAILED if any(problems.values()) else 0
