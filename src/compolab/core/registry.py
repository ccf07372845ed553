"""Tables of named things, each imported only when it is asked for."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Generic, TypeVar, cast

from compolab.core.errors import CompolabError, unknown_name

_Entry = TypeVar("_Entry")
_resolve = cache(resolve_name)


class Registry(Generic[_Entry]):
    """Maps names to classes or functions, given as "module:attribute"."""

    def __init__(self, what: str, places: Mapping[str, str]) -> None:
        self._what = what
        self._places = dict(places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __getitem__(self, name: str) -> _Entry:
        if not isinstance(name, str) or name not in self._places:
            raise CompolabError(unknown_name(self._what, str(name), self._places))
        return cast(_Entry, _resolve(self._places[name]))

    def summaries(self) -> dict[str, str]:
        """The first line of each entry's docstring."""
        return {name: (inspect.getdoc(self[name]) or "").partition("\n")[0] for name in self}
