"""How a file of pairs is laid out, which the files that go with it are expected to follow."""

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
        """What messages call a column."""
        return (self.names and self.names[column].strip()) or f"column {column + 1}"

    def named_roles(self) -> dict[str, str]:
        """The header's name for each part."""
        named = {role: (self.names or [])[column:][:1] for role, column in self.roles.items()}
        return {role: name[0].strip() for role, name in named.items() if name and name[0].strip()}
