"""The layers that mix positions. A new one is a file here and a line in `MIXERS`.

A mixer is a module `Class(width, **settings)` whose `forward` maps (rows, length, width) to the same
shape, causally. It may also have `resume(inputs, state)`, which carries on from a state, or from
None, and returns its outputs and its new state: one tensor with the rows first. One with
`attention(inputs)` shows its weights, as (rows, heads, length, length). Ours may also have
`steps(packing)` or `forward_packed(inputs, packing)`, which mix (tokens, width) without any padding.
"""

from typing import Any

from compolab.core.user_code.names import OpenRegistry, find


class _Mixers(OpenRegistry[Any]):
    def summaries(self) -> dict[str, str]:
        """Listing them does not import PyTorch."""
        return {name: f"Installed: {place}" for name, place in self.installed.items()} | {
            name: line for name, (_, line) in _OURS.items()
        }


_OURS = {
    "lstm": ("recurrent:LstmMixer", "An LSTM layer."),
    "gru": ("recurrent:GruMixer", "A GRU layer."),
    "attention": (
        "attention:AttentionMixer",
        "Causal self-attention, with any positional encoding.",
    ),
    "diagonal": ("diagonal:DiagonalMixer", "A gated diagonal linear recurrence, close to minGRU."),
    "delta": ("delta:DeltaMixer", "DeltaNet or, with several reflections a token, DeltaProduct."),
}
MIXERS = _Mixers("mixer", {name: f"{__name__}.{place}" for name, (place, _) in _OURS.items()})


def mixer_class(name: str) -> Any:
    """One of our mixers, or the name of a user's, which runs its code."""
    users_name = MIXERS.own_name(name)
    return find(users_name) if users_name else MIXERS[name]
