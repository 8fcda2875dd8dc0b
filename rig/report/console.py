"""Prints text, tables and JSON. What comes from a scene is escaped, so no terminal or log acts on it."""

import codecs
import json
import os
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TextIO

from rig.errors import RigError

#: Controls, line separators, lone surrogates, and the marks that reorder the text round them.
_ESCAPES = {
    code: chr(code).encode("unicode_escape").decode()
    for first, last in [(0, 0x1F), (0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069), (0xFFFE, 0xFFFF)]
    for code in range(first, last + 1)
}
_PLAIN = {"²": "^2", "³": "^3", "°": " deg", "×": "x", "−": "-", "·": "*", "π": "pi", "…": "..."}

#: How many rows a list gets before the rest are only counted.
MAX_ROWS = 20
_MAX_CELL = 40  # a longer cell is left out of its column's width


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal or a CI log would act on spelt out as an escape."""
    if not text.isprintable():
        text = text.translate(_ESCAPES).encode("utf-8", "backslashreplace").decode()
    if text.lstrip().startswith("::"):
        text = text.replace("::", r"\x3a:", 1)
    return text.replace("##[", r"##\x5b")


def width(text: str) -> int:
    """How many columns of a terminal `text` fills."""
    if text.isascii():
        return len(text)
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    char = error.object[error.start]
    return _PLAIN.get(char) or char.encode("unicode_escape").decode(), error.start + 1


codecs.register_error("rig.spell", _spelt_out)


def encodable(text: str, stream: TextIO | None = None) -> str:
    """`text` with the characters that `stream` (by default, standard output) cannot take spelt out."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "rig.spell").decode(encoding)


def wants_colour() -> bool:
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    return is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(text: str, *, err: bool = False) -> None:
    """Prints `text`, unless it is empty, to standard output or standard error, in any encoding."""
    stream = sys.stderr if err else sys.stdout
    if not text:
        return
    try:
        print(encodable(text, stream), file=stream, flush=True)
    except BrokenPipeError:
        raise  # the reader has seen enough, and click ends the command quietly
    except OSError as error:
        with suppress(OSError):
            stream.close()  # or Python would try again on its way out, and fail aloud
        raise RigError(f"cannot write the report: {error.strerror}") from error


def json_text(value: Any) -> str:
    """`value` as JSON that is pure ASCII and holds no CI command."""
    return json.dumps(value, indent=2).replace("##[", r"##\u005b")


def json_lines(value: Any) -> str:
    """Like `json_text`, with each body, event and check on one line: far shorter, and faster to write."""
    return _indented(value, "\n", 4).replace("##[", r"##\u005b")


def _indented(value: Any, margin: str, depth: int) -> str:
    if not depth or not value or not isinstance(value, dict | list):
        return json.dumps(value)
    inner = margin + "  "
    if isinstance(value, list):
        return f"[{inner}{f',{inner}'.join(_indented(each, inner, depth - 1) for each in value)}{margin}]"
    members = (f"{json.dumps(key)}: {_indented(each, inner, depth - 1)}" for key, each in value.items())
    return f"{{{inner}{f',{inner}'.join(members)}{margin}}}"


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """Rows of scene text, in aligned columns."""
    cells = [[encodable(printable(cell)) for cell in row] for row in rows]
    widths = [
        max((size for size in map(width, column) if size <= _MAX_CELL), default=0)
        for column in zip(*cells, strict=True)
    ]
    padded = (
        (cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=True)) for row in cells
    )
    return [(indent + "  ".join(row)).rstrip() for row in padded]


def paragraphs(blocks: Iterable[Sequence[str]]) -> str:
    """Blocks of lines, a blank line apart. Empty blocks are left out."""
    return "\n\n".join("\n".join(block) for block in blocks if block)


def more(count: int, what: str = "", shown: int = MAX_ROWS) -> list[str]:
    """The line that stands for the rows of a list of `count` that are not shown."""
    rest = count - shown
    return [f"  ... and {rest:,} more{what}; --format json lists them all"] if rest > 0 else []
