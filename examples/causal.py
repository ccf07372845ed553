"""A causal module: it maps tokens to next-token logits, and compolab trains and decodes it.

compolab train data/train.tsv --test data/test.tsv --learner examples/causal.py:CausalGru
"""

from torch import Tensor, nn


class CausalGru(nn.Module):
    """A decoder-only Transformer or a state-space model fits in the same way."""

    def __init__(self, vocabulary_size: int, hidden: int = 128) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, hidden)
        self.recurrence = nn.GRU(hidden, hidden, batch_first=True)
        self.to_logits = nn.Linear(hidden, vocabulary_size)

    def forward(self, tokens: Tensor) -> Tensor:
        """Turn (rows, length) into (rows, length, vocabulary size)."""
        states, _ = self.recurrence(self.embedding(tokens))
        return self.to_logits(states)

    def resume(self, tokens: Tensor, state: tuple[Tensor] | None) -> tuple[Tensor, tuple[Tensor]]:
        """Optional: carry on from a state with the rows first, so that decoding is fast."""
        states, last = self.recurrence(self.embedding(tokens), state and state[0][None])
        return self.to_logits(states), (last[0],)

    def hidden_states(self, tokens: Tensor) -> dict[str, Tensor]:
        """Optional: each layer as (rows, length, width), for probes."""
        embedded = self.embedding(tokens)
        return {"embedding": embedded, "gru": self.recurrence(embedded)[0]}
