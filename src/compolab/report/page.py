"""Writing a study's `results.csv`, its tables, its figures and its `report.html`."""

import base64
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from compolab.core.errors import CompolabError
from compolab.core.files import write_file
from compolab.core.memory import without_collection
from compolab.core.spelling import plural, spell
from compolab.report import SECTIONS
from compolab.report.blocks import Block, Chart, Finding, Table
from compolab.report.breakdowns import TABLE_NAMES
from compolab.report.exports import FORMATS
from compolab.report.findings import problems
from compolab.report.groups import GroupedResults
from compolab.report.results_csv import format_csv, runs_table
from compolab.report.style import encode, paper_style
from compolab.studies.store import StudyResults

_MOST_ROWS_SHOWN = 2000


def _files_of(block: Block) -> Mapping[str, str | bytes]:
    if isinstance(block, Chart):
        drawn = encode(block.figure)
        return {f"figures/{block.name}.{suffix}": content for suffix, content in drawn.items()}
    if isinstance(block, Table) and block.is_exported:
        return {
            f"tables/{block.name}.{end}": write(block.content) for end, write in FORMATS.items()
        }
    return {}


def _remove_outdated(folder: Path, current: Collection[str]) -> None:
    """Remove those of our own files that show runs which the study no longer has."""
    names = "|".join((*SECTIONS, *TABLE_NAMES.values()))
    ours = re.compile(
        rf"tables/({names})(-\d+)?\.({'|'.join(FORMATS)})|figures/({names})(-\d+)?\.(svg|pdf)"
    )
    for path in (*folder.glob("tables/*"), *folder.glob("figures/*")):
        if ours.fullmatch(name := path.relative_to(folder).as_posix()) and name not in current:
            path.unlink(missing_ok=True)


def _distinct_values(tables: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """For each key, the values that it takes across `tables`."""
    values: dict[str, dict[str, None]] = {}
    for table in {str(table): table for table in tables}.values():
        for key, value in table.items():
            if value is not None:
                values.setdefault(key, {})[spell(value)] = None
    return {key: ", ".join(taken) for key, taken in values.items()}


def _settings(stored: StudyResults) -> dict[str, dict[str, str]]:
    runs = stored.results
    blocks = {"Task": _distinct_values(run.task for run in runs)}
    for label in dict.fromkeys(run.label for run in runs):
        own = (run.learner for run in runs if run.label == label)
        blocks[f"Learner {label}"] = _distinct_values(own)
    machines = (run.versions | {"device": run.device, "processor": run.processor} for run in runs)
    return blocks | {"Versions and hardware": _distinct_values(machines)}


def _scale(stored: StudyResults) -> str:
    machines = {run.data.fingerprint for run in stored.results} - {None}
    counts = {
        "run": len(stored.results),
        "learner": len(stored.study.learners),
        "machine": len(machines),
    }
    return ", ".join(plural(each, noun) for noun, each in counts.items() if each)


class Report(NamedTuple):
    """A written report, for whoever shows it elsewhere."""

    path: Path
    results: GroupedResults
    findings: list[str]
    problems: list[str]


@without_collection()
def write_report(stored: StudyResults, folder: Path) -> Report:
    """Write everything that is derived from the stored runs."""
    if not stored.results:
        raise CompolabError(f"{folder} has no finished runs yet")
    write_file(folder / "results.csv", format_csv(runs_table(stored)))
    results = GroupedResults(stored)
    with paper_style():
        made = (block for name in SECTIONS for block in SECTIONS[name](results))
        blocks = [block for block in made if not isinstance(block, Table) or block.content.rows]
        files = {name: content for block in blocks for name, content in _files_of(block).items()}
    for name, content in files.items():
        write_file(folder / name, content)
    _remove_outdated(folder, files)
    findings = [block.text for block in blocks if isinstance(block, Finding)]
    report = Report(folder / "report.html", results, findings, problems(stored))
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("compolab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    page = environment.get_template("report.html").render(
        study=stored.study,
        scale=_scale(stored),
        report=report,
        blocks=[(type(block).__name__, block) for block in blocks],
        files=files,
        most_rows=_MOST_ROWS_SHOWN,
        settings=_settings(stored),
    )
    write_file(report.path, page)
    return report
