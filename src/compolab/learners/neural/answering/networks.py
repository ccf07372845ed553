"""The networks that the CNN is compared with. Each maps encoded rows to (rows, outputs)."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from compolab.learners.neural import layers
from compolab.learners.neural.answering.learner import PADDING
from compolab.learners.neural.packing import Packing
from compolab.learners.neural.runtime import sent
from compolab.learners.neural.vocabulary import UNKNOWN


class Recurrent(nn.Module):
    """One recurrent layer, "srn", "gru" or "lstm", with a linear read-out of its last state."""

    def __init__(
        self, cell: str, symbols: int, outputs: int, *, embedding: int, hidden: int
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, embedding, padding_idx=UNKNOWN)
        self.layer = (
            layers.LstmLayer(embedding, hidden, directions=1)
            if cell == "lstm"
            else {"srn": nn.RNN, "gru": nn.GRU}[cell](embedding, hidden, batch_first=True)
        )
        self.read_out = nn.Linear(hidden, outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        """From right-padded (rows, longest). An empty row reads one vector of zeros."""
        numbers, device = tokens.numpy(), self.read_out.weight.device
        lengths = (numbers != PADDING).sum(1).clip(min=1)
        numbers = np.where(numbers == PADDING, UNKNOWN, numbers)
        if isinstance(self.layer, layers.LstmLayer):
            packing = Packing.of(lengths)
            embedded = self.embedding(sent(numbers[packing.owners, packing.positions], device))
            places = packing.places[np.arange(len(lengths)), lengths - 1]
            last = self.layer(embedded, packing)[sent(places, device)]
        else:
            last = layers.last_state(self.layer, self.embedding(sent(numbers, device)), lengths)
        return cast(Tensor, self.read_out(last))

    def hidden_states(self, tokens: Tensor) -> dict[str, Tensor]:
        """From unpadded (rows, length) to the embedding and the layer's states."""
        embedded = self.embedding(tokens)
        if not isinstance(self.layer, layers.LstmLayer):
            return {"embedding": embedded, "1": self.layer(embedded)[0]}
        packing = Packing.of_unpadded(tokens)
        return {
            "embedding": embedded,
            "1": packing.pad(self.layer(packing.unpad(embedded), packing)),
        }


class TreeRnn(nn.Module):
    """One tanh layer over left child, operator and right child, for all trees of a batch at once."""

    def __init__(self, symbols: int, outputs: int, *, size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols, size, padding_idx=UNKNOWN)
        self.compose = nn.Linear(3 * size, size)
        self.read_out = nn.Linear(size, outputs)

    def forward(self, trees: Tensor) -> Tensor:
        """From right-padded rows as `brackets.compose` writes them, to (rows, outputs)."""
        rows, symbols = len(trees), self.embedding.num_embeddings
        # All vectors stand in one table: the symbols', then each row's first node, and so on.
        row, device = torch.arange(rows)[:, None], self.read_out.weight.device
        places = torch.where(
            trees < symbols, trees.clamp(min=0), symbols + (trees - symbols) * rows + row
        )
        places = sent(places.numpy(), device)
        table = self.embedding(torch.arange(symbols, device=device))
        for first in range(1, trees.shape[1], 3):
            nodes = self.compose(table[places[:, first : first + 3]].flatten(1)).tanh()
            table = torch.cat((table, nodes))
        return cast(Tensor, self.read_out(table[places[:, 0]]))


class BagOfWords(nn.Module):
    """One hidden layer over the counts of the words, so blind to their order."""

    def __init__(self, symbols: int, outputs: int, *, hidden: int) -> None:
        super().__init__()
        self.symbols = symbols
        self.dense = nn.Sequential(
            nn.Linear(symbols, hidden), nn.ReLU(), nn.Linear(hidden, outputs)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """From right-padded (rows, longest)."""
        known = (tokens > UNKNOWN).float()
        counts = known.new_zeros(len(tokens), self.symbols).scatter_add(
            1, tokens.clamp(min=0), known
        )
        return cast(Tensor, self.dense(sent(counts.numpy(), next(self.parameters()).device)))
