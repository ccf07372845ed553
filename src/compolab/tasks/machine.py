"""The language of a user's own transducer."""

from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from compolab.core import limits
from compolab.core.errors import CompolabError, notes
from compolab.core.seeds import stream
from compolab.core.symbols import EPSILONS, Pair
from compolab.data.answers import Answer
from compolab.fst import Transducer, minimize, read_att
from compolab.fst.att_labels import AttOptions
from compolab.fst.att_reader import files_of_machine, parse_att
from compolab.fst.finite import list_sources
from compolab.fst.open_alphabet import closed
from compolab.fst.walks import count_strings, require_strings
from compolab.tasks.random_walks import WalkedTask
from compolab.tasks.task_data import TaskData

_AS_WRITTEN = AttOptions(epsilon=EPSILONS[0])
_USUAL_SIZE = 20_000
# Walks would mostly repeat in a language that is not this many times larger than the sample.
_ROOM_TO_WALK = 3


class Machine(WalkedTask, AttOptions):
    """Random walks through your own transducer, from a file of AT&T text.

    For a rule of final devoicing, a pair looks like `b a d` → `b a t`.
    """

    kind = "machine"
    file_settings = ("file", "isymbols", "osymbols")

    file: str | None = None
    """The transducer, as OpenFst, pynini, HFST or foma writes it."""
    transducer: str | None = None
    """From Python, a `compolab.fst.Transducer` in place of a file. It is kept as AT&T text."""
    size: int = Field(_USUAL_SIZE, ge=2, le=limits.MOST_ROWS)
    """Distinct pairs. At the default, a smaller language is listed whole."""
    answer: Answer | None = None
    """What an output is. Unset, the narrowest kind that fits, and two distinct values are labels."""

    @model_validator(mode="before")
    @classmethod
    def _has_one_machine(cls, values: Any) -> Any:
        if isinstance(values, dict) and "\n" in str(values.get("file")):
            values = values | {"file": None, "transducer": values["file"]}
        if isinstance(values, dict) and bool(values.get("file")) == bool(values.get("transducer")):
            raise ValueError("give a file or, from Python, a transducer")
        return values

    def answer_kind(self) -> Answer | None:
        """The kind of answer that the setting `answer` declares, if it does."""
        return self.answer

    def files_of(self, setting: str, path: Path) -> list[Path]:
        """The named file and, for the machine, the symbol tables beside it."""
        return files_of_machine(path) if setting == "file" else [path]

    def make_reference(self, seed: int) -> Transducer:
        """The file's machine, deterministic and minimal, with only the symbols that can be drawn."""
        if self.file:
            machine = read_att(self.file, **self.part(AttOptions).as_dict())
        else:
            machine = parse_att(str(self.transducer).splitlines(), "transducer", _AS_WRITTEN)
        if machine.is_open and not self.alphabet:
            notes.warning(
                "The machine takes any symbol, but its data have only the %d that it names. "
                "--alphabet adds others.",
                len(machine.named),
            )
        return minimize(closed(machine, self.alphabet))

    def count_pairs(self, machine: Transducer) -> int:
        """The number of pairs to draw: `size` or, at its default, all of a smaller language."""
        strings = count_strings(machine, self.max_length, self.size)
        if strings < 2:
            raise CompolabError(
                f"{self.file or 'the machine'} has an output for {strings} inputs of 1 to "
                f"{self.max_length} symbols, and a split needs two"
            )
        if self.size != _USUAL_SIZE:
            require_strings(machine, self.size, self.max_length)
        return strings

    def _generate(self, seed: int) -> TaskData:
        return super()._generate(seed).with_answer_of_rows(self.answer)

    def draw(self, machine: Transducer, seed: int) -> list[Pair]:
        """Walks, or a uniform sample of a language that is small enough to list."""
        size = self.count_pairs(machine)
        if count_strings(machine, self.max_length, _ROOM_TO_WALK * size) == _ROOM_TO_WALK * size:
            return super().draw(machine, seed)
        if size < self.size:
            notes.warning(
                "%s has only %d inputs, so all of them are used.", self.file or "The machine", size
            )
        sources = list_sources(machine, self.max_length)
        chosen = (sources[index] for index in stream(seed, "data").permutation(len(sources))[:size])
        return [(source, machine.apply(source) or ()) for source in chosen]
