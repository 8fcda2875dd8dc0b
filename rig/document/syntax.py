"""Says why a text is not JSON, in terms of what its author did."""

import re
from json import JSONDecodeError
from typing import NamedTuple

from rig.document.limits import MAX_NESTING
from rig.document.recognition import FORMAT_VERSION
from rig.document.scanning import STRING

LFS_START = "version https://git-lfs"
LFS_CAUSE = "this is a Git LFS pointer, not the file that it stands for"
LFS_HINT = "run `git lfs pull`; in CI, turn on LFS in the checkout step"


class SyntaxFault(NamedTuple):
    message: str
    hint: str | None
    start: int
    end: int


#: What may stand where the parser stopped: a pattern, the cause and the cure.
_AT_THE_STOP = (
    (r"```.*", "a Markdown code fence is not part of JSON", "remove the ``` lines"),
    (r"//.*|/\*.*|#.*", "JSON has no comments", "remove the comment"),
    (r"'[^'\n]*'?", "JSON strings take double quotes, not single quotes", "use \" in place of '"),
    (r"[“”„‘’]", "a typographic quote stands in place of a plain one", 'use "'),  # noqa: RUF001
    (
        r"(?:True|False|None|TRUE|FALSE|NULL|Null|nil|undefined)\b",
        "this word is not JSON",
        "write true, false or null",
    ),
    (r"(?i:[-+]?(?:nan|inf|infinity))\b", "this is not a finite number", "write a finite number"),
    (r"\x00+", "the file holds NUL bytes", "it is binary, or was damaged while being saved: export it again"),
    (
        r"[\xa0\u2000-\u200f\u2028\u2029\u202f\u3000\ufeff]",
        "an invisible character that JSON does not allow",
        "delete it",
    ),
)
_MERGE_MARKER = r"(?m)^(?:<{7}|={7}|>{7})(?: .*|\r?$)"
_BAD_NUMBER = (
    "write numbers like 0.5, -2 or 1e-3: with a digit on each side of the point, no + and no leading zero"
)


def explain(error: JSONDecodeError) -> SyntaxFault:
    text, stop = error.doc, error.pos
    if not text.strip():
        return SyntaxFault(
            "the file is empty", f'a scene is at least {{"rig": "{FORMAT_VERSION}", "entities": []}}', 0, 0
        )
    if text.startswith(LFS_START):
        return SyntaxFault(LFS_CAUSE, LFS_HINT, 0, len(text))
    if marker := re.compile(_MERGE_MARKER).search(text, text.rfind("\n", 0, stop) + 1):
        hint = "finish the merge: keep one side"
        return SyntaxFault("the file holds a Git merge conflict marker", hint, *marker.span())
    return _in_string(error) or _at_the_stop(text, stop) or _between_values(error)


def _in_string(error: JSONDecodeError) -> SyntaxFault | None:
    stop = error.pos
    if error.msg.startswith("Unterminated string"):
        return SyntaxFault(
            "the file ends inside this string", "it may be cut short: export it again", stop, len(error.doc)
        )
    if error.msg.startswith("Invalid control"):
        if error.doc[stop] in "\r\n":
            return SyntaxFault(
                "a string is still open at the end of the line", 'close it with ", or write \\n', stop, stop
            )
        escape = f"\\u{ord(error.doc[stop]):04x}"
        return SyntaxFault(
            "a string holds a raw tab or control character", f"write it as {escape}", stop, stop
        )
    if error.msg.startswith("Invalid \\"):
        start = error.doc.rfind("\\", 0, stop + 1)
        hint = "write \\\\ for a backslash, or use / in a path"
        return SyntaxFault("a backslash starts an escape that JSON does not have", hint, start, start + 2)
    return None


def _at_the_stop(text: str, stop: int) -> SyntaxFault | None:
    for pattern, message, hint in _AT_THE_STOP:
        if match := re.compile(pattern).match(text, stop):
            return SyntaxFault(message, hint, *match.span())
    return None


def _between_values(error: JSONDecodeError) -> SyntaxFault:
    text, stop = error.doc, error.pos
    previous = len(text[:stop].rstrip(" \t\r\n")) - 1
    if stop >= len(text):
        hint = "a closing bracket is missing, or the file was cut short"
        return SyntaxFault("the file ends before the JSON does", hint, previous, previous)
    for comma in (previous, stop):  # Python 3.13 stops at the comma, earlier versions after it
        if comma >= 0 and re.compile(r",\s*[\]}]").match(text, comma):
            return SyntaxFault("JSON allows no trailing comma", "remove the comma", comma, comma)
    return SyntaxFault(*_unexpected(error, previous), stop, stop)


def _unexpected(error: JSONDecodeError, previous: int) -> tuple[str, str]:
    """The message and hint for the character at the stop. `previous` is the last non-blank before it."""
    text, stop = error.doc, error.pos
    if error.msg.startswith("Extra data"):
        return "more text follows the end of the JSON", "remove it, or a bracket that closes too early"
    if error.msg.startswith("Expecting property name"):
        return "a key in double quotes is expected here", 'write members as "key": value'
    if error.msg.startswith("Expecting ':'"):
        return "a colon is missing after the key", 'write members as "key": value'
    in_number = previous == stop - 1 and text[previous].isdigit() and text[stop].isalnum()
    if in_number or text[stop] in "+." or (text[stop] == "-" and error.msg == "Expecting value"):
        return "this is not a JSON number", _BAD_NUMBER
    if error.msg == "Expecting value":
        return "a value is expected here", "text goes in double quotes"
    if text[stop] in "]}":
        return f"this {text[stop]} does not match the bracket that is open", "close that one first"
    if text[stop] == ":":
        return "a colon stands where no key can", "an array above may lack its closing ]"
    return "a comma is missing before this", "add one after the previous value"


def lone_surrogate(text: str) -> SyntaxFault | None:
    """An escape that is half of a character. It parses, but no file or terminal could hold the result."""
    if re.search(r"\\u[dD]", text):
        for match in re.finditer(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", text):
            if match[1]:
                message = f"{match[1]} is half of a surrogate pair, which is not a character"
                return SyntaxFault(message, "remove it, or write the whole character", *match.span())
    return None


def too_deep(text: str) -> SyntaxFault:
    depth, start = 0, 0
    for match in re.finditer(rf"{STRING}|([\[{{])|([\]}}])", text):
        depth += bool(match[1]) - bool(match[2])
        if depth > MAX_NESTING:
            start = match.start()
            break
    message = f"values are nested more than {MAX_NESTING} levels deep"
    return SyntaxFault(message, "entities nest through `parent`, not inside each other", start, start)
