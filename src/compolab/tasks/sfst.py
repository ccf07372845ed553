"""The random transducers of Valvoda et al. (2022)."""

from compolab.core.seeds import stream
from compolab.fst import Transducer
from compolab.fst.sampling import MachineSettings, sample_machine
from compolab.fst.walks import Walk
from compolab.tasks.walked import WalkedTask


class Sfst(WalkedTask, MachineSettings):
    """Random walks through a random subsequential transducer.

    A pair looks like `i3 i0 i7 i0` → `o21 o4 o4 o18`: what an input symbol writes depends on the
    state that the symbols before it have led to.
    """

    kind = "sfst"

    def machine_settings(self) -> MachineSettings:
        """The settings that shape the machine, without those of its data."""
        return self.part(MachineSettings)

    def machine(self, seed: int) -> Transducer:
        """The machine for `seed`, which is the same for every size and split."""
        return sample_machine(self, stream(seed, "machine"))

    def walk(self) -> Walk:
        """For `dense`, walks end as in the paper's released code."""
        if self.sampler != "dense":
            return super().walk()
        stop = 1 / 11 if self.stop_probability is None else self.stop_probability
        return Walk(stop, self.max_length, random_cap=True)
