"""The requests and messages that pass between the engine, an executor and a worker."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol, get_args

from compolab.core.inputs import Input
from compolab.core.records import Record
from compolab.learners.prompting.replies import Cost
from compolab.studies.records import Outcome, RunFacts


class ProgressUpdate(Record):
    """The steps that a run has done, and the stage that it is in."""

    done: int = 0
    total: int = 0
    remark: str = "starting"


class Note(Record):
    """A note for the user."""

    text: str


class Retirement(Record):
    """Word from a worker that the run which now ends must be its last."""


class Refusal(Record):
    """The end of a run whose settings or data are impossible."""

    reason: str


class FatalError(Record):
    """The end of the whole study, for a reason that is none of the run's."""

    reason: str


class Timing(Record):
    """The end of a trial, with the seconds that the whole fit would take, and any calls."""

    seconds: float
    cost: Cost = Cost()


Ending = Outcome | Refusal | FatalError | Timing
Message = ProgressUpdate | Note | RunFacts | Retirement | Ending

_MESSAGES = {kind.__name__: kind for kind in get_args(Message)}


def format_message(message: Message) -> str:
    """One line of JSON."""
    return json.dumps([type(message).__name__, message.as_json()])


def parse_message(line: bytes) -> Message:
    """The message that `format_message` spelled."""
    name, fields = json.loads(line)
    message: Message = _MESSAGES[name](**fields)
    return message


@dataclass(frozen=True)
class RunRequest:
    """One run, and how it is to be done."""

    content: dict[str, Any]
    inputs: dict[str, Input]
    device: str
    search_path: Sequence[str] = ()
    """Where modules are found, beyond the worker's own places."""
    time_limit: float | None = None
    memory_limit: float | None = None
    checkpoint: str | None = None
    checkpoint_seconds: float = 0
    model: str | None = None
    """The folder to keep the model in."""
    predictions: str | None = None
    """The file to keep the predictions in."""
    trial_seconds: float | None = None
    """Fit only this long, and estimate the whole."""

    def as_json(self) -> dict[str, Any]:
        """The request as a JSON object, for `from_json`."""
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "RunRequest":
        """The request that `as_json` described."""
        inputs = {key: Input(**fields) for key, fields in document["inputs"].items()}
        return replace(cls(**document), inputs=inputs)


class Executor(Protocol):
    """Local or remote workers that do runs, each of which is known by its id."""

    def slots(self) -> int:
        """How many runs can go on at once."""

    def perform(self, requests: Iterator[tuple[str, RunRequest]]) -> Iterator[tuple[str, Message]]:
        """Do the requests, yielding each run's id with each of its messages as they come."""

    def close(self) -> None:
        """Stop every run that is still going on."""
