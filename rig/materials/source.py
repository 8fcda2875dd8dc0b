"""The text of one material file, and the findings that point into it."""

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any

from rig.document.limits import LIMIT_EXCEEDED
from rig.document.source import ENCODING, SourceFile, Span, encoding_of, placed
from rig.errors import RigError
from rig.findings import Finding, Rule
from rig.materials.ron import INVALID_RON, Ron, parse_ron
from rig.materials.ron_scalars import RonError

MAX_BYTES = 16 * 1024 * 1024


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        self.text = ""
        self.faults: list[Finding] = []
        self._spans: list[tuple[int, int]] = []

    def parse(self) -> Ron | None:
        """The file's value, or None with a finding that says why it has none."""
        data = self._read()
        if len(data) > MAX_BYTES:
            self.report(LIMIT_EXCEEDED, f"the file is over {MAX_BYTES >> 20} MB", 0, 0, hint="split it")
            return None
        try:
            self._decode(data)
            if self.text.startswith("version https://git-lfs"):
                raise RonError("this is a Git LFS pointer, not the file itself", 0, 7, "run git lfs pull")
            return parse_ron(self.text)
        except RonError as error:
            hint = error.hint
            if "//" in self.text and "\r" in self.text and "\n" not in self.text:
                hint = "its lines end in CR alone, which does not end a // comment: save it with LF or CRLF"
            self.report(INVALID_RON, str(error), error.start, error.end, hint=hint)
            return None

    def _read(self) -> bytes:
        try:
            if not Path(self.path).is_file():  # opening a pipe would wait for ever
                raise RigError(f"cannot read {self.path}: it is missing or not a regular file")
            with Path(self.path).open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except OSError as error:
            raise RigError(f"cannot read {self.path}: {error.strerror}") from error

    def _decode(self, data: bytes) -> None:
        codec, mark_length = encoding_of(data)
        data, name, hint = data[mark_length:], codec.upper(), "save it as UTF-8"
        self.text = data.decode(codec, "replace")
        try:
            data.decode(codec)
        except UnicodeDecodeError as error:
            at = len(data[: error.start].decode(codec, "replace"))
            raise RonError(f"the file is not valid {name}", at, hint=hint) from None
        if codec != "utf-8":
            self.report(ENCODING, f"the file is {name}, which other RON readers refuse", 0, 0, hint=hint)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def report(self, rule: Rule, message: str, start: int, end: int, **details: Any) -> None:
        """Adds a finding about the text from `start` to `end`."""
        self.faults.append(rule.finding(message, **details))
        self._spans.append((start, end))

    def located(self) -> list[Finding]:
        """The findings so far, in the order of the text."""
        file = SourceFile(self.path, self.text)
        spans = [
            Span(file, *span, found.pointer) for found, span in zip(self.faults, self._spans, strict=True)
        ]
        return sorted(placed(self.faults, spans), key=lambda found: (found.line, found.column))
