"""Writing a study's `results.csv`, its figures and its `report.html`."""

import base64
import re
from collections.abc import Container, Iterator
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from compolab.analysis.intervals import SOLVED
from compolab.core.errors import CompolabError
from compolab.core.files import write_file
from compolab.core.memory import without_collection
from compolab.report.comparisons import comparison_table, comparisons
from compolab.report.complexity import complexity_tables
from compolab.report.complexity_figures import complexity_charts
from compolab.report.error_figures import error_charts
from compolab.report.errors import wrong_examples
from compolab.report.exports import FORMATS
from compolab.report.figures import charts
from compolab.report.findings import findings, problems
from compolab.report.groups import Series, gather_cells, gather_series
from compolab.report.results_csv import format_csv, runs_table
from compolab.report.spelling import TextTable, plural
from compolab.report.style import Chart, encode, paper_style
from compolab.report.summary import detail_table, group_table, machine_table, summary_table
from compolab.report.task_figure import task_charts
from compolab.report.threshold_figure import threshold_charts
from compolab.report.thresholds import Need, needs, threshold_table
from compolab.studies.naming import spell
from compolab.studies.store import StudyResults

_MOST_RUNS_LISTED = 2000
_TABLE_FILE = re.compile(r"(summary|thresholds|comparisons|groups|complexity-\d+)\.(csv|md|tex)")
_FIGURE_FILE = re.compile(
    r"(complexity|tasks|coverage|machine-size|distribution|learning-curves|length|errors"
    r"|machine-errors|frontier)(-\d+)?\.(svg|pdf)"
)


def _remove_outdated(folder: Path, ours: re.Pattern[str], current: Container[str]) -> None:
    """Remove those of our own files that show runs which the study no longer has."""
    for path in folder.glob("*"):
        if ours.fullmatch(path.name) and path.stem not in current:
            path.unlink(missing_ok=True)


def _compared(stored: StudyResults) -> list[Series]:
    """The series that figures show: all but the baselines, unless there is nothing else."""
    all_series = gather_series(stored)
    return [series for series in all_series if not series.cells[0].is_baseline] or all_series


def _charts(stored: StudyResults, needed: list[Need]) -> Iterator[Chart]:
    cells, compared = gather_cells(stored), _compared(stored)
    yield from threshold_charts(needed, always=stored.is_search)
    if not stored.is_search:
        yield from chain(complexity_charts(cells), task_charts(cells), charts(compared))
    yield from error_charts(compared)


def _save_figures(stored: StudyResults, needed: list[Need], folder: Path) -> list[dict[str, str]]:
    saved = []
    with paper_style():
        for chart in _charts(stored, needed):
            files = encode(chart.figure)
            for file_format, content in files.items():
                write_file(folder / f"{chart.name}.{file_format}", content)
            saved.append(vars(chart) | {"svg": base64.b64encode(files["svg"]).decode()})
    _remove_outdated(folder, _FIGURE_FILE, {chart["name"] for chart in saved})
    return saved


def _distinct_values(tables: list[dict[str, Any]]) -> dict[str, str]:
    """For each key, the values that it takes across `tables`."""
    values: dict[str, dict[str, None]] = {}
    for table in {str(table): table for table in tables}.values():
        for key, value in table.items():
            values.setdefault(key, {})[spell(value)] = None
    return {key: ", ".join(taken) for key, taken in values.items()}


def _settings(stored: StudyResults) -> dict[str, dict[str, str]]:
    results = stored.results
    blocks = {"Task": _distinct_values([result["task"] for result in results])}
    for label in dict.fromkeys(result["label"] for result in results):
        own = [result["learner"] for result in results if result["label"] == label]
        blocks[f"Learner {label}"] = _distinct_values(own)
    return blocks | {"Versions": _distinct_values([result["versions"] for result in results])}


def _export(tables: dict[str, TextTable], folder: Path) -> None:
    written = {name: table for name, table in tables.items() if table.rows}
    for (name, table), (suffix, spelled) in product(written.items(), FORMATS.items()):
        write_file(folder / f"{name}.{suffix}", spelled(table))
    _remove_outdated(folder, _TABLE_FILE, written)


class Report(NamedTuple):
    """What was written, for whoever shows it elsewhere."""

    path: Path
    stored: StudyResults
    needs: list[Need]
    findings: list[str]


@without_collection()
def write_report(stored: StudyResults, folder: Path) -> Report:
    """Write everything that is derived from the stored runs."""
    if not stored.results:
        raise CompolabError(f"{folder} has no finished runs yet")
    needed, compared = needs(stored), comparisons(stored)
    tables = {
        "summary": summary_table(stored),
        "thresholds": threshold_table(needed),
        "comparisons": comparison_table(compared),
        "groups": group_table(stored),
    }
    by_complexity = list(complexity_tables(gather_cells(stored)))
    _export(
        tables
        | {f"complexity-{number}": table for number, (_, table) in enumerate(by_complexity, 1)},
        folder / "tables",
    )
    report = Report(folder / "report.html", stored, needed, findings(stored, needed, compared))
    write_file(folder / "results.csv", format_csv(runs_table(stored)))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("compolab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    machines = {result.get("data", {}).get("fingerprint") for result in stored.results} - {None}
    scale = [plural(len(stored.results), "run"), plural(len(stored.study.learners), "learner")]
    page = environment.get_template("report.html").render(
        study=stored.study,
        scale=", ".join([*scale, plural(len(machines), "machine")] if machines else scale),
        problems=problems(stored),
        findings=report.findings,
        tables=tables,
        is_search=stored.is_search,
        complexity_tables=by_complexity,
        charts=_save_figures(stored, needed, folder / "figures"),
        wrong_examples=wrong_examples(_compared(stored)),
        details=detail_table(stored),
        machines=machine_table(stored),
        most_runs=_MOST_RUNS_LISTED,
        settings=_settings(stored),
        solved=f"{SOLVED:.0%}",
    )
    write_file(report.path, page)
    return report
