"""A backbone as a decoder-only network, which decodes from its mixers' states."""

from torch import Tensor

from compolab.learners.neural.backbone import Backbone
from compolab.learners.neural.module_networks import CausalNetwork
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.seq2seq import State


class DecoderNetwork(CausalNetwork):
    """It reads a start mark, the source, another start mark and the target."""

    module: Backbone
    starts_unpadded = True  # padding would get into a state

    def start(self, source: Tensor, packing: Packing) -> State:
        """The memories after the source, without its end mark."""
        return self.module.resume(packing.pad(source)[:, :-1], ())[1]

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """Read one token per row. Return the next token's logits, (rows, symbols), and the state."""
        return self.module.resume(tokens[:, None], state)
