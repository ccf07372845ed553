"""Classes that no worker could import, such as a notebook's. A study fits them in its own process."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np

CLASSES: dict[str, type] = {}
"""By the name that `remember` gave them."""


def is_in_memory(kind: str) -> bool:
    """Whether this learner exists only in this process."""
    return kind in CLASSES


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _parts(value: Any, module: str) -> Any:
    """What a value is made of, without line numbers or addresses, or None if that is not known."""
    is_beside = getattr(value, "__module__", None) == module
    match value:
        case type() if is_beside:
            members = dict(vars(value))
            return value.__bases__, members | {"__firstlineno__": None}
        case FunctionType() if is_beside:
            used = [value.__globals__.get(name) for name in _global_names(value.__code__)]
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case classmethod() | staticmethod() | property():
            return [getattr(value, "__func__", None) or getattr(value, "fget", None)]
        case np.ndarray():
            return value.tolist(), value.shape
        case dict():
            return list(value.items())
        case set() | frozenset():
            return sorted(value, key=repr)
        case list() | tuple():
            return value
    return [getattr(value, "__wrapped__", None)] if is_beside else None


def _spell(value: Any, module: str, within: tuple[int, ...] = ()) -> str:
    if isinstance(value, str | bytes | int | float | np.generic | None):
        return repr(value)
    parts = None if id(value) in within else _parts(value, module)
    if parts is None:
        return str(getattr(value, "__name__", type(value).__name__))
    return f"({','.join(_spell(part, module, (*within, id(value))) for part in parts)})"


def remember(own: type) -> str:
    """A name for the class, which changes with its code and with the functions and data that it uses."""
    digest = hashlib.sha256(_spell(own, own.__module__).encode(errors="replace")).hexdigest()
    CLASSES[kind := f"in-memory-{digest[:12]}:{own.__name__}"] = own
    return kind
