"""The base class of tasks whose pairs are random walks through a machine."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import cycle
from operator import not_

from pydantic import Field

from compolab.core.errors import CompolabError
from compolab.core.seeds import stream
from compolab.core.symbols import Pair
from compolab.data.dataset import Dataset
from compolab.data.splits.request import SplitRequest
from compolab.fst import Transducer
from compolab.fst.walks import Walk, further_pairs, require_strings, sample_pairs
from compolab.tasks.base import Task, TaskData

_REPEATS = {2: "twice", 3: "thrice"}


def _with_repetition(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Of pairs in random order, double every fifth and triple the next."""
    for (source, target), times in zip(pairs, cycle((2, 3, 1, 1, 1))):
        yield ((*source, _REPEATS[times]), target * times) if times > 1 else (source, target)


class WalkedTask(Task):
    """Draws pairs by random walks, and splits them. A subclass supplies the machine."""

    size: int = Field(20_000, ge=2, le=10_000_000)
    """Distinct pairs, training and test together."""
    stop_probability: float | None = Field(None, ge=0, le=1)
    """The chance that a walk stops after a step. Unset, it is 1/10, or 1/11 for `dense`."""
    max_length: int = Field(50, ge=1, le=10_000)
    """The most steps in a walk. For `dense`, each walk draws its own cap up to this."""
    repetition: bool = Field(False, exclude_if=not_)
    """End a fifth of the sources with `twice` and a fifth with `thrice`, which repeat the output."""

    @abstractmethod
    def machine(self, seed: int) -> Transducer:
        """The machine for `seed`, which is the same for every size and split."""

    def walk(self) -> Walk:
        """How walks end."""
        stop = 1 / 10 if self.stop_probability is None else self.stop_probability
        return Walk(stop, self.max_length, random_cap=False)

    def draw(self, machine: Transducer, seed: int) -> list[Pair]:
        """Distinct pairs in random order."""
        return sample_pairs(machine, self.size, self.walk(), stream(seed, "data"))

    def check(self, seed: int) -> None:
        """Refuse a machine that cannot be had, or whose language is too small."""
        require_strings(self.machine(seed), self.size, self.max_length)

    def _generate(self, seed: int) -> TaskData:
        """Walk the machine, and split the pairs."""
        machine, walk = self.machine(seed), self.walk()
        if self.repetition and (taken := set(_REPEATS.values()) & set(machine.input_symbols)):
            raise CompolabError(f"repetition adds {min(taken)!r}, which the machine already reads")
        dress = _with_repetition if self.repetition else iter
        pairs = self.draw(machine, seed)

        def more() -> Iterator[Pair]:
            known = {source for source, _ in pairs}
            drawn = further_pairs(machine, self.size, walk, stream(seed, "more data"))
            return dress(pair for pair in drawn if pair[0] not in known)

        split = self.divide(SplitRequest(Dataset(tuple(dress(pairs))), self, seed, machine, more))
        return TaskData(
            self,
            seed,
            split.train,
            split.test,
            machine,
            split.facts,
            is_base_machine=self.repetition,
        )
