"""The base class of typed results, which are stored as flat JSON objects."""

from typing import Any

from pydantic import BaseModel, ConfigDict, GetPydanticSchema

UNCHECKED = GetPydanticSchema(lambda _, handler: handler(Any))
"""The mark for a bulky field, which would slow down the reading of a large study."""


class Record(BaseModel):
    """An immutable result. It keeps the keys that it has no field for, such as a new measure's."""

    model_config = ConfigDict(extra="allow", frozen=True)

    def as_json(self) -> dict[str, Any]:
        """The keys that it was given, and no defaults."""
        return self.model_dump(exclude_unset=True)

    def get(self, key: str) -> Any:
        """The value under a key that is only known at run time, or None."""
        return getattr(self, key, None)
