"""Reads RON (Rusty Object Notation) into nodes that know where they stand in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rig.findings import Rule
from rig.text import nearest

Kind = Literal[
    "number", "integer", "string", "bytes", "character", "boolean", "range", "list", "map", "tuple", "record",
    "name",
]  # fmt: skip

_BLANKS = re.compile(r"(?:[ \t\r\n\v\f\x85\u200e\u200f\u2028\u2029]+|//[^\n]*)*+")
_COMMENT_MARK = re.compile(r"/\*|\*/")

_DIGITS = r"[0-9][0-9_]*+"
_INTEGER = re.compile(
    rf"([+-]?)(0x[0-9a-fA-F][0-9a-fA-F_]*|0o[0-7][0-7_]*|0b[01][01_]*|{_DIGITS})(?:([iu])(8|16|32|64|128))?"
)
_FLOAT = re.compile(
    rf"([+-]?(?:inf|NaN|(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][+-]?_*+{_DIGITS})?))(?:f32|f64)?"
)
#: All that could be meant as one number, so that `1._5` is reported whole. It stops short of a range's dots.
_NUMBER_LIKE = re.compile(r"[+-]?(?:\w|\.(?!\.)|(?<=[eE])[+-])*+")
_NUMBER_START = re.compile(r"[-+0-9]|\.[0-9]|(?:inf|NaN)(?:f32|f64)?(?!\w)")

_QUOTE_START = re.compile(r"""(b?)(?:r(#*)"|(["']))""")
_ESCAPE = re.compile(r"""\\(?:(['"\\nrt0])|x([0-9a-fA-F]{2})|u\{([0-9a-fA-F]{1,6})\}|.?)""", re.DOTALL)
_SIMPLE_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_QUOTED = {
    '"': re.compile(r'(?:[^"\\]++|\\.)*+(?=")', re.DOTALL),
    "'": re.compile(r"(?:\\.[^'\n]*+|[^\\])(?=')", re.DOTALL),
}

MAX_DEPTH = 128
EXTENSIONS = ("implicit_some", "unwrap_newtypes", "unwrap_variant_newtypes", "explicit_struct_names")

_RAW_NAME = re.compile(r"r#([\w.+-]+)")
_MERGE_MARKER = re.compile(r"(?m)^(?:<{7}|={7}|>{7})")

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


@dataclass(frozen=True, slots=True)
class RonNode:
    """A value, and the slice of the text that spells it.

    A "number" may stand for a float, and an "integer" (`0xff`, `1u8`) may not. The `value` of a list,
    tuple or range is its nodes; of a map or record, its (key, value) pairs of nodes.
    """

    kind: Kind
    value: Any
    start: int = field(compare=False)
    end: int = field(compare=False)
    name: str | None = None  # before the parentheses of a tuple or record


class RonError(ValueError):
    def __init__(self, message: str, start: int, end: int | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.start = start
        self.end = start + 1 if end is None else end
        self.hint = hint


def _skip_blanks(text: str, at: int) -> int:
    """The offset of the first character from `at` that is neither white space nor part of a comment."""
    while True:
        blanks = _BLANKS.match(text, at)
        assert blanks  # it matches the empty string too
        at = blanks.end()
        if not text.startswith("/*", at):
            return at
        at = _end_of_comment(text, at)


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise RonError(
        "this comment is never closed", start, start + 2, "comments nest: each /* needs its own */"
    )


def _read_number(text: str, start: int) -> RonNode:
    word = _NUMBER_LIKE.match(text, start)
    assert word  # it matches the empty string too
    if integer := _INTEGER.fullmatch(word[0]):
        return _integer(integer, start, word.end())
    if real := _FLOAT.fullmatch(word[0]):
        return RonNode("number", float(real[1].replace("_", "")), start, word.end())
    raise RonError(
        "this is not a number", start, word.end(), "write numbers like 1100, 0.5 or 1e-3, without a unit"
    )


def _integer(parts: re.Match[str], start: int, end: int) -> RonNode:
    sign, digits, signedness, width = parts.groups()
    base = {"0x": 16, "0o": 8, "0b": 2}.get(digits[:2], 10)
    digits = (digits if base == 10 else digits[2:]).replace("_", "").lstrip("0") or "0"
    bits = int(width or 128)
    lowest = 0 if signedness == "u" else -(1 << bits - 1)
    highest = (1 << bits - (signedness == "i")) - 1
    if len(digits) > 128 or not lowest <= (value := int(sign + digits, base)) <= highest:
        raise RonError(f"this integer does not fit in {bits} bits", start, end)
    return RonNode("number" if base == 10 and not width else "integer", value, start, end)


def _read_quoted(text: str, opening: re.Match[str]) -> RonNode:
    """The string, byte string or character that begins with `opening`, a match of `_QUOTE_START`."""
    is_bytes, hashes, quote = opening.groups()
    start, inside = opening.span()
    if quote:
        body = _QUOTED[quote].match(text, inside)
        closing, mark = body.end() if body else -1, quote
    else:
        mark = '"' + hashes
        closing = text.find(mark, inside)
    if closing < 0 and quote == "'":
        raise RonError("single quotes hold exactly one character", start, hint="put text in double quotes")
    if closing < 0:
        raise RonError("this string is never closed", start, inside, f"end it with {mark}")
    end = closing + len(mark)
    data = _unescaped(text, inside, closing) if quote else text[inside:closing].encode()
    try:
        value = data if is_bytes else data.decode()
    except UnicodeDecodeError:
        raise RonError(r"the \x escapes in this string do not form UTF-8", start, end) from None
    if quote != "'":
        return RonNode("bytes" if is_bytes else "string", value, start, end)
    if len(value) != 1:
        raise RonError("single quotes hold exactly one character", start, end, "put text in double quotes")
    return RonNode("integer", data[0], start, end) if is_bytes else RonNode("character", value, start, end)


def _unescaped(text: str, start: int, end: int) -> bytes:
    data = bytearray()
    for escape in _ESCAPE.finditer(text, start, end):
        data += text[start : escape.start()].encode() + _meaning(escape)
        start = escape.end()
    return bytes(data + text[start:end].encode())


def _meaning(escape: re.Match[str]) -> bytes:
    simple, byte, code = escape.groups()
    if simple:
        return _SIMPLE_ESCAPES.get(simple, simple).encode()
    if byte:
        return bytes.fromhex(byte)
    if not code:
        hint = r"the escapes are \' \" \\ \n \r \t \0 \xHH and \u{HHHH}"
        raise RonError("unknown escape in a string", *escape.span(), hint)
    try:
        return chr(int(code, 16)).encode()
    except ValueError:
        raise RonError("this escape names no Unicode character", *escape.span()) from None


class Ron(NamedTuple):
    value: RonNode
    extensions: frozenset[str]
    empty_headers: tuple[tuple[int, int], ...] = ()  # where each `enable()` starts and ends


def parse_ron(text: str) -> Ron:
    """The one value in `text`, and the extensions that its headers enable. Raises `RonError`."""
    parser = _Parser(text)
    extensions = frozenset(parser.headers())
    value = parser.value()
    if parser.peek():
        hint = "a file holds one value: put several records in a list, [(...), (...)]"
        raise parser.unexpected("the end of the file", hint)
    return Ron(value, extensions, tuple(parser.empty_headers))


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.depth = 0
        self.empty_headers: list[tuple[int, int]] = []

    def peek(self) -> str:
        """Moves to the next character that matters and returns it, or "" at the end."""
        self.at = _skip_blanks(self.text, self.at)
        return self.text[self.at : self.at + 1]

    def take(self, mark: str) -> bool:
        self.peek()
        found = self.text.startswith(mark, self.at)
        if found:
            self.at += len(mark)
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
                extensions = [self.extension() for _ in self.members(")")]
                if not extensions:
                    self.empty_headers.append((attribute.start, self.at))
                yield from extensions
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

    def optional_name(self) -> RonNode | None:
        self.peek()
        text, start = self.text, self.at
        if raw := _RAW_NAME.match(text, start):
            self.at = raw.end()
            return RonNode("name", raw[1], start, self.at)
        if not text[start : start + 1].isidentifier():
            return None
        while self.at < len(text) and ("_" + text[self.at]).isidentifier():
            self.at += 1
        return RonNode("name", text[start : self.at], start, self.at)

    def name(self, wanted: str, hint: str | None = None) -> RonNode:
        if name := self.optional_name():
            return name
        raise self.unexpected(wanted, hint)

    def value(self) -> RonNode:
        first, start = self.peek(), self.at
        if self.take("["):
            return RonNode("list", [self.value() for _ in self.members("]")], start, self.at)
        if self.take("{"):
            return RonNode("map", [self.entry() for _ in self.members("}")], start, self.at)
        if first == "(":
            return self.parenthesised(None, start)
        if opening := _QUOTE_START.match(self.text, start):
            quoted = _read_quoted(self.text, opening)
            self.at = quoted.end
            return quoted
        if _NUMBER_START.match(self.text, start) or self.text.startswith("..", start):
            return self.number_or_range()
        name = self.name("a value")
        if self.text[start : self.at] in ("true", "false"):
            return RonNode("boolean", name.value == "true", start, self.at)
        return self.parenthesised(name.value, start) if self.peek() == "(" else name

    def entry(self) -> tuple[RonNode, RonNode]:
        key = self.value()
        self.expect(":")
        return key, self.value()

    def optional_number(self) -> RonNode | None:
        if not (self.peek() and _NUMBER_START.match(self.text, self.at)):
            return None
        number = _read_number(self.text, self.at)
        self.at = number.end
        return number

    def number_or_range(self) -> RonNode:
        start = self.at
        low = self.optional_number()
        if not self.take("..") and low:
            return low
        inclusive = self.take("=")
        high = self.optional_number()
        if inclusive and not high:
            raise self.unexpected("the end of the range")
        return RonNode("range", [low, high], start, self.at)

    def parenthesised(self, name: str | None, start: int) -> RonNode:
        self.expect("(")
        inside = self.at
        is_record = self.optional_name() is not None and self.peek() == ":"
        self.at = inside
        if not is_record:
            return RonNode("tuple", [self.element() for _ in self.members(")")], start, self.at, name)
        seen: set[str] = set()
        return RonNode("record", [self.field(seen) for _ in self.members(")")], start, self.at, name)

    def element(self) -> RonNode:
        element = self.value()
        if self.peek() == ":" and element.kind == "string":
            raise RonError("the name of a field takes no quotes", element.start, element.end)
        if self.peek() == "=" and element.kind == "name":
            raise self.unexpected('":"')
        return element

    def field(self, seen: set[str]) -> tuple[RonNode, RonNode]:
        key = self.name("the name of a field")
        if key.value in seen:
            raise RonError(
                f"the field {key.value[:60]} is given twice", key.start, key.end, "keep one of them"
            )
        seen.add(key.value)
        self.expect(":")
        return key, self.value()
