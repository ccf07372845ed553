"""The report as one HTML page that needs no other file."""

import base64
import hashlib
from collections.abc import Iterable, Mapping
from importlib.resources import files as package_files
from typing import Any

import jinja2

from compolab.core.spelling import plural, spell
from compolab.report.blocks import Block, Caveat, Finding, TableBlock
from compolab.report.claims.cells import group
from compolab.report.contents import Report
from compolab.report.exports import table_files
from compolab.report.links import is_best, parts_of
from compolab.report.sections.profile import definition
from compolab.report.style import PHONE_WIDTH, encode, paper_style
from compolab.studies.store import StudyResults

_MOST_ROWS_SHOWN = 2000


def _distinct_values(tables: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """For each key, the values that it takes across `tables`."""
    values: dict[str, dict[str, None]] = {}
    for table in {str(table): table for table in tables}.values():
        for key, value in table.items():
            if value is not None:
                values.setdefault(key, {})[spell(value)] = None
    return {key: ", ".join(taken) for key, taken in values.items()}


def _settings(stored: StudyResults) -> dict[str, dict[str, str]]:
    runs, blocks = stored.results, {}
    for name, members in group(runs, lambda run: run.cell.get(stored.study.task_key, "")).items():
        blocks[f"Task {name}"] = _distinct_values(run.task for run in members)
    for name, members in group(runs, lambda run: run.label).items():
        blocks[f"Learner {name}"] = _distinct_values(run.learner for run in members)
    machines = (run.versions | {"device": run.device, "processor": run.processor} for run in runs)
    return blocks | {"Versions and hardware": _distinct_values(machines)}


def _scale(stored: StudyResults) -> str:
    counts = {
        "run": len(stored.results),
        "learner": len({run.label for run in stored.results}),
        "seed": len({run.seed for run in stored.results}),
    }
    return ", ".join(plural(number, noun) for noun, number in counts.items())


def _rest(report: Report) -> dict[str, list[Block]]:
    """The chapters that have anything to show beyond the answer."""

    def is_shown(block: Block) -> bool:
        match block:
            case Finding():
                return block.text not in report.answer.findings
            case TableBlock():
                return block.is_shown
        return not isinstance(block, Caveat) and block is not report.answer.chart

    chapters = {title: list(filter(is_shown, blocks)) for title, blocks in report.chapters.items()}
    return {title: blocks for title, blocks in chapters.items() if blocks}


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def format_page(report: Report, files: Mapping[str, str | bytes]) -> str:
    """The page, given the files of its figures. It may run no script but its own."""
    results, answer = report.results, report.answer
    with paper_style(PHONE_WIDTH):
        for_phones = encode(answer.chart.draw(), with_pdf=False)["svg"] if answer.chart else b""
    script = package_files("compolab.report").joinpath("templates/report.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("compolab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": _base64,
        "kind": lambda block: type(block).__name__,
        "parts": parts_of,
        "is_best": is_best,
        "table_files": table_files,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        study=results.stored.study,
        scale=_scale(results.stored),
        answer=answer,
        definition=definition(results),
        for_phones=for_phones,
        chapters=_rest(report),
        files=files,
        most_rows=_MOST_ROWS_SHOWN,
        settings=_settings(results.stored),
        script=script,
        script_digest=hashlib.sha256(script.encode()).digest(),
    )
