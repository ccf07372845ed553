"""The layout of a file of pairs, which the files that go with it are expected to follow."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layout:
    """A table's columns."""

    names: list[str] | None = None
    width: int = 2
    roles: dict[str, int] = field(default_factory=dict)
    """The column of "source", and where there are any, of "target", "feature" and "group"."""
    separator: str | None = None
    header_line: int = 0

    def name(self, column: int) -> str:
        """A column's name in messages."""
        return (self.names and self.names[column].strip()) or f"column {column + 1}"

    def key(self, column: int) -> str:
        """What a flag calls a column."""
        return (self.names and self.names[column].strip()) or str(column + 1)
