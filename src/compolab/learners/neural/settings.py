"""The settings that all networks share."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from compolab.core.limits import MOST_ROWS
from compolab.core.settings import Settings

MOST_STEPS = 10**12
"""In any setting that counts steps, epochs or checks."""
GREATEST_FACTOR = 1e40
"""For rates and norms. It is beyond single precision, so it rules out nothing that could train."""

LONG_ROW = 512
"""The positions beyond which a row is kept apart from shorter ones."""

SHORT_TRAINING = {"weight_decay": 0.1, "clip_norm": 1.0, "schedule": "linear", "warmup_share": 0.1}
"""What the networks that train for a few thousand steps at a high rate have in common."""


class TrainingSettings(Settings):
    """How a network is trained. The defaults are those of Valvoda et al. (2022)."""

    steps: int | None = Field(100_000, ge=1, le=MOST_STEPS)
    """Updates of the weights."""
    epochs: int | None = Field(None, ge=1, le=MOST_STEPS)
    """Passes over the training rows, where `steps` is not given."""
    batch_size: int | None = Field(64, ge=1, le=MOST_ROWS)
    """Rows per update."""
    sorted_batches: int | None = Field(None, ge=1, le=10_000)
    """Sort the rows of this many batches at a time by length, so that little is padding."""
    learning_rate: float = Field(0.001, gt=0, le=GREATEST_FACTOR)
    """Adam's rate, at its peak if the schedule changes it."""
    schedule: Literal["constant", "linear", "cosine", "inverse-sqrt", "plateau"] = "constant"
    """How the rate falls after the warm-up. plateau halves it when the dev rows show no progress."""
    warmup_share: float = Field(0.0, ge=0, lt=1)
    """The share of the steps over which the rate first rises from zero."""
    weight_decay: float = Field(0.0, ge=0, le=GREATEST_FACTOR)
    """Decoupled weight decay, as in AdamW."""
    clip_norm: float | None = Field(5.0, ge=0, le=GREATEST_FACTOR)
    """A gradient with a greater norm is scaled down to this one. 0 turns that off."""
    precision: Literal["bfloat16"] | None = None
    """bfloat16 rounds the factors of training's matrix products, for speed. It needs AVX-512 BF16."""
    match_weights: int | None = Field(None, ge=1, le=1_000_000_000)
    """Choose `hidden`, and if need be `feedforward`, to give this many weights to within 5%."""
    check_every: int | None = Field(None, ge=1, le=MOST_STEPS)
    """Steps between points on the learning curve. Unset, there are about 50 points."""
    patience: int | None = Field(None, ge=1, le=MOST_STEPS)
    """Stop after this many checks without progress on the dev rows, and keep the best weights."""
    dev_share: float = Field(0.1, gt=0, lt=1)
    """The share of training rows to hold out where `patience` is set and no dev rows are given."""
    curriculum: bool = False
    """Start on the simplest rows and admit the others in stages: by complexity, or else by length."""
    curriculum_epochs: float | None = Field(None, gt=0, le=MOST_STEPS)
    """Epochs until the next stage. Unset, a tenth of the training if there are five stages."""

    @model_validator(mode="before")
    @classmethod
    def _given_epochs_replace_default_steps(cls, values: Any) -> Any:
        return (
            {"steps": None, **values}
            if isinstance(values, dict) and values.get("epochs")
            else values
        )

    @model_validator(mode="after")
    def _plateau_watches_dev_rows(self) -> Self:
        if self.schedule == "plateau" and not self.patience:
            raise ValueError("the schedule plateau needs a patience, such as 6")
        return self

    def overruled(self) -> dict[str, str]:
        """The settings that need another one, or that give way to another."""
        reasons = {
            "epochs": self.steps and f"steps is {self.steps:,}. Change steps instead.",
            "hidden": self.match_weights and "match_weights chooses it",
            "dev_share": not self.patience and "patience is not set",
            "curriculum_epochs": not self.curriculum and "curriculum is off",
        }
        return {name: reason for name, reason in reasons.items() if isinstance(reason, str)}


class Seq2SeqSettings(TrainingSettings):
    """How a network that writes sequences is trained and decoded."""

    beam_size: int = Field(1, ge=1, le=1000)
    """Hypotheses kept while decoding. 1 is greedy."""
    max_output_length: int | None = Field(None, ge=1, le=1_000_000)
    """Where decoding is cut off. Unset, it follows from the training rows and the source."""


class AnswerSettings(TrainingSettings):
    """How a network that gives one answer is trained."""

    steps: int | None = Field(None, ge=1, le=MOST_STEPS)
    """Updates of the weights, in place of `epochs`."""
    epochs: int | None = Field(100, ge=1, le=MOST_STEPS)
    """Passes over the training rows."""
    clip_norm: float | None = Field(None, ge=0, le=GREATEST_FACTOR)
    """A gradient with a greater norm is scaled down to this one."""
    head: Literal["classification", "regression"] | None = None
    """One unit per answer seen, or one number. Unset, it regresses if the answers are integers."""
