"""Writes values as JSON text, in rig's own style or in that of an existing file."""

import json
import re
from dataclasses import dataclass
from typing import Any

from rig.document.scanning import STRING
from rig.document.values import is_number

#: An array of up to this many numbers stays on one line.
_SHORT = 16
#: A longer one is written in rows, which hold whole vectors, triangles and quaternions.
_ROW = 12


@dataclass(frozen=True, slots=True)
class Style:
    indent: str = "  "
    newline: str = "\n"
    colon: str = ": "
    comma: str = ", "

    @classmethod
    def of(cls, text: str) -> "Style":
        """The style of a JSON text, judged from how it starts."""
        head = text[:4096]
        newline = re.search(r"\r\n|\n|\r", head)
        indent = re.search(r'[\r\n]([ \t]+)["\[{]', head)
        colon = re.search(rf"{STRING}([ \t]*:[ \t]*)", head)
        is_tight = colon is not None and colon[1] == ":"
        return cls(
            indent[1] if indent else "" if re.search(r'[\r\n]"', head) else "  ",
            newline[0] if newline else "\n",
            colon[1] if colon else ": ",
            "," if is_tight else ", ",
        )

    def on_one_line(self, value: Any) -> str:
        separators = (self.comma, self.colon)
        return json.dumps(
            value, ensure_ascii=False, separators=separators, default=lambda array: array.tolist()
        )

    def on_lines(self, value: Any, margin: str = "") -> str:
        """`value` as it stands in a line that starts with `margin`."""
        if hasattr(value, "tolist"):
            value = value.tolist()
        if not value or not isinstance(value, dict | list | tuple):
            return self.on_one_line(value)
        inner = margin + self.indent
        if isinstance(value, dict):
            lines = [
                self.on_one_line(key) + self.colon + self.on_lines(item, inner) for key, item in value.items()
            ]
        elif not all(is_number(item) or isinstance(item, float) for item in value):
            lines = [self.on_lines(item, inner) for item in value]
        elif len(value) > _SHORT:
            lines = [
                self.on_one_line(value[first : first + _ROW])[1:-1] for first in range(0, len(value), _ROW)
            ]
        else:
            return self.on_one_line(value)
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        line_break = self.newline + inner
        return opening + line_break + ("," + line_break).join(lines) + self.newline + margin + closing


def format_json(value: Any) -> str:
    """The text of a new file, with its final newline."""
    return Style().on_lines(value) + "\n"
