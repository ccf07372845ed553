"""Sending each run to an executor, or doing it here if no worker could import its learner."""

from collections.abc import Callable, Iterable
from functools import partial

from compolab.core.errors import CompolabError
from compolab.learners.own.in_memory import is_in_memory
from compolab.studies.records import Description, Outcome
from compolab.studies.running.messages import Advanced, Executor, Message, RunRequest
from compolab.studies.running.serving import Server


def _do_here(request: RunRequest, tell: Callable[[Message], None]) -> None:
    descriptions = [Description()]
    tell(Advanced())
    ending = Server(
        lambda news: descriptions.append(news) if isinstance(news, Description) else tell(news)
    ).answer(request)
    tell(ending.described(descriptions[-1]) if isinstance(ending, Outcome) else ending)


def require_workers_for(kinds: Iterable[str], need: str) -> None:
    """Refuse learners that exist only here, for a `need` that takes worker processes."""
    for kind in filter(is_in_memory, kinds):
        raise CompolabError(
            f"{need} takes workers, which cannot import {kind.rpartition(':')[2]}. "
            "Define it in a file of its own."
        )


def dispatch(
    requests: Iterable[tuple[str, RunRequest]],
    executor: Executor,
    tell: Callable[[str, Message], None],
) -> None:
    """Do the requests, and `tell` each one's id with its news and its end."""
    kept_here: list[tuple[str, RunRequest]] = []

    def goes_away(item: tuple[str, RunRequest]) -> bool:
        if stays := is_in_memory(item[1].content["learner"]["kind"]):
            kept_here.append(item)
        return not stays

    for run_id, message in executor.perform(filter(goes_away, requests)):
        tell(run_id, message)
    for run_id, request in kept_here:
        _do_here(request, partial(tell, run_id))
