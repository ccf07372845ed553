"""A study's folder: `study.json` lists the runs, and `runs/` holds a file for each finished one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.files import PathLike, format_json, read_json, require_unused_folder, write_file
from compolab.studies.definition import Study
from compolab.studies.plan import Run

Result = dict[str, Any]


@dataclass(frozen=True)
class StudyResults:
    """What a folder holds of its study."""

    study: Study
    planned: int
    results: list[Result]
    """The finished runs in the order of the plan, each with its `label` and `cell`."""
    set_aside: int
    """Stored runs of settings that the study no longer has."""


class Store:
    """Reads and writes one study's folder. A run that succeeded is never written again."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        self._index = self.folder / "study.json"
        self._runs = self.folder / "runs"

    def require_room_for(self, study: Study) -> None:
        """Refuse a folder that holds anything but this study."""
        if not self._index.is_file():
            require_unused_folder(self.folder)
        elif (name := self._read_index()[0].name) != study.name:
            raise CompolabError(
                f"{self.folder} holds the study {name!r}, not {study.name!r}. Choose another folder."
            )

    def begin(self, study: Study, runs: Sequence[Run]) -> None:
        """Make these the folder's study and runs. Results of other settings stay where they are."""
        listed = [{"run_id": run.run_id, "label": run.label, "cell": run.cell} for run in runs]
        write_file(self._index, format_json({"study": study.as_dict(), "runs": listed}))

    def save(self, run: Run, outcome: Result) -> None:
        """Store a finished run."""
        document = {"run_id": run.run_id, **run.content, **outcome}
        write_file(self._runs / f"{run.run_id}.json", format_json(document))

    def result(self, run_id: str) -> Result | None:
        """The stored result of a run, if it has finished."""
        path = self._runs / f"{run_id}.json"
        if not path.exists():
            return None
        result = read_json(path, advice="Delete it to do the run again.")
        if not {"status", "task", "learner", "seed"} <= result.keys():
            raise CompolabError(f"{path} is not the result of a run. Move it away.")
        return result

    def read(self) -> StudyResults:
        """The study and all that has finished of it."""
        study, listed = self._read_index()
        stored = ((entry, self.result(entry["run_id"])) for entry in listed)
        results = [result | entry for entry, result in stored if result is not None]
        others = {path.stem for path in self._runs.glob("*.json")} - {
            entry["run_id"] for entry in listed
        }
        return StudyResults(study, len(listed), results, len(others))

    def _read_index(self) -> tuple[Study, list[dict[str, Any]]]:
        if not self._index.is_file():
            raise CompolabError(f"{self.folder} is not a study folder: there is no {self._index}")
        index = read_json(self._index)
        if not (isinstance(index.get("study"), dict) and isinstance(index.get("runs"), list)):
            raise CompolabError(f"{self._index} is damaged: it lacks the study or its runs")
        return Study.parse(index["study"], str(self._index)), index["runs"]
