"""Reads RON (Rusty Object Notation) into nodes that know where they stand in the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rig.findings import Rule
from rig.materials.ron_scalars import (
    NUMBER_START,
    QUOTE_START,
    Node,
    RonError,
    read_number,
    read_quoted,
    skip_blanks,
)
from rig.text import nearest

MAX_DEPTH = 128
EXTENSIONS = ("implicit_some", "unwrap_newtypes", "unwrap_variant_newtypes", "explicit_struct_names")

_RAW_NAME = re.compile(r"r#([\w.+-]+)")
_MERGE_MARKER = re.compile(r"(?m)^(?:<{7}|={7}|>{7})")


class Ron(NamedTuple):
    value: Node
    extensions: frozenset[str]


def parse_ron(text: str) -> Ron:
    """The one value in `text`, and the extensions that its headers enable. Raises `RonError`."""
    reader = _Reader(text)
    extensions = frozenset(reader.headers())
    value = reader.value()
    if reader.peek():
        hint = "a file holds one value: put several records in a list, [(...), (...)]"
        raise reader.unexpected("the end of the file", hint)
    return Ron(value, extensions)


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.depth = 0

    def peek(self) -> str:
        """Moves to the next character that matters and returns it, or "" at the end."""
        self.at = skip_blanks(self.text, self.at)
        return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        self.peek()
        found = self.text.startswith(mark, self.at)
        self.at += len(mark) * found
        return found

    def expect(self, mark: str) -> None:
        if not self.take(mark):
            raise self.unexpected(f'"{mark}"')

    def unexpected(self, wanted: str, hint: str | None = None) -> RonError:
        found = self.peek()
        if marker := _MERGE_MARKER.match(self.text, self.at):
            return RonError("a merge conflict is not resolved", *marker.span(), "keep one side of it")
        if not found:
            return RonError(f"expected {wanted}, but the file ends", len(self.text.rstrip()), hint=hint)
        shown = f'"{found}"' if found.isprintable() else f"the character U+{ord(found):04X}"
        return RonError(f"expected {wanted}, but found {shown}", self.at, hint=hint)

    def headers(self) -> Iterator[str]:
        """Reads every `#![...]`, and yields the extensions."""
        while self.take("#"):
            if not (self.take("!") and self.take("[")):
                raise self.unexpected('"#!["', "a comment starts with //")
            attribute = self.name("enable, type or schema")
            if attribute.value == "enable":
                self.expect("(")
                yield from [self.extension() for _ in self.members(")")]
            elif attribute.value in ("type", "schema"):
                self.expect("=")
                if (label := self.value()).kind != "string":
                    raise RonError("expected a string", label.start, label.end)
            else:
                raise RonError("expected enable, type or schema", attribute.start, attribute.end)
            self.expect("]")

    def extension(self) -> str:
        name = self.name("the name of an extension")
        if name.value not in EXTENSIONS:
            hint = "use " + " or ".join(nearest(name.value, EXTENSIONS) or EXTENSIONS)
            raise RonError("unknown extension", name.start, name.end, hint)
        return str(name.value)

    def members(self, closing: str) -> Iterator[None]:
        """Yields before each member of the brackets just opened, and reads the commas and `closing`."""
        opening = self.at - 1
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise RonError(f"values nest more than {MAX_DEPTH} deep", opening)
        while not self.take(closing):
            if not self.peek():
                raise RonError(
                    f'this "{self.text[opening]}" is never closed', opening, hint=f'add "{closing}"'
                )
            yield
            if not self.take(",") and self.peek() not in (closing, ""):
                raise self.unexpected(f'"," or "{closing}"')
        self.depth -= 1

    def optional_name(self) -> Node | None:
        self.peek()
        text, start = self.text, self.at
        if raw := _RAW_NAME.match(text, start):
            self.at = raw.end()
            return Node("name", raw[1], start, self.at)
        if not text[start : start + 1].isidentifier():
            return None
        while self.at < len(text) and ("_" + text[self.at]).isidentifier():
            self.at += 1
        return Node("name", text[start : self.at], start, self.at)

    def name(self, wanted: str, hint: str | None = None) -> Node:
        if name := self.optional_name():
            return name
        raise self.unexpected(wanted, hint)

    def value(self) -> Node:
        first, start = self.peek(), self.at
        if self.take("["):
            return Node("list", [self.value() for _ in self.members("]")], start, self.at)
        if self.take("{"):
            return Node("map", [self.entry() for _ in self.members("}")], start, self.at)
        if first == "(":
            return self.parenthesised(None, start)
        if opening := QUOTE_START.match(self.text, start):
            quoted = read_quoted(self.text, opening)
            self.at = quoted.end
            return quoted
        if NUMBER_START.match(self.text, start) or self.text.startswith("..", start):
            return self.number_or_range()
        name = self.name("a value")
        if self.text[start : self.at] in ("true", "false"):
            return Node("boolean", name.value == "true", start, self.at)
        return self.parenthesised(name.value, start) if self.peek() == "(" else name

    def entry(self) -> tuple[Node, Node]:
        key = self.value()
        self.expect(":")
        return key, self.value()

    def optional_number(self) -> Node | None:
        if not (self.peek() and NUMBER_START.match(self.text, self.at)):
            return None
        number = read_number(self.text, self.at)
        self.at = number.end
        return number

    def number_or_range(self) -> Node:
        start = self.at
        low = self.optional_number()
        if not self.take("..") and low:
            return low
        inclusive = self.take("=")
        high = self.optional_number()
        if inclusive and not high:
            raise self.unexpected("the end of the range")
        return Node("range", [low, high], start, self.at)

    def parenthesised(self, name: str | None, start: int) -> Node:
        self.expect("(")
        inside = self.at
        is_record = self.optional_name() is not None and self.peek() == ":"
        self.at = inside
        if not is_record:
            return Node("tuple", [self.element() for _ in self.members(")")], start, self.at, name)
        seen: set[str] = set()
        return Node("record", [self.field(seen) for _ in self.members(")")], start, self.at, name)

    def element(self) -> Node:
        element = self.value()
        if self.peek() == ":" and element.kind == "string":
            raise RonError("the name of a field takes no quotes", element.start, element.end)
        if self.peek() == "=" and element.kind == "name":
            raise self.unexpected('":"')
        return element

    def field(self, seen: set[str]) -> tuple[Node, Node]:
        key = self.name("the name of a field")
        if key.value in seen:
            raise RonError(
                f"the field {key.value[:60]} is given twice", key.start, key.end, "keep one of them"
            )
        seen.add(key.value)
        self.expect(":")
        return key, self.value()


INVALID_RON = Rule(
    "invalid-ron",
    "error",
    """A material file is not valid RON.

    Bad:
        ```ron
        PhysicalMaterial(id: "shop:rubber" density: 1100.0, friction: 0.9, restitution: 0.8)
        ```

    Good:
        ```ron
        PhysicalMaterial(id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 0.8)
        ```
    """,
)
