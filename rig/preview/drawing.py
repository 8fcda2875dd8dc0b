"""Flat drawing with smooth edges: lines, patches and text."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from PIL.ImageFont import FreeTypeFont

from rig.preview.palette import INK, Colour

Point = tuple[float, float]
Rect = tuple[float, float, float, float]  # left, top, right, bottom

_OVERSAMPLING = 3

#: Pillow's own font has little beyond ASCII. These are tried for the rest, where they are installed.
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


class Painter:
    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._draw = ImageDraw.Draw(image)

    def text(self, at: Point, text: str, size: int, colour: Colour = INK, anchor: str = "lm") -> float:
        """Returns the width of what it wrote. `anchor` is l, m or r, and then m or s (the baseline)."""
        width = width_of(text, size)
        x = at[0] - width * {"l": 0, "m": 0.5, "r": 1}[anchor[0]]
        ascent, descent = (0, 0) if anchor[1] == "s" else _font_for("x", size).getmetrics()
        runs = groupby(writable(text), lambda char: None if char == " " else _font_for(char, size))
        for font, chars in runs:
            run = "".join(chars)
            if font:
                self._draw.text((round(x), at[1] + (ascent - descent) // 2), run, colour, font, "ls")
            x += width_of(run, size)
        return width

    def rule(self, box: Rect, colour: Colour) -> None:
        """A crisp vertical or horizontal line, or a block."""
        self._draw.rectangle([round(edge) for edge in box], colour)

    def lines(self, paths: Sequence[ArrayLike], colour: Colour, width: float, opacity: float = 1.0) -> None:
        """Each path is (n, 2) points."""
        arrays = [np.asarray(path, float) for path in paths]
        if not arrays:
            return
        points = np.concatenate(arrays)
        stencil = _Stencil((*points.min(axis=0) - width, *points.max(axis=0) + width))
        for array in arrays:
            stencil.draw.line(stencil.fine(array), round(255 * opacity), round(width * _OVERSAMPLING))
        stencil.paint_onto(self.image, colour)

    def pill(self, box: Rect, colour: Colour, radius: float, opacity: float = 1.0) -> None:
        stencil = _Stencil(box)
        stencil.draw.rounded_rectangle(stencil.fine(box), radius * _OVERSAMPLING, round(255 * opacity))
        stencil.paint_onto(self.image, colour)

    def dot(self, at: Point, radius: float, colour: Colour) -> None:
        self.pill((at[0] - radius, at[1] - radius, at[0] + radius, at[1] + radius), colour, radius)


class _Stencil:
    """A finer mask over one box. Pillow does not smooth what it draws, but shrinking the mask does."""

    def __init__(self, box: Sequence[float]) -> None:
        self._corner = (int(box[0]) - 1, int(box[1]) - 1)
        width, height = int(box[2]) + 2 - self._corner[0], int(box[3]) + 2 - self._corner[1]
        self._mask = Image.new("L", (width * _OVERSAMPLING, height * _OVERSAMPLING))
        self.draw = ImageDraw.Draw(self._mask)

    def fine(self, points: ArrayLike) -> list[float]:
        numbers: list[float] = ((np.reshape(points, (-1, 2)) - self._corner) * _OVERSAMPLING).ravel().tolist()
        return numbers

    def paint_onto(self, image: Image.Image, colour: Colour) -> None:
        image.paste(colour, self._corner, self._mask.reduce(_OVERSAMPLING))


def writable(text: str) -> str:
    """`text` in characters that a font has. The others lose their accents or are spelt out as escapes."""
    return "".join(map(_letter, unicodedata.normalize("NFC", text[:_LONGEST_TEXT])))


def _font_for(char: str, size: int) -> FreeTypeFont:
    """`char` is from `writable` text."""
    return _font(_font_name(char) or _OWN_FONT, size)


def width_of(text: str, size: int) -> float:
    return sum(_advance(char, size) for char in writable(text))


def fitted(text: str, size: int, width: float) -> str:
    """`text`, cut short if it is wider than `width`."""
    text = writable(text)
    ends = np.cumsum([_advance(char, size) for char in text])
    if not text or ends[-1] <= width:
        return text
    return text[: np.searchsorted(ends, width - _advance("…", size))] + "…"


def wrapped(text: str, size: int, width: float, most: int) -> list[str]:
    """At most `most` lines that are no wider than `width`."""
    first, *words = writable(text).split(" ")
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
    """A font draws the same glyph for every character that it lacks, and none has U+FFFF."""
    font = _installed(name)
    return font is not None and bytes(font.getmask(char)) != bytes(font.getmask("\uffff"))


@cache
def _installed(name: str) -> FreeTypeFont | None:
    try:
        return ImageFont.truetype(name, _PROBE_SIZE)
    except OSError:
        return None


@cache
def _font(name: str, size: int) -> FreeTypeFont:
    font = ImageFont.load_default(size) if name == _OWN_FONT else ImageFont.truetype(name, size)
    assert isinstance(font, FreeTypeFont)  # Pillow's wheels are built with FreeType
    return font


@cache
def _advance(char: str, size: int) -> float:
    """The font's own space is too narrow at small sizes."""
    return 0.3 * size if char == " " else float(_font_for(char, size).getlength(char))
