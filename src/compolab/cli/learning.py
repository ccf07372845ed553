"""The commands `train` and `predict`."""

import textwrap
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from compolab import api
from compolab.cli.display import fitting_display
from compolab.cli.options import Assignments, Device, Inputs, Json, Seed
from compolab.cli.output import print_facts, print_json, print_outputs, print_table
from compolab.core.errors import notes
from compolab.core.settings import parse_assignments
from compolab.core.text import STANDARD_INPUT
from compolab.data.reading import read_sources
from compolab.report.groups import is_fitted
from compolab.report.summary import MISSING, percent, plural, quantity

_LENGTH_BANDS = 10
_RARE_LINES_SHOWN = 10


def _print_by_length(by_length: list[dict[str, Any]]) -> None:
    shortest, longest = by_length[0]["length"], by_length[-1]["length"]
    width = (longest - shortest) // _LENGTH_BANDS + 1
    table = []
    for _, band in groupby(by_length, lambda entry: (entry["length"] - shortest) // width):
        entries = list(band)
        rows = sum(entry["rows"] for entry in entries)
        right = sum(round(entry["rows"] * entry["exact_match"]) for entry in entries)
        ends = dict.fromkeys(str(entry["length"]) for entry in (entries[0], entries[-1]))
        table.append(["–".join(ends), f"{rows:,}", percent(right / rows)])
    print()
    print_table(["target length", "test rows", "exact match"], table, text_columns=0)


def _print_by_complexity(entries: list[dict[str, Any]]) -> None:
    headings = ["complexity", "trained", "test rows", "also in training", "exact match", "MSE"]
    columns = len(headings) - (entries[0]["mse"] is None)
    rows = (
        [
            str(entry["complexity"]),
            {True: "yes", False: "no", None: MISSING}[entry["trained"]],
            f"{entry['rows']:,}",
            percent(entry["overlap"]),
            percent(entry["exact_match"]),
            quantity(entry["mse"]),
        ][:columns]
        for entry in entries
    )
    print()
    print_table(headings[:columns], rows, text_columns=0)


def _print_rare_lines(lines: list[dict[str, Any]]) -> None:
    print(
        f"\nRarely used arcs come from {plural(len(lines), 'training line')}. Check for typing errors:"
    )
    keys = "line", "source", "target", "rare_arcs"
    rows = (
        [textwrap.shorten(str(line[key]), 30, placeholder=" …") for key in keys]
        for line in lines[:_RARE_LINES_SHOWN]
    )
    print_table([key.replace("_", " ") for key in keys], rows, text_columns=3)
    if len(lines) > _RARE_LINES_SHOWN:
        print("--json lists them all.")


def _print_scores(scores: dict[str, Any], out: Path | None) -> None:
    facts: dict[str, object] = {}
    for side in ("train", "dev", "test", "held_out"):
        prefix = "" if side == "test" else f"{side}_"
        if (accuracy := scores.get(f"{prefix}exact_match")) is not None:
            rows, abstained = (
                plural(scores[f"{side}_rows"], "row"),
                scores.get(f"{prefix}no_answer"),
            )
            apart = f", with no answer for {abstained:,}" if abstained else ""
            facts[f"{side.replace('_', '-')} exact match"] = f"{percent(accuracy)} of {rows}{apart}"
    seconds = scores["fit_seconds"]
    print_facts(
        facts
        | {
            "token error rate": percent(scores["token_error_rate"])
            if len(scores["by_length"]) > 1
            else None,
            "test MSE": None if scores["mse"] is None else quantity(scores["mse"]),
            "test rows in training": percent(scores["overlap"]) if scores["overlap"] else None,
            "cut off at the limit": scores["reached_limit"] or None,
            **{name: scores.get(name) for name in ("weights", "steps", "states", "strategy")},
            "fitted in": f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s",
            "saved in": out,
        }
    )
    if scores["by_complexity"]:
        _print_by_complexity(scores["by_complexity"])
    elif len(scores["by_length"]) > 1 and scores["exact_match"] < 1:
        _print_by_length(scores["by_length"])
    # Where most lines are on rare arcs, nothing was learned and no line stands out.
    if 0 < len(scores["rare_lines"]) < scores["train_rows"] / 2 and not scores["budget_spent"]:
        _print_rare_lines(scores["rare_lines"])


def train(
    rows: Annotated[str, Parameter(name="TRAIN", allow_leading_hyphen=True)],
    /,
    *,
    learner: str,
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
) -> None:
    """Fit one learner on a file of pairs, and score it.

    Parameters
    ----------
    rows
        Pairs, as source, tab, target or as SCAN's lines. Spaces separate tokens.
    learner
        One of the learners in `compolab list`.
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
    with fitting_display(learner) as progress:
        scores = api.train(
            rows,
            learner,
            test=test,
            dev=dev,
            settings=settings,
            out=out,
            seed=seed,
            threads=threads,
            device=device,
            progress=progress,
        ).scores
    if json:
        print_json({"learner": learner, "seed": seed, **scores})
    else:
        _print_scores(scores, out)
    if scores["steps"] and not is_fitted({"scores": scores}):
        notes.warning("The model never fitted its training rows. It may need more steps.")


def predict(
    model: Path,
    file: Inputs = STANDARD_INPUT,
    /,
    *,
    beam_size: int | None = None,
    device: Device = "auto",
) -> None:
    """Print a saved model's output for each input line.

    Parameters
    ----------
    model
        The folder that `train --out` wrote.
    beam_size
        Decode with a beam of this width, in place of the model's own setting.
    """
    learner = api.load_model(model, device=device, beam_size=beam_size)
    sources = read_sources(file)
    outputs = learner.predict(sources)
    print_outputs(outputs)
    if cut_off := learner.count_cut_off(sources, outputs):
        notes.warning("%d of %d outputs were cut off at the decoding limit.", cut_off, len(outputs))
