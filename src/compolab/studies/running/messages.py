"""What passes between the engine, an executor and a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

from compolab.core.versions import library_versions
from compolab.studies.inputs import Input

Message = dict[str, Any]
"""News of a run: `progress`, `note` or `began`. Or its end: an `outcome`, a `refusal` of its settings
or data, a `fatal` problem that is none of the run's, or after a probe its `seconds`."""

ENDINGS = frozenset(("outcome", "refusal", "fatal", "seconds"))


@dataclass(frozen=True)
class Request:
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
    probe_seconds: float | None = None
    """Fit only this long, and estimate the whole."""

    def as_json(self) -> dict[str, Any]:
        """What `from_json` takes."""
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> "Request":
        """The request that `as_json` described."""
        inputs = {key: Input(**each) for key, each in document["inputs"].items()}
        return replace(cls(**document), inputs=inputs)


def failure(reason: str) -> dict[str, Any]:
    """The outcome of a run that failed."""
    return {"status": "failed", "error": reason, "versions": library_versions()}


class Executor(Protocol):
    """Somewhere to do runs. Each is known by its id."""

    def slots(self) -> int:
        """How many runs can go on at once."""

    def perform(self, requests: Iterator[tuple[str, Request]]) -> Iterator[tuple[str, Message]]:
        """Do them all, yielding each one's news and its end as they come."""

    def close(self) -> None:
        """Stop every run that is still going on."""
