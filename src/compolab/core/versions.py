"""The versions and the processor that a stored result depends on."""

import platform
from functools import cache
from importlib.metadata import version


@cache
def library_versions() -> dict[str, str]:
    """Python's version and that of each library that can change a result."""
    libraries = ("compolab", "numpy", "numba", "torch")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


@cache
def processor() -> str:
    """The CPU's architecture and its generation, such as "x86_64 znver3", which decide how sums round."""
    from llvmlite import binding

    return f"{platform.machine()} {binding.get_host_cpu_name()}"
