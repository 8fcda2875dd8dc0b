"""The text of one file, and the lines and columns of findings in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rig.document.scanning import find_members, short_value_end
from rig.findings import Excerpt, Finding, Rule

ENCODING = Rule(
    "encoding",
    "warning",
    """A file starts with a byte order mark, or is in UTF-16.

    rig reads it all the same, but JSON is plain UTF-8 and many other readers refuse it. Windows tools are
    the usual source. The safe fix writes the file as UTF-8.
    """,
)

#: How much of a long line an excerpt shows, in characters before and from the place it marks.
_BEFORE, _AFTER = 80, 100


@dataclass(frozen=True, slots=True)
class SourceFile:
    """One file as it was read. `text` is None for a Python value, and for a file that does not parse."""

    path: str
    text: str | None = field(default=None, repr=False)
    codec: str = "utf-8"
    has_bom: bool = False
    package: bytes | None = field(default=None, repr=False)  # the `.rigz` that holds the text
    repeated_keys: frozenset[str] = frozenset()  # those that some object states twice

    @property
    def is_plain_utf8(self) -> bool:
        return self.codec == "utf-8" and not self.has_bom

    def locate(self, findings: Sequence[Finding]) -> list[Finding]:
        """The findings, whose pointers refer to this file, with their places filled in."""
        if self.text is None or not findings:
            return [replace(found, path=self.path) for found in findings]
        pointers = [found.pointer for found in findings]
        spans = []
        for found, (member, exists) in zip(
            findings, find_members(self.text, pointers, repeated_keys=self.repeated_keys), strict=True
        ):
            start = member.key_start if found.at_key and exists else member.start
            spans.append((start, short_value_end(self.text, start) or len(self.text)))
        return place(findings, spans, self.text, self.path)


def place(
    findings: Sequence[Finding], spans: Sequence[tuple[int, int]], text: str, path: str
) -> list[Finding]:
    """The findings, each placed at its span of `text`."""
    newline = "\n" if "\n" in text else "\r"
    placed = list(findings)
    line, line_start, counted = 1, 0, 0
    for number in sorted(range(len(spans)), key=spans.__getitem__):
        start, end = spans[number]
        line += text.count(newline, counted, start)
        line_start = text.rfind(newline, counted, start) + 1 or line_start
        counted = start
        excerpt = _excerpt(text, line_start, start, end, newline)
        placed[number] = replace(
            placed[number], path=path, line=line, column=start - line_start + 1, excerpt=excerpt
        )
    return placed


def _excerpt(text: str, line_start: int, start: int, end: int, newline: str) -> Excerpt:
    before = (
        text[line_start:start] if start - line_start <= _BEFORE else "…" + text[start - _BEFORE // 2 : start]
    )
    after = text[start : start + _AFTER + 1].partition(newline)[0].rstrip("\r")
    if len(after) > _AFTER:
        after = after[:_AFTER] + "…"
    return Excerpt(before + after, len(before), len(before) + max(1, min(end - start, len(after))))
