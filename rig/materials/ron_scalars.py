"""The leaves of RON: blanks, numbers, strings and characters, each read from an offset in a text."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "number", "integer", "string", "bytes", "character", "boolean", "range", "list", "map", "tuple", "record",
    "name",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Node:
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


_BLANKS = re.compile(r"(?:[ \t\r\n\v\f\x85\u200e\u200f\u2028\u2029]+|//[^\n]*)*+")
_COMMENT_MARK = re.compile(r"/\*|\*/")

_DIGITS = r"[0-9][0-9_]*+"
_INTEGER = re.compile(
    rf"([+-]?)(0x[0-9a-fA-F][0-9a-fA-F_]*|0o[0-7][0-7_]*|0b[01][01_]*|{_DIGITS})(?:([iu])(8|16|32|64|128))?"
)
_FLOAT = re.compile(
    rf"([+-]?(?:inf|NaN|(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][+-]?_*+{_DIGITS})?))(?:f32|f64)?"
)
#: All that could be meant as one number, so that `1._5` is blamed whole. It stops short of a range's dots.
_NUMBER_LIKE = re.compile(r"[+-]?(?:\w|\.(?!\.)|(?<=[eE])[+-])*+")
NUMBER_START = re.compile(r"[-+0-9]|\.[0-9]|(?:inf|NaN)(?:f32|f64)?(?!\w)")

QUOTE_START = re.compile(r"""(b?)(?:r(#*)"|(["']))""")
_ESCAPE = re.compile(r"""\\(?:(['"\\nrt0])|x([0-9a-fA-F]{2})|u\{([0-9a-fA-F]{1,6})\}|.?)""", re.DOTALL)
_SIMPLE_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_QUOTED = {
    '"': re.compile(r'(?:[^"\\]++|\\.)*+(?=")', re.DOTALL),
    "'": re.compile(r"(?:\\.[^'\n]*+|[^\\])(?=')", re.DOTALL),
}


def skip_blanks(text: str, at: int) -> int:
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


def read_number(text: str, start: int) -> Node:
    word = _NUMBER_LIKE.match(text, start)
    assert word  # it matches the empty string too
    if integer := _INTEGER.fullmatch(word[0]):
        return _integer(integer, start, word.end())
    if real := _FLOAT.fullmatch(word[0]):
        return Node("number", float(real[1].replace("_", "")), start, word.end())
    raise RonError(
        "this is not a number", start, word.end(), "write numbers like 1100, 0.5 or 1e-3, without a unit"
    )


def _integer(parts: re.Match[str], start: int, end: int) -> Node:
    sign, digits, signedness, width = parts.groups()
    base = {"0x": 16, "0o": 8, "0b": 2}.get(digits[:2], 10)
    digits = (digits if base == 10 else digits[2:]).replace("_", "").lstrip("0") or "0"
    bits = int(width or 128)
    lowest = 0 if signedness == "u" else -(1 << bits - 1)
    highest = (1 << bits - (signedness == "i")) - 1
    if len(digits) > 128 or not lowest <= (value := int(sign + digits, base)) <= highest:
        raise RonError(f"this integer does not fit in {bits} bits", start, end)
    return Node("number" if base == 10 and not width else "integer", value, start, end)


def read_quoted(text: str, opening: re.Match[str]) -> Node:
    """The string, byte string or character that begins with `opening`, a match of `QUOTE_START`."""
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
        return Node("bytes" if is_bytes else "string", value, start, end)
    if len(value) != 1:
        raise RonError("single quotes hold exactly one character", start, end, "put text in double quotes")
    return Node("integer", data[0], start, end) if is_bytes else Node("character", value, start, end)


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
