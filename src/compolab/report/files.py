"""The files of a study: its `results.csv`, its claims, its tables, its figures and its `report.html`."""

from collections.abc import Mapping
from pathlib import Path

from compolab.core.files import format_json
from compolab.core.folders import write_folder
from compolab.core.memory import without_collection
from compolab.report.blocks import Block, Chart, TableBlock
from compolab.report.contents import Report
from compolab.report.exports import chart_files, table_files
from compolab.report.page import format_page
from compolab.report.results_csv import format_csv, runs_table

_RECORD = ".report-files.json"


def _files_of(block: Block) -> Mapping[str, str | bytes]:
    if isinstance(block, Chart):
        return {
            f"figures/{block.name}.{suffix}": file for suffix, file in chart_files(block).items()
        }
    if isinstance(block, TableBlock) and block.is_exported:
        return {
            f"tables/{block.name}.{suffix}": file for suffix, file in table_files(block).items()
        }
    return {}


@without_collection()
def write_report(report: Report) -> None:
    """Replace the earlier report in the study's folder, and remove what this one no longer has."""
    files = {name: content for block in report.blocks for name, content in _files_of(block).items()}
    contents = files | {
        "results.csv": format_csv(runs_table(report.results)),
        "claims.json": format_json(
            {"claims": [claim.as_json() for claim in report.results.claims]}
        ),
        report.path.name: format_page(report, files),
    }
    by_path = {Path(name): content for name, content in contents.items()}
    write_folder(report.path.parent, by_path, _RECORD, {}, "set aside")
