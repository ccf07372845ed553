"""A backbone as a decoder-only network, which trains without padding."""

import numpy as np
import torch
from torch import Tensor

from compolab.learners.neural.backbone import Backbone
from compolab.learners.neural.module_networks import CausalNetwork
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.runtime import sent


class DecoderNetwork(CausalNetwork):
    """It reads a start mark, the source, another start mark and the target."""

    module: Backbone

    def forward(
        self, source: Tensor, source_packing: Packing, target: Tensor, target_packing: Packing
    ) -> Tensor:
        """The logits of the token after each one in `target`, as (target tokens, symbols)."""
        # The target's start mark takes the place of the source's end mark.
        offsets = source_packing.lengths - 1
        both = Packing.of(offsets + target_packing.lengths)
        rows = target_packing.owners
        written = both.places[rows, offsets[rows] + target_packing.positions]
        order = source_packing.places[both.owners, np.minimum(both.positions, offsets[both.owners])]
        order[written] = len(source) + np.arange(len(target))
        tokens = torch.cat((source, target)).index_select(0, sent(order, source.device))
        return self.module.forward_packed(tokens, both, written)
