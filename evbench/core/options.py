"""The base of everything that users configure."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evbench.core.errors import UserError, unknown


def opt_in(default: Any, **checks: Any) -> Any:
    """An option that is stored only when it is used, so that runs without it keep their ids."""
    return Field(default, exclude_if=lambda value: value == default, **checks)


class Options(BaseModel):
    """A frozen, validated value. Text from `--set` or a grid is converted to each field's type."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Validate `values`; errors name each option as the user types it, `prefix` included."""
        for key in values:
            if key not in cls.model_fields:
                raise unknown("option", f"{prefix}{key}", (prefix + name for name in cls.model_fields))
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ").rstrip(".")
            if not first["loc"]:
                raise UserError(f"{reason}.") from None
            key = str(first["loc"][0])
            raise UserError(f"Cannot use {prefix}{key}={values.get(key)}: {reason}.") from None
