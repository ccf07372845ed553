"""Measure whether sequence learners generalise compositionally.

The public API is what this module and `compolab.fst` export. The rest may change.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from compolab import fst
    from compolab.api import (
        CompolabError,
        audit,
        available,
        check_learner,
        frontier,
        generate,
        interpret,
        load_model,
        load_results,
        make_learner,
        read_pairs,
        run_study,
        score,
        train,
        write_report,
    )

__all__ = [
    "CompolabError",
    "audit",
    "available",
    "check_learner",
    "frontier",
    "fst",
    "generate",
    "interpret",
    "load_model",
    "load_results",
    "make_learner",
    "read_pairs",
    "run_study",
    "score",
    "train",
    "write_report",
]


def __getattr__(name: str) -> Any:
    """Import the library on first use, so that `compolab --help` does not wait for it."""
    from importlib import import_module

    if name == "__version__":
        return import_module("importlib.metadata").version("compolab")
    if name == "fst":
        return import_module("compolab.fst")
    if name in __all__:
        return getattr(import_module("compolab.api"), name)
    raise AttributeError(f"module 'compolab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
