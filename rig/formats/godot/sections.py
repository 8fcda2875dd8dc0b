"""A Godot text file as sections of properties, each with its place."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rig.document.parsing import NON_FINITE_NUMBER
from rig.document.source import SourceFile, Span
from rig.document.values import shown
from rig.findings import Rule
from rig.formats.faults import INVALID_FILE
from rig.formats.godot.variants import BLANK, PLAIN_VALUE, Call, VariantError, parse_variant
from rig.geometry.vectors import ZERO, Vec3

_STATEMENT = re.compile(
    rf'{BLANK}(?:(\[)\s*([^\s\]]*)|("[^"]*"[ \t]*|[^=\["\r\n][^=\r\n]*)=\s*({PLAIN_VALUE})?)?', re.ASCII
)
_ATTRIBUTE = re.compile(r'\s*(?:(\])|(\w+)\s*=\s*(?:"([^"\\]*)")?)?')
#: Most headings are this plain, and one match takes them whole.
_PLAIN_NODE = re.compile(
    r' name="(?P<name>[^"\\]*)" type="(?P<type>\w*)" parent="(?P<parent>[^"\\]*)"'
    r"(?: unique_id=(?P<unique_id>\d+))? ?]"
)
_UNPARSED = object()
_LARGEST_FLOAT = 3.4e38
_EXAMPLES = {3: "Vector3(0, 0, 0)", 12: "Transform3D(1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0)"}


class RefusalError(Exception):
    """Why the scene cannot be read, and where."""

    def __init__(self, span: Span, message: str, hint: str | None = None, rule: Rule = INVALID_FILE) -> None:
        super().__init__(message)
        self.span = span
        self.finding = rule.finding(message, hint=hint)


class Property:
    """A value and its place. Most properties mean nothing to physics, so their text is never parsed."""

    __slots__ = ("_value", "span")

    def __init__(self, span: Span, value: Any = _UNPARSED) -> None:
        self.span = span
        self._value = value

    @property
    def value(self) -> Any:
        if self._value is _UNPARSED:
            self._value = _parsed(self.span.file, self.span.start)[0]
        return self._value


def numbers_in(value: Any, span: Span, name: str, count: int | None = None) -> list[float]:
    """The numbers of a vector, a transform or a packed array. `name` is that of the property."""
    try:
        numbers = value.numbers() if isinstance(value, Call) else None
    except ValueError:
        numbers = None
    if numbers is None or count not in (None, len(numbers)):
        wanted = f"{count} numbers" if count else "a packed array of numbers"
        example = _EXAMPLES.get(count or 0)
        raise RefusalError(span, f"{name} must hold {wanted}", example and f"write it like {example}")
    return numbers


def finite(numbers: list[float], span: Span, name: str) -> list[float]:
    if not sum(map(abs, numbers)) <= _LARGEST_FLOAT:
        message = f"{name} holds a number that is NaN, infinite or too large for a 32-bit float"
        raise RefusalError(span, message, rule=NON_FINITE_NUMBER)
    return numbers


@dataclass(slots=True, eq=False)
class Properties:
    """A node or a resource. Each getter gives the default that Godot leaves out of the file."""

    type: str
    span: Span  # of its heading
    properties: dict[str, Property]

    def span_of(self, name: str) -> Span:
        return self.properties[name].span if name in self.properties else self.span

    def get(self, name: str, default: Any = None) -> Any:
        return self.properties[name].value if name in self.properties else default

    def number(self, name: str, default: float) -> float:
        if name not in self.properties:
            return default
        value = self.properties[name].value
        if not isinstance(value, int | float):
            raise RefusalError(self.span_of(name), f"{name} must be a number")
        return finite([float(value)], self.span_of(name), name)[0]

    def integer(self, name: str, default: int) -> int:
        return math.trunc(self.number(name, default)) if name in self.properties else default

    def flag(self, name: str, default: bool = False) -> bool:
        if name not in self.properties:
            return default
        value = self.properties[name].value
        if not isinstance(value, int | float):
            raise RefusalError(self.span_of(name), f"{name} must be true or false")
        return bool(value)

    def numbers(self, name: str, count: int | None = None) -> list[float]:
        """None of them if the property is not stated."""
        if name not in self.properties:
            return []
        stated = self.properties[name]
        return finite(numbers_in(stated.value, stated.span, name, count), stated.span, name)

    def vector(self, name: str, default: Vec3 = ZERO) -> Vec3:
        x, y, z = self.numbers(name, 3) or default
        return x, y, z

    def text(self, name: str, default: str = "") -> str:
        """A string, a name or a node path."""
        value = self.get(name, default)
        if isinstance(value, Call) and value.name in ("NodePath", "StringName"):
            return value.last_text()
        if not isinstance(value, str | None):
            raise RefusalError(self.span_of(name), f"{name} must be text")
        return value or ""

    def dictionary(self, name: str) -> dict[Any, Any]:
        value = self.get(name, {})
        if not isinstance(value, dict):
            raise RefusalError(self.span_of(name), f"{name} must be a dictionary")
        return value


@dataclass(slots=True, eq=False)
class Section(Properties):
    """A heading such as `[node name="Floor" type="StaticBody3D"]`, and the properties under it."""

    tag: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)

    def attribute(self, name: str) -> str | None:
        value = self.attributes.get(name)
        if not isinstance(value, str | int | None):
            raise RefusalError(self.span, f"the {name} in this heading must be text")
        return None if value is None else str(value)


def sections_of(source: SourceFile) -> Iterator[Section]:
    """The first one has no tag, and holds the properties that stand before any heading."""
    text, position = source.text or "", 0
    section = Section("", Span(source), {})
    while (found := _STATEMENT.match(text, position)) and found.lastindex:
        position = found.end()
        if found.lastindex == 4:
            section.properties[found[3].rstrip().strip('"')] = Property(
                Span(source, found.start(4), position)
            )
        elif found.lastindex == 3:
            value, end = _parsed(source, position)
            section.properties[found[3].rstrip().strip('"')] = Property(Span(source, position, end), value)
            position = end
        else:
            yield section
            section = _heading(source, text, found)
            position = section.span.end
    if found and found.end() < len(text):
        line = text[found.end() : found.end() + 200].splitlines()[0]
        hint = "resolve the merge conflict" if line.startswith(("<<<<<<<", "=======", ">>>>>>>")) else None
        message = f"{shown(line)} is neither a [heading] nor a property = value"
        raise RefusalError(Span(source, found.end(), found.end() + len(line)), message, hint)
    yield section


def _heading(source: SourceFile, text: str, opening: re.Match[str]) -> Section:
    if plain := _PLAIN_NODE.match(text, opening.end()):
        return Section(
            plain["type"], Span(source, opening.start(1), plain.end()), {}, opening[2], plain.groupdict()
        )
    attributes: dict[str, Any] = {}
    position = opening.end()
    while (found := _ATTRIBUTE.match(text, position)) and found.lastindex:
        position = found.end()
        if found.lastindex == 3:
            attributes[found[2]] = found[3]
        elif found.lastindex == 2:
            attributes[found[2]], position = _parsed(source, position)
        else:
            span = Span(source, opening.start(1), position)
            return Section(str(attributes.get("type", "")), span, {}, opening[2], attributes)
    raise RefusalError(Span(source, opening.start(1), position), 'this heading is not closed with "]"')


def _parsed(source: SourceFile, position: int) -> tuple[Any, int]:
    try:
        return parse_variant(source.text or "", position)
    except VariantError as error:
        last = len((source.text or "").rstrip()) - 1
        raise RefusalError(Span(source, min(error.position, last)), str(error)) from error
