"""Which font writes a character, and how wide text is. Pillow's own font has little beyond ASCII."""

import unicodedata
from functools import cache

import numpy as np
from PIL import ImageFont
from PIL.ImageFont import FreeTypeFont

#: Tried in turn for other characters, where Linux, macOS or Windows has them.
SYSTEM_FONTS = (
    "DejaVuSans.ttf",
    "NotoSansCJK-Regular.ttc",
    "Arial Unicode.ttf",
    "segoeui.ttf",
    "msyh.ttc",
    "malgun.ttf",
)

_OWN_FONT = ""
_OWN_SYMBOLS = "°±·…"
_LONGEST_TEXT = 400
_PROBE_SIZE = 14


def lettered(text: str) -> str:
    """`text` in characters that a font has. The others lose their accents or are spelt out as escapes."""
    return "".join(map(_letter, unicodedata.normalize("NFC", text[:_LONGEST_TEXT])))


def font_for(char: str, size: int) -> FreeTypeFont:
    """`char` is from `lettered` text."""
    return _font(_font_name(char) or _OWN_FONT, size)


def width_of(text: str, size: int) -> float:
    return sum(_advance(char, size) for char in lettered(text))


def fitted(text: str, size: int, width: float) -> str:
    """`text`, cut short if it is wider than `width`."""
    text = lettered(text)
    ends = np.cumsum([_advance(char, size) for char in text])
    if not text or ends[-1] <= width:
        return text
    return text[: np.searchsorted(ends, width - _advance("…", size))] + "…"


def wrapped(text: str, size: int, width: float, most: int) -> list[str]:
    """At most `most` lines that are no wider than `width`."""
    first, *words = lettered(text).split(" ")
    lines = [first]
    for word in words:
        if len(lines) < most and width_of(f"{lines[-1]} {word}", size) > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}"
    return [fitted(line, size, width) for line in lines]


def _letter(char: str) -> str:
    char = {"−": "-", "×": "x"}.get(char, char)
    if _font_name(char) is not None:
        return char
    plain = "".join(part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part))
    return plain if plain.isascii() and plain.isprintable() else char.encode("unicode_escape").decode()


@cache
def _font_name(char: str) -> str | None:
    if " " <= char <= "~" or char in _OWN_SYMBOLS:
        return _OWN_FONT
    # Text is laid out from left to right, one character after another.
    if not char.isprintable() or unicodedata.bidirectional(char) in ("R", "AL", "NSM"):
        return None
    return next((name for name in SYSTEM_FONTS if _has(name, char)), None)


def _has(name: str, char: str) -> bool:
    """A font draws whatever it lacks alike, and none has U+FFFF."""
    if not _is_installed(name):
        return False
    font = _font(name, _PROBE_SIZE)
    return bytes(font.getmask(char)) != bytes(font.getmask("\uffff"))


@cache
def _is_installed(name: str) -> bool:
    try:
        _font(name, _PROBE_SIZE)
    except OSError:
        return False
    return True


@cache
def _font(name: str, size: int) -> FreeTypeFont:
    font = ImageFont.load_default(size) if name == _OWN_FONT else ImageFont.truetype(name, size)
    assert isinstance(font, FreeTypeFont)  # Pillow's wheels are built with FreeType
    return font


@cache
def _advance(char: str, size: int) -> float:
    """The font's own space is too narrow at small sizes."""
    return 0.3 * size if char == " " else float(font_for(char, size).getlength(char))
