"""What every task is, and what it yields."""

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from compolab.analysis.coverage import describe_machine
from compolab.core.files import PathLike, format_json, write_new_files
from compolab.core.settings import Settings
from compolab.data.dataset import Dataset
from compolab.data.sidecar import SIDECAR, describe_rows
from compolab.data.writing import format_pairs
from compolab.fst import Transducer, fingerprint
from compolab.fst.att_writer import att_files


class Task(Settings):
    """A language's settings, which together with a seed fix its data."""

    kind: ClassVar[str]

    @abstractmethod
    def generate(self, seed: int) -> "TaskData":
        """The training rows, the test rows and, where there is one, the reference machine."""

    def check(self, seed: int) -> None:
        """Raise what `generate` would for an impossible request, as far as that is quick to see."""

    def machine_settings(self) -> Settings | None:
        """For a task that draws its machine at random, the settings that the draw depends on."""
        return None

    def machine(self, seed: int) -> Transducer | None:
        """The reference machine alone, where there is one."""
        return self.generate(seed).machine


@dataclass(frozen=True)
class TaskData:
    """A generated data set."""

    task: Task
    seed: int
    train: Dataset
    test: Dataset
    machine: Transducer | None
    facts: dict[str, Any] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        """How the data were made, their size, and the training rows' coverage of the machine."""
        summary = {
            "task": {"kind": self.task.kind, **self.task.as_dict()},
            "seed": self.seed,
            "train_rows": len(self.train),
            "test_rows": len(self.test),
            **self.facts,
        }
        if self.machine is not None:
            summary["fingerprint"] = fingerprint(self.machine)
            summary |= describe_machine(self.machine, self.train.sources)
        return summary

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write `train.tsv`, `test.tsv`, `dataset.json` and `machine.att` with its symbol tables."""
        folder = Path(folder)
        files = {"train.tsv": self.train, "test.tsv": self.test}
        described = {name: describe_rows(rows) for name, rows in files.items() if rows.complexities}
        contents = {
            **{folder / name: format_pairs(rows) for name, rows in files.items()},
            **({} if self.machine is None else att_files(self.machine, folder / "machine.att")),
            folder / SIDECAR: format_json(
                self.summary() | ({"files": described} if described else {})
            ),
        }
        write_new_files(contents, overwrite=overwrite)
