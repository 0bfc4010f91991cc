"""The `% key value` lines that start Prophesee's RAW and DAT files."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

# Old headers have no `% end`, and the data may start with a percent sign, so a line must look like text.
_LINE = re.compile(rb"%[ \t]*([!-~]{2,})[ \t]*([^\x00-\x08\n]*)\n")
_ENCODINGS = {"2": "evt2", "20": "evt2", "21": "evt2.1", "3": "evt3", "30": "evt3"}
_PLUGIN_SENSORS = {
    "genx320": (320, 320),
    "gen4": (1280, 720),
    "imx636": (1280, 720),
    "imx646": (1280, 720),
    "imx637": (640, 512),
    "gen3": (640, 480),
}


@dataclass(frozen=True)
class Header:
    fields: dict[str, str]  # in lower case
    size: int  # bytes
    body: bytes  # the first of the data

    @classmethod
    @lru_cache(maxsize=4)  # each format asks in turn
    def parse(cls, head: bytes) -> "Header":
        fields: dict[str, str] = {}
        size = 0
        while "end" not in fields and (line := _LINE.match(head, size)):
            key, value = (part.decode("latin-1").strip().lower() for part in line.groups())
            fields[key], size = value, line.end()
        for part in fields.get("format", "").split(";")[1:]:
            key, _, value = part.partition("=")
            fields[key.strip()] = value.strip()
        return cls(fields, size, head[size : size + 4096])

    @cached_property
    def encoding(self) -> str | None:
        """What the header states, or else what the data looks like."""
        stated = self.fields.get("evt") or self.fields.get("format", "").partition(";")[0]
        if version := re.fullmatch(r"(?:evt)?([\d.]+)", stated):
            return _ENCODINGS.get(version[1].replace(".", ""))
        if not self.fields or stated or not re.search(rb"[\x00-\x08]", self.body):
            return None
        if self.body[1:2] == b"\x08" and {"data", "version", "width"} & self.fields.keys():
            return "dat"
        return "evt2" if self.share_of_kinds(4, EVT2_KINDS) == 1 else "evt3"

    @property
    def sensor(self) -> tuple[int, int] | None:
        sides = f"{self.fields.get('width')}x{self.fields.get('height')}"
        for text in (sides, self.fields.get("geometry", "")):
            if size := re.fullmatch(r"([0-9]{1,9}) *x *([0-9]{1,9})", text):
                return int(size[1]), int(size[2])
        camera = self.fields.get("sensor_name", "") + self.fields.get("plugin_name", "")
        return next((size for name, size in _PLUGIN_SENSORS.items() if name in camera), None)

    def share_of_kinds(self, word_bytes: int, kinds: tuple[int, ...], top_byte: int = -1) -> float:
        """The share of the first words whose top four bits are among `kinds`."""
        tops = np.frombuffer(self.body[top_byte % word_bytes :: word_bytes], np.uint8)
        return (
            float(np.bincount(tops >> 4, minlength=16)[list(kinds)].sum() / len(tops)) if len(tops) else 1.0
        )


EVT2_KINDS = (0, 1, 8, 10, 13, 14, 15)
EVT3_KINDS = (0, 2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15)
