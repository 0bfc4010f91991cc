"""What users can tell evbench about files that do not say it themselves."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from evbench.core.options import Options


class Reading(Options):
    sensor: tuple[int, int] | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    fps: float = Field(30.0, gt=0)

    @field_validator("sensor", mode="before")
    @classmethod
    def _width_and_height(cls, value: Any) -> Any:
        if value is None:
            return None
        text = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
        if not (sides := re.fullmatch(r"\s*([1-9]\d*)\s*[xX\u00d7,]\s*([1-9]\d*)\s*", text)):
            raise ValueError("write the width and height in pixels, as in 346x260")
        return sides.groups()
