"""Printing the scores of one set of predictions."""

import textwrap
from itertools import groupby
from pathlib import Path
from typing import Any

from compolab.cli.output import print_facts, print_table
from compolab.report.spelling import MISSING, percent, plural, quantity

_LENGTH_BANDS = 10
_RARE_LINES_SHOWN = 10


def _span(first: int, last: int) -> str:
    return f"{first:,}" if first == last else f"{first:,}–{last:,}"


def _print_by_length(by_length: list[dict[str, Any]]) -> None:
    shortest, longest = by_length[0]["length"], by_length[-1]["length"]
    width = (longest - shortest) // _LENGTH_BANDS + 1
    table = []
    for _, band in groupby(by_length, lambda entry: (entry["length"] - shortest) // width):
        entries = list(band)
        rows = sum(entry["rows"] for entry in entries)
        right = sum(round(entry["rows"] * entry["exact_match"]) for entry in entries)
        lengths = _span(entries[0]["length"], entries[-1]["length"])
        table.append([lengths, f"{rows:,}", percent(right / rows)])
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


def describe_tokens(figures: dict[str, Any]) -> str:
    """What the two sides were split into."""
    return f"sources as {figures['source_tokens']}, targets as {figures['target_tokens']}"


def _print_by_group(entries: list[dict[str, Any]]) -> None:
    print()
    rows = ([each["group"], f"{each['rows']:,}", percent(each["exact_match"])] for each in entries)
    print_table(["group", "test rows", "exact match"], rows)


def _print_errors(errors: dict[str, Any]) -> None:
    rows = (
        [
            _span(band["least_examples"], max(0, 2 * band["least_examples"] - 1)),
            *(f"{band[key]:,}" for key in ("transitions", "reached", "blamed")),
            percent(band["blamed"] / band["reached"]),
        ]
        for band in errors["by_coverage"]
        if band["reached"]
    )
    print()
    print_table(
        ["training examples", "transitions", "test crossings", "first errors", "rate"],
        rows,
        text_columns=0,
    )


def print_scores(scores: dict[str, Any], out: Path | None = None) -> None:
    """The figures of `train` or `score`, and the breakdowns that apply."""
    facts: dict[str, object] = {}
    for side in ("train", "dev", "test", "held_out"):
        prefix = "" if side == "test" else f"{side}_"
        if (accuracy := scores.get(f"{prefix}exact_match")) is not None:
            rows = plural(scores[f"{side}_rows"], "row")
            abstained = scores.get(f"{prefix}no_answer")
            apart = f", with no answer for {abstained:,}" if abstained else ""
            facts[f"{side.replace('_', '-')} exact match"] = f"{percent(accuracy)} of {rows}{apart}"
    seconds = scores.get("fit_seconds")
    print_facts(
        facts
        | {
            "token error rate": percent(scores["token_error_rate"])
            if len(scores["by_length"]) > 1
            else None,
            "test MSE": None if scores["mse"] is None else quantity(scores["mse"]),
            "test rows in training": percent(scores["overlap"]) if scores["overlap"] else None,
            "cut off at the limit": scores.get("reached_limit") or None,
            **{name: scores.get(name) for name in ("weights", "steps", "states", "strategy")},
            "fitted in": None if seconds is None else f"{quantity(seconds)} s",
            "tokens": describe_tokens(scores),
            "saved in": out,
        }
    )
    if scores["by_complexity"]:
        _print_by_complexity(scores["by_complexity"])
    elif len(scores["by_length"]) > 1 and scores["exact_match"] < 1:
        _print_by_length(scores["by_length"])
    if scores["by_group"]:
        _print_by_group(scores["by_group"])
    if scores.get("errors", {}).get("traced"):
        _print_errors(scores["errors"])
    # Where most lines are on rare arcs, nothing was learned and no line stands out.
    if (
        scores.get("rare_lines")
        and len(scores["rare_lines"]) < scores["train_rows"] / 2
        and not scores["budget_spent"]
    ):
        _print_rare_lines(scores["rare_lines"])
