"""The leaves of nested lists and tables, such as a setting that names several files."""

from collections.abc import Callable, Iterator
from typing import Any


def leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Each leaf but None, under its dotted key.

    >>> dict(leaves({"a": ["x", None], "b": "y"}, "task"))
    {'task.a.0': 'x', 'task.b': 'y'}
    """
    if isinstance(value, dict | list):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(part, f"{key}.{name}")
    elif value is not None:
        yield key, value


def map_leaves(change: Callable[[str, Any], Any], value: Any, key: str = "") -> Any:
    """A copy in which each leaf is `change` of its dotted key and itself."""

    def within(name: object, part: Any) -> Any:
        return map_leaves(change, part, f"{key}.{name}" if key else str(name))

    if isinstance(value, dict):
        return {name: within(name, part) for name, part in value.items()}
    if isinstance(value, list):
        return [within(*each) for each in enumerate(value)]
    return change(key, value)
