"""The learners `ostia` and `ostia-evidence`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from compolab.analysis.coverage import rare_arcs_by_row
from compolab.core.errors import notes
from compolab.core.progress import Progress
from compolab.core.settings import Settings
from compolab.core.symbols import Pair, Tokens
from compolab.data.conflicts import keep_most_frequent, require_function
from compolab.data.dataset import Dataset
from compolab.fst import Transducer, read_att, write_att
from compolab.fst.applying import apply_all
from compolab.learners.base import FitRecord, Learner

_MACHINE_FILE = "machine.att"


class OstiaSettings(Settings):
    """How a transducer is learned and used."""

    budget: int | None = Field(None, ge=1, le=10**15)
    """Most edges to compare while merging. Unset, 300 per source symbol and at least 50 million."""
    conflicts: Literal["refuse", "most-frequent"] = "refuse"
    """What to do where one source has two targets: refuse, or keep the most-frequent."""
    copy_unseen: bool = False
    """Copy a symbol where no arc was learned, and so never abstain."""
    right_to_left: bool = False
    """Read and write words from their end, as regressive harmony needs."""


class Ostia(Learner[OstiaSettings]):
    """Classic OSTIA: learns a subsequential transducer by merging states in a fixed order."""

    kind = "ostia"
    settings_model = OstiaSettings
    is_quick = True
    by_evidence: ClassVar[bool] = False

    @property
    def machine(self) -> Transducer:
        """The learned machine. With `right_to_left`, it reads and writes reversed words."""
        self._require_fitted()
        return self._machine

    def prepare(self) -> None:
        """Learn from one pair, which compiles the kernels."""
        self.fresh(budget=None).fit(Dataset.of([("a", "a")]))

    def as_transducer(self) -> Transducer | None:
        """The learned machine, unless it works on reversed words."""
        return None if self.settings.right_to_left else self.machine

    def rare_rows(self, train: Sequence[Pair]) -> dict[int, int]:
        """The rows behind the machine's rarely used arcs, which is where typing errors end up."""
        return rare_arcs_by_row(self.machine, [self._oriented(source) for source, _ in train])

    def _oriented(self, tokens: Tokens) -> Tokens:
        return tokens[::-1] if self.settings.right_to_left else tokens

    def _fit(self, train: Dataset, dev: Dataset | None, progress: Progress) -> FitRecord:
        from compolab.learners.symbolic.search import learn_by_evidence, learn_classically

        kept = keep_most_frequent(train) if self.settings.conflicts == "most-frequent" else train
        require_function(kept, advice="Correct one, or pass --set conflicts=most-frequent.")
        if dropped := len(train) - len(kept):
            notes.warning(
                "Rows dropped because their source has a more frequent target: %d.", dropped
            )
        # A repeated row is no further evidence.
        pairs = [
            (self._oriented(source), self._oriented(target))
            for source, target in dict(kept).items()
        ]
        learn = learn_by_evidence if self.by_evidence else learn_classically
        learned = learn(pairs, self.settings.budget, progress)
        self._machine = learned.machine
        if learned.budget_spent:
            notes.warning(
                "%s spent its budget before it had merged all states. The machine fits the training "
                "pairs, but may answer little else. The setting `budget` allows more work.",
                self.kind,
            )
        details = {
            "strategy": learned.strategy,
            "work": learned.work,
            "budget_spent": learned.budget_spent,
            "dropped_rows": dropped,
        }
        return FitRecord(states=learned.machine.states, details=details)

    def _predict(self, sources: list[Tokens]) -> list[Tokens | None]:
        settings = self.settings
        return apply_all(
            self.machine,
            sources,
            copy_unseen=settings.copy_unseen,
            right_to_left=settings.right_to_left,
        )

    def _save(self, folder: Path) -> dict[str, Any]:
        write_att(self.machine, folder / _MACHINE_FILE)
        return {}

    def _load(self, folder: Path, document: dict[str, Any]) -> None:
        self._machine = read_att(folder / _MACHINE_FILE)


class EvidenceOstia(Ostia):
    """OSTIA with merges chosen by evidence, which learns far larger machines from the same pairs."""

    kind = "ostia-evidence"
    by_evidence = True
