"""The settings of the networks that are built from mixers."""

from collections.abc import Mapping
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, StrictBool, field_validator, model_validator

from compolab.core.errors import unknown_name
from compolab.core.user_code.calls import parameters_of, setting_name, takes
from compolab.core.user_code.names import anchored, name_of
from compolab.learners.neural.mixers import MIXERS, mixer_class
from compolab.learners.neural.settings import TrainingSettings

OPTIONS = ("negative_eigenvalues", "reflections", "gating", "heads", "positions")
USUAL_CONVOLUTION = 4


def _names(mixers: Any) -> Any:
    listed = mixers.split(",") if isinstance(mixers, str) else mixers
    given = map(name_of, listed if isinstance(listed, list | tuple) else [listed])
    return [anchored(name.strip(), Path()) if isinstance(name, str) else name for name in given]


def _parameters(name: str) -> dict[str, str]:
    """The settings that a mixer takes, each with its parameter. `own_layers` stands for its `layers`."""
    mixer = mixer_class(name)
    named = (key.name for key in parameters_of(mixer)[1:] if key.kind is not key.VAR_KEYWORD)
    ours = {option: option for option in OPTIONS if takes(mixer, option)}
    return ours | {setting_name(key, MixerSettings): key for key in named}


def option_names(given: Mapping[str, Any]) -> list[str]:
    """The settings of the mixers that these settings name."""
    return [key for name in _names(given.get("mixer", [])) for key in _parameters(str(name))]


class MixerSettings(TrainingSettings):
    """A stack of residual blocks, each a mixer and a feed-forward layer with a norm before each."""

    # Any other key must be a parameter of a user's mixer.
    model_config = ConfigDict(extra="allow")

    mixer: list[str] = Field(["lstm"], min_length=1, max_length=64)
    """lstm, gru, attention, diagonal, delta or your own file.py:Class. A list makes a hybrid."""
    layers: int | None = Field(None, ge=1, le=64)
    """Blocks, which take the mixers in turn. Unset, one for each mixer."""
    hidden: int = Field(64, ge=1, le=8192)
    """The width of the blocks."""
    feedforward: int | None = Field(None, ge=0, le=65_536)
    """Units in each feed-forward layer, or 0 for none. Unset, twice the width."""
    convolution: Annotated[int, Field(ge=0, le=64)] | StrictBool | None = None
    """Tokens in a causal convolution before each mixer, or inside delta. Unset, 4 for delta, else 0."""
    negative_eigenvalues: bool | None = None
    """For diagonal and delta: eigenvalues in [−1, 1], as is their default, or else in [0, 1]."""
    reflections: int | None = Field(None, ge=1, le=16)
    """For delta: steps for each token. Unset, 1."""
    gating: bool | None = None
    """For diagonal, a gate on the output, and for delta, one that forgets. Unset, none."""
    heads: int | None = Field(None, ge=1, le=128)
    """For attention and delta. Unset, 4."""
    positions: Literal["rotary", "sinusoidal", "learned", "alibi", "none"] | None = None
    """For attention: rotary, sinusoidal, learned, alibi or none. Unset, rotary."""

    @field_validator("mixer", mode="before")
    @classmethod
    def _as_names(cls, mixers: Any) -> Any:
        return _names(mixers)

    @model_validator(mode="after")
    def _options_have_a_mixer(self) -> Self:
        for name in self.mixer:
            MIXERS.own_name(name)  # refuses an unknown one
        for key in self._options():
            if not any(key.removeprefix("own_") in self.options_of(name) for name in self.mixer):
                known = [*type(self).model_fields, *option_names(dict(self))]
                lacking = f"{key} is not a setting of the mixer {' or '.join(self.mixer)}"
                raise ValueError(lacking if key in OPTIONS else unknown_name("setting", key, known))
        if self.layers and self.layers < len(self.mixer):
            raise ValueError(f"{len(self.mixer)} mixers need at least as many layers")
        return self

    def _options(self) -> dict[str, Any]:
        ours = {key: value for key in OPTIONS if (value := getattr(self, key)) is not None}
        return ours | (self.model_extra or {})

    def convolution_before(self, name: str) -> int:
        """The span of the backbone's convolution, which a mixer that takes the setting has itself."""
        span = USUAL_CONVOLUTION if self.convolution is True else self.convolution or 0
        return 0 if takes(mixer_class(name), "convolution") else span

    def block_mixers(self) -> list[str]:
        """The mixer of each block."""
        return list(islice(cycle(self.mixer), self.layers or len(self.mixer)))

    def options_of(self, name: str) -> dict[str, Any]:
        """The options that are set and that the mixer `name` takes, by the names of its parameters."""
        parameters = _parameters(name)
        takes_any = any(key.kind is key.VAR_KEYWORD for key in parameters_of(mixer_class(name)))
        is_passed = self.convolution is not None and takes(mixer_class(name), "convolution")
        return ({"convolution": self.convolution} if is_passed else {}) | {
            parameters.get(key, key): value
            for key, value in self._options().items()
            if takes_any or key in parameters
        }
