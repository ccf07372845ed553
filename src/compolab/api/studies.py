"""Running studies, and reading their results."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compolab.core.files import PathLike
from compolab.studies.definition import load_study
from compolab.studies.engine import Observer, execute
from compolab.studies.store import Store

if TYPE_CHECKING:
    import polars


def run_study(
    study: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    device: str = "auto",
    retry_failed: bool = False,
) -> "polars.DataFrame":
    """Run or resume a study in the folder `out`, write its report, and return its results.

    `study` is a bundled study's name, a TOML file, or such a file's contents as a dictionary.
    `overrides` takes the keys of `--set`. A run that fails has the status "failed" in the results.
    """
    execute(
        load_study(study, overrides or {}),
        Store(out),
        workers=workers,
        device=device,
        retry_failed=retry_failed,
        observer=Observer(),
    )
    write_report(out)
    return load_results(out)


def load_results(folder: PathLike) -> "polars.DataFrame":
    """A study's finished runs, with the rows and columns of its `results.csv`."""
    from compolab.report.table import runs_table

    return runs_table(Store(folder).read())


def write_report(folder: PathLike) -> Path:
    """Rebuild `results.csv`, the figures and `report.html` from stored runs. Return the page's path."""
    from compolab.report import page

    return page.write_report(Store(folder).read(), Path(folder))
