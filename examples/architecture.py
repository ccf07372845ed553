"""A whole architecture with its settings and its preset, for those who add one to compolab itself."""

from pydantic import Field
from torch import nn

from compolab.learners.neural.architectures.base import Blueprint, CausalNetwork, States
from compolab.learners.neural.batches import Batch
from compolab.learners.neural.layers import Dense, embedding
from compolab.learners.neural.presets import Preset
from compolab.learners.neural.settings import TrainingSettings


class ConvolutionSettings(TrainingSettings):
    """One convolution over the last few tokens."""

    hidden: int = Field(64, ge=1, le=8192)
    """Size of a token's vector."""
    window: int = Field(12, ge=1, le=1024)
    """The tokens that a position sees, its own included."""


class Convolution(CausalNetwork):
    """An embedding, a causal convolution and a read-out."""

    def __init__(self, settings: ConvolutionSettings, blueprint: Blueprint) -> None:
        super().__init__(settings, blueprint)
        self.embedding = embedding(blueprint.symbols, settings.hidden)
        self.filters = nn.Conv1d(settings.hidden, settings.hidden, settings.window)
        self.read_out = Dense(settings.hidden, blueprint.outputs)

    def states(self, source: Batch) -> States:
        """The embedding, and the convolution's outputs."""
        embedded, packing = self.embedding(source.tokens), source.packing
        padded = nn.functional.pad(packing.pad(embedded).mT, (self.settings.window - 1, 0))
        return {"embedding": embedded, "1": packing.unpad(self.filters(padded).mT).relu()}


class ConvolutionPreset(Preset):
    """A causal convolution that gives one output for each input."""

    kind, architecture, head = "convolution", Convolution, "tagging"
    abilities = "log_probabilities", "hidden_states"
    settings_model = ConvolutionSettings.with_defaults(steps=600, learning_rate=0.01)
