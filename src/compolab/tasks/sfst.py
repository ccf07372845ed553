"""The random transducers of Valvoda et al. (2022)."""

from pydantic import Field, field_validator

from compolab.core.seeds import stream
from compolab.data.dataset import Dataset
from compolab.data.splits import SPLITS
from compolab.fst import Transducer
from compolab.fst.sampling import MachineSettings, sample_machine
from compolab.fst.walks import Walk, require_strings, sample_pairs
from compolab.tasks.base import Task, TaskData


class Sfst(Task, MachineSettings):
    """Random walks through a random subsequential transducer.

    A pair looks like `i3 i0 i7 i0` → `o21 o4 o4 o18`: what an input symbol writes depends on the
    state that the symbols before it have led to.
    """

    kind = "sfst"

    size: int = Field(20_000, ge=2, le=10_000_000)
    """Distinct pairs, training and test together."""
    split: str = "random"
    """How the test rows are chosen: random or length."""
    test_share: float = Field(0.2, gt=0, lt=1)
    """The share of pairs to test on."""
    stop_probability: float | None = Field(None, ge=0, le=1)
    """The chance that a walk stops after a step. Unset, it is 1/10, or 1/11 for `dense`."""
    max_length: int = Field(50, ge=1, le=10_000)
    """The most steps in a walk. For `dense`, each walk draws its own cap up to this."""

    @field_validator("split")
    @classmethod
    def _is_known(cls, split: str) -> str:
        SPLITS[split]
        return split

    def check(self, seed: int) -> None:
        """Refuse a machine that cannot be sampled, or whose language is too small."""
        require_strings(self.machine(seed), self.size, self.max_length)

    def machine_settings(self) -> MachineSettings:
        """The settings that shape the machine, without those of its data."""
        return MachineSettings(**self.model_dump(include=set(MachineSettings.model_fields)))

    def machine(self, seed: int) -> Transducer:
        """The machine for `seed`, which is the same for every size and split."""
        return sample_machine(self, stream(seed, "machine"))

    def generate(self, seed: int) -> TaskData:
        """Sample the machine, walk it, and split the pairs."""
        machine, dense = self.machine(seed), self.sampler == "dense"
        stop = self.stop_probability
        if stop is None:
            stop = 1 / 11 if dense else 1 / 10
        walk = Walk(stop, self.max_length, random_cap=dense)
        data = Dataset(tuple(sample_pairs(machine, self.size, walk, stream(seed, "data"))))
        train, test = SPLITS[self.split](data, self.test_share, stream(seed, "split"))
        return TaskData(self, seed, train, test, machine)
