"""Settings models, which give tasks, learners and studies their keys, flags and validation."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from compolab.core.errors import CompolabError, unknown_name

_Part = TypeVar("_Part", bound="Settings")


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys. A field's docstring is its help text."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and not {bool, StrictBool, Any} & {kind, *get_args(kind)}:
            raise ValueError("this setting is not a switch")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any, info: ValidationInfo) -> Any:
        """A list may also be given as one value, or as text such as "1,2,4"."""
        if get_origin(cls.model_fields[str(info.field_name)].annotation) is not tuple:
            return value
        items = value if isinstance(value, list | tuple | range) else [value]
        return [
            part
            for item in items
            for part in (item.replace(",", " ").split() if isinstance(item, str) else [item])
        ]

    @field_validator("*", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cls._path_as_text(each) for key, each in value.items()}
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate `values`. An error names `owner` and the first key that is wrong."""
        for key in values:
            if key not in cls.model_fields and cls.model_config.get("extra") == "forbid":
                raise CompolabError(f"{owner}: {unknown_name('setting', key, cls.model_fields)}")
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            if problem["type"] == "missing":
                reason = f"{problem['loc'][0]} is missing"
            elif problem["loc"]:
                refused = f"{problem['loc'][0]} cannot be {problem['input']!r}"
                reason = f"{refused}: {reason[0].lower()}{reason[1:]}"
            raise CompolabError(f"{owner}: {reason}") from error

    def overruled(self) -> dict[str, str]:
        """The settings that others leave without any effect, each with the reason."""
        return {}

    def refuse_idle(self, owner: str) -> None:
        """Refuse a setting that differs from its default, and would do nothing."""
        for name, reason in self.overruled().items():
            field = type(self).model_fields.get(name)
            if field and getattr(self, name) not in (None, field.default):
                raise CompolabError(f"{owner}: {name} would do nothing, since {reason}")

    @classmethod
    def with_defaults(cls, **defaults: Any) -> type[Self]:
        """The same settings, with other default values."""
        fields: dict[str, Any] = {}
        for name, value in defaults.items():
            field = cls.model_fields[name]
            parts = field.annotation, *field.metadata, Field(description=field.description)
            fields[name] = Annotated[parts], value
        return create_model(cls.__name__, __base__=cls, **fields)

    def part(self, model: type[_Part]) -> _Part:
        """Those of the settings that one of their base classes has."""
        return model(**{name: getattr(self, name) for name in model.model_fields})

    def as_dict(self) -> dict[str, Any]:
        """Every setting that has a value, ready for JSON."""
        return self.model_dump(mode="json", exclude_none=True)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` strings. A value is TOML where it can be, and otherwise plain text."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise CompolabError(f"--set takes KEY=VALUE, not {assignment!r}")
        try:
            values[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = text
    return values
