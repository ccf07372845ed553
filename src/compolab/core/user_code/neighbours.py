"""The files beside a learner's own that it imports, found without running any of them."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def _imported(path: Path, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The dotted names that may be modules which this file imports, at any depth of its code."""
    with suppress(OSError, SyntaxError, ValueError):  # importing it will say what is wrong
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (tuple(alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                module = (*base, *(node.module.split(".") if node.module else ()))
                yield from ((*module, alias.name) for alias in node.names)


def neighbours_of(root: Path, files: list[Path]) -> dict[str, Path]:
    """Each other module under `root` that these files import, directly or not, by name."""
    found: dict[str, Path] = {}
    waiting = list(files)
    for file in waiting:
        for name in _imported(file, file.relative_to(root).parent.parts):
            for parts in (name[:depth] for depth in range(1, len(name) + 1)):
                place = root.joinpath(*parts)
                for module in filter(
                    Path.is_file, (place.with_suffix(".py"), place / "__init__.py")
                ):
                    if module not in waiting:
                        found[".".join(parts)] = module
                        waiting.append(module)
    return dict(sorted(found.items()))
