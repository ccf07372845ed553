"""Sending each run to an executor, or doing it here if no worker could import its code."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from compolab.core.errors import CompolabError
from compolab.core.nested import leaves
from compolab.core.user_code.in_memory import is_in_memory
from compolab.studies.definition import Study
from compolab.studies.execution.messages import (
    Executor,
    Message,
    ProgressUpdate,
    Retirement,
    RunRequest,
)
from compolab.studies.execution.server import Server
from compolab.studies.records import Outcome, RunFacts


def _do_in_this_process(request: RunRequest, send: Callable[[Message], None]) -> None:
    facts, can_go_on = RunFacts(), True

    def receive(message: Message) -> None:
        nonlocal facts, can_go_on
        if isinstance(message, RunFacts):
            facts = message
        elif isinstance(message, Retirement):
            can_go_on = False
        else:
            send(message)

    send(ProgressUpdate())
    ending = Server(receive).answer(request)
    send(ending.described(facts) if isinstance(ending, Outcome) else ending)
    if not can_go_on:
        raise CompolabError(
            "a run has left the GPU unusable in this process. Restart Python and run the study "
            "again, which carries on. Code in a file of its own gets a new worker instead."
        )


def _in_memory(content: Any) -> list[str]:
    """The names in a study or a run of code that exists only in this process."""
    return [name for _, name in leaves(content, "") if isinstance(name, str) and is_in_memory(name)]


def require_importable(study: Study, need: str) -> None:
    """Refuse code that exists only here, for a `need` that takes worker processes."""
    for name in _in_memory(study.as_dict()):
        raise CompolabError(
            f"{need} takes workers, which cannot import {name.rpartition(':')[2]}. "
            "Define it in a file of its own."
        )


def dispatch(
    requests: Iterable[tuple[str, RunRequest]],
    executor: Executor,
    send: Callable[[str, Message], None],
) -> None:
    """Do the requests, and `send` each run's id with each of its messages."""
    local_requests: list[tuple[str, RunRequest]] = []

    def is_for_executor(item: tuple[str, RunRequest]) -> bool:
        if in_memory := _in_memory(item[1].content):
            local_requests.append(item)
        return not in_memory

    for run_id, message in executor.perform(filter(is_for_executor, requests)):
        send(run_id, message)
    for run_id, request in local_requests:
        _do_in_this_process(request, partial(send, run_id))
