"""The text of one material file, and the findings that point into it."""

import codecs
import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any

from rig.errors import RigError
from rig.findings import Excerpt, Finding, finding
from rig.materials.ron import Ron, parse_ron
from rig.materials.ron_scalars import RonError

MAX_BYTES = 16 * 1024 * 1024
_EXCERPT_REACH = 60  # characters kept on either side of a fault in a long line


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        self.text = ""
        self.findings: list[Finding] = []

    def parse(self) -> Ron | None:
        """The file's value, or None with a finding that says why it has none."""
        data = self._read()
        if len(data) > MAX_BYTES:
            self.report("limit-exceeded", f"the file is over {MAX_BYTES >> 20} MB", 0, 0, hint="split it")
            return None
        try:
            self._decode(data)
            if self.text.startswith("version https://git-lfs"):
                raise RonError("this is a Git LFS pointer, not the file itself", 0, 7, "run git lfs pull")
            return parse_ron(self.text)
        except RonError as error:
            self.report("invalid-ron", str(error), error.start, error.end, hint=error.hint)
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
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding, hint = "UTF-16" if is_wide else "UTF-8", "save it as UTF-8"
        data = data.removeprefix(codecs.BOM_UTF8)
        self.text = data.decode(encoding, "replace")
        if b"\0" in data[:2]:
            raise RonError("the file is binary, or UTF-16 without a byte order mark", 0, hint=hint)
        try:
            data.decode(encoding)
        except UnicodeDecodeError as error:
            at = len(data[: error.start].decode(encoding, "replace"))
            raise RonError(f"the file is not valid {encoding}", at, hint=hint) from None
        if is_wide:
            self.report("encoding", "the file is UTF-16, which other RON readers refuse", 0, 0, hint=hint)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text)), len(self.text) + 1]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def report(self, rule: str, message: str, start: int, end: int, **details: Any) -> None:
        """Adds a finding about the text from `start` to `end`."""
        line = self.line_of(start)
        first, last = self._line_starts[line - 1], self._line_starts[line] - 1
        left = max(first, start - _EXCERPT_REACH)
        shown = self.text[left : min(last, start + 2 * _EXCERPT_REACH)].rstrip("\r")
        excerpt = Excerpt(shown, start - left, max(start - left, min(end - left, len(shown))))
        place = {"path": self.path, "line": line, "column": start - first + 1, "excerpt": excerpt}
        self.findings.append(finding(rule, message, **place, **details))
