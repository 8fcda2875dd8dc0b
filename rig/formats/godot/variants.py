"""Godot's values as text: `1.5`, `"name"`, `Vector3(0, 1, 0)`, arrays and dictionaries."""

import math
import re
from typing import Any, NamedTuple

from rig.document.limits import MAX_NESTING
from rig.document.values import shown

BLANK = r"\s*(?:;[^\r\n]*\s*)*"
_NUMBER = r"-?\d+\.?\d*(?:[eE][-+]?\d+)?"
_NUMBER_LIST = r"[-+\d.eE,\s]*"
#: The values that most properties have. One match finds their end, and they are parsed only when used.
PLAIN_VALUE = rf'\w+\((?:{_NUMBER_LIST}|"[^"\\]*")\)|{_NUMBER}|"[^"\\]*"|(?:true|false)\b'

_BLANK = re.compile(BLANK)
_START = re.compile(
    rf"(?P<number>{_NUMBER})"
    rf'|(?P<call>\w+)\((?:(?P<numbers>{_NUMBER_LIST})|"(?P<name>[^"\\]*)")\)'
    r"|(?P<word>-?[A-Za-z_]\w*)"
    r'|[&^@]?"(?P<text>[^"\\]*(?:\\.[^"\\]*)*)"|(?P<colour>#[0-9a-fA-F]+)',
    re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U0[0-9a-fA-F]{5}|.)", re.DOTALL)
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r"}
_WORDS = {"true": True, "false": False, "null": None, "nil": None}
_WORDS_FOR_NUMBERS = {"inf": math.inf, "-inf": -math.inf, "inf_neg": -math.inf, "nan": math.nan}
_LONGEST_INTEGER = 20


class VariantError(Exception):
    """The text at `position` is no value."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


class Call(NamedTuple):
    """A constructor, such as `Vector3(0, 1, 0)`. A list of plain numbers stays text until it is needed."""

    name: str
    arguments: list[Any] | str

    def numbers(self) -> list[float]:
        """Raises `ValueError` if an argument is no number."""
        if isinstance(self.arguments, str):
            return list(map(float, self.arguments.split(","))) if self.arguments.strip() else []
        if not all(type(argument) in (int, float) for argument in self.arguments):
            raise ValueError(self.name)
        return list(map(float, self.arguments))

    def last_text(self) -> str:
        """What a `NodePath` or a reference to a resource names."""
        if isinstance(self.arguments, str):
            return self.arguments.strip()
        return str(self.arguments[-1]) if self.arguments else ""


def parse_variant(text: str, position: int, depth: int = 0) -> tuple[Any, int]:
    """The value at `position`, and where it ends."""
    position = _skip(text, position)
    if depth > MAX_NESTING:
        raise VariantError(f"values are nested more than {MAX_NESTING} levels deep", position)
    found = _START.match(text, position)
    if found is None:
        return _bracketed(text, position, depth)
    kind, end = found.lastgroup, found.end()
    if kind == "numbers":
        return Call(found["call"], found["numbers"]), end
    if kind == "name":
        return Call(found["call"], [found["name"]]), end
    if kind == "text":
        return _unescaped(found["text"]), end
    if kind == "number":
        is_integer = found[0].lstrip("-").isdigit() and len(found[0]) <= _LONGEST_INTEGER
        return int(found[0]) if is_integer else float(found[0]), end
    if kind == "colour":
        return found[0], end
    return _worded(text, found, depth)


def _skip(text: str, position: int) -> int:
    blank = _BLANK.match(text, position)
    return blank.end() if blank else position


def _bracketed(text: str, position: int, depth: int) -> tuple[Any, int]:
    opening = text[position : position + 1]
    if opening == "[":
        return _items(text, position, "]", depth)
    if opening == "{":
        items, end = _items(text, position, "}", depth)
        keys = (key if isinstance(key, str | int | float) else repr(key) for key in items[::2])
        return dict(zip(keys, items[1::2], strict=True)), end
    if opening == '"':
        raise VariantError("this text has no closing quote", position)
    raise VariantError(f"a value is needed here, not {_met(text, position)}", position)


def _worded(text: str, word: re.Match[str], depth: int) -> tuple[Any, int]:
    name, position = word[0], _skip(text, word.end())
    if name in _WORDS:
        return _WORDS[name], word.end()
    if name in _WORDS_FOR_NUMBERS:
        return _WORDS_FOR_NUMBERS[name], word.end()
    is_typed = name in ("Array", "Dictionary") and text.startswith("[", position)
    if is_typed:
        position = _skip(text, text.find("]", position) + 1 or len(text))
    if not text.startswith("(", position):
        raise VariantError(f"{shown(name)} is no value in a Godot file", word.start())
    if name == "Object":  # its class name stands first, without quotes
        position = text.find(",", position)
        if position < 0:
            raise VariantError("this Object has no class name", word.start())
    arguments, end = _items(text, position, ")", depth, paired=name == "Object")
    return arguments[0] if is_typed and arguments else Call(name, arguments), end


def _items(text: str, opening: int, closing: str, depth: int, paired: bool = False) -> tuple[list[Any], int]:
    """The values up to `closing`. Keys and values come by turns."""
    paired = paired or closing == "}"
    items: list[Any] = []
    position = _skip(text, opening + 1)
    while not text.startswith(closing, position):
        item, position = parse_variant(text, position, depth + 1)
        items.append(item)
        position = _skip(text, position)
        if paired and len(items) % 2:
            if not text.startswith(":", position):
                raise VariantError(f'":" is needed after a key, not {_met(text, position)}', position)
            item, position = parse_variant(text, position + 1, depth + 1)
            items.append(item)
            position = _skip(text, position)
        if text.startswith(",", position):
            position = _skip(text, position + 1)
        elif not text.startswith(closing, position):
            message = f'this is not closed: "," or "{closing}" is needed before {_met(text, position)}'
            raise VariantError(message, opening)
    return items, position + 1


def _met(text: str, position: int) -> str:
    return shown(text[position]) if position < len(text) else "the end of the file"


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    plain = _ESCAPE.sub(lambda found: _character(found[1]), text)
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins surrogate pairs


def _character(escape: str) -> str:
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED.get(escape, escape)
