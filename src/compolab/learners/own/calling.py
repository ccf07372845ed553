"""Calling a user's class: its constructor's parameters as settings, and its errors as ours."""

import inspect
import sys
import sysconfig
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, Field, create_model

from compolab.core.errors import CompolabError
from compolab.core.settings import Settings

_Model = TypeVar("_Model", bound=Settings)

_SIMPLE = {"int": int, "float": float, "str": str, "bool": bool}
_LIBRARIES = (
    "<",
    str(Path(__file__).parents[2]),
    *(sysconfig.get_path(name) for name in ("purelib", "platlib", "stdlib")),
)


@contextmanager
def users_code(kind: str) -> Iterator[None]:
    """Keep its printing out of our results, and say where in it an error arose."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except CompolabError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
        place = f"{own[-1].filename}, line {own[-1].lineno}, in {own[-1].name}" if own else kind
        raise CompolabError(f"{place}: {type(error).__name__}: {error}") from error


def parameters_of(own: type) -> list[inspect.Parameter]:
    """Those of the constructor, without `self`."""
    constructor = inspect.getattr_static(own, "__init__")
    if constructor is object.__init__ or constructor.__module__ == "torch.nn.modules.module":
        return []
    return list(inspect.signature(constructor).parameters.values())[1:]


def settings_of(own: type, base: type[_Model], supplied: Collection[str]) -> type[_Model]:
    """`base`, with a setting for each parameter that is not `supplied` by us."""
    fields: dict[str, Any] = {}
    for parameter in parameters_of(own):
        if parameter.kind is parameter.VAR_KEYWORD:
            base = type(base.__name__, (base,), {"model_config": ConfigDict(extra="allow")})
        elif parameter.kind is not parameter.VAR_POSITIONAL and parameter.name not in supplied:
            default = ... if parameter.default is parameter.empty else parameter.default
            # A default that JSON cannot hold is left to the constructor.
            is_plain = default is ... or isinstance(default, tuple(_SIMPLE.values()))
            annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
            kind = _SIMPLE.get(str(annotation), Any) if is_plain else Any
            if default is ... and parameter.name in base.model_fields:
                continue
            fields[parameter.name] = kind, Field(default if is_plain else None, description="")
    return create_model(f"{own.__name__}Settings", __base__=base, **fields)


def construct(own: type, settings: Settings, *first: Any, offered: Mapping[str, Any]) -> Any:
    """An instance, given its settings and whichever of `offered` its constructor names."""
    names = {parameter.name for parameter in parameters_of(own)} | set(settings.model_extra or ())
    given = {name: value for name, value in [*settings, *offered.items()] if value is not None}
    return own(*first, **{name: value for name, value in given.items() if name in names})
