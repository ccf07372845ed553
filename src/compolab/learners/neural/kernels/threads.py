"""Sharing a kernel's work among PyTorch's threads.

They are OpenMP's, and spin for a while after each of PyTorch's operations, so threads of our own
would have to fight them for the cores.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any, TypeVar

import torch

# Multiplications that take about as long as waking a thread.
_LEAST_WORK = 4_000_000

_Result = TypeVar("_Result")
_all_are_busy = ContextVar("threads", default=False)


@cache
def _openmp() -> Any:
    """PyTorch's OpenMP library, or None where it lacks GNU's interface, as on Windows."""
    library = ctypes.CDLL(torch._C.__file__)
    return library if hasattr(library, "GOMP_parallel_start") else None


@contextmanager
def flushing_denormals() -> Iterator[None]:
    """Vanishing gradients become denormal numbers, on which a CPU is many times slower."""
    tiny = 1e-308  # a variable, so that the product is made now
    before = tiny * 1e-2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


def _help(work: Callable[[], None]) -> None:
    with flushing_denormals():
        work()


_HELPER = ctypes.CFUNCTYPE(None, ctypes.py_object)(_help)


def _count_parts(multiplications: int) -> int:
    """How many threads are worth waking for this much work."""
    if multiplications < 2 * _LEAST_WORK or _all_are_busy.get():
        return 1
    return min(torch.get_num_threads(), multiplications // _LEAST_WORK)


def _share(jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """Do jobs that do not depend on one another, each on whichever thread is free."""
    if not (openmp := _openmp()):
        return [job() for job in jobs]
    waiting, results, errors, context = enumerate(jobs), {}, [], copy_context()
    context.run(_all_are_busy.set, True)

    def work() -> None:
        try:
            for number, job in waiting:
                results[number] = context.copy().run(job)
        except BaseException as error:  # it could not pass through OpenMP
            errors.append(error)

    try:
        # A smaller team would end the other threads, and PyTorch would start them again.
        openmp.GOMP_parallel_start(_HELPER, ctypes.py_object(work), torch.get_num_threads())
        work()
    finally:
        openmp.GOMP_parallel_end()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(jobs))]


def in_parts(multiplications: int, kernel: Callable[..., object], *arguments: Any) -> None:
    """Call `kernel(*arguments, part, parts)` for each of as many parts as suit this much work."""
    if (parts := _count_parts(multiplications)) == 1:
        kernel(*arguments, 0, 1)
    else:
        _share([partial(kernel, *arguments, part, parts) for part in range(parts)])


def side_by_side(multiplications: int, jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """The results of independent jobs of like size, which each get a thread if that leaves none idle.

    Otherwise each in turn shares out its own kernels, with more waiting and more data between cores.
    """
    if 1 < len(jobs) == _count_parts(multiplications):
        return _share(jobs)
    return [job() for job in jobs]
