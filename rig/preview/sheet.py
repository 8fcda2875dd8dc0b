"""Flat drawing with smooth edges, and text in the font that Pillow brings."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from rig.preview.palette import INK, Colour

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

_FINENESS = 3
#: What the font has, apart from ASCII.
_OTHER_GLYPHS = "°±·…"
_LONGEST_TEXT = 400


class Sheet:
    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._draw = ImageDraw.Draw(image)

    def text(self, at: Point, text: str, size: int, colour: Colour = INK, anchor: str = "lm") -> float:
        """Returns the width of what it wrote. `anchor` is two letters, as in Pillow."""
        width = width_of(text, size)
        x = at[0] - width * {"l": 0, "m": 0.5, "r": 1}[anchor[0]]
        for word in lettered(text).split(" "):  # the font's own space is too narrow at small sizes
            self._draw.text((round(x), at[1]), word, colour, _font(size), "l" + anchor[1])
            x += width_of(word + " ", size)
        return width

    def rule(self, box: Box, colour: Colour) -> None:
        """A crisp upright or level line, or a block."""
        self._draw.rectangle([round(edge) for edge in box], colour)

    def lines(self, paths: Sequence[ArrayLike], colour: Colour, width: float, opacity: float = 1.0) -> None:
        """Each path is (n, 2) points."""
        arrays = [np.asarray(path, float) for path in paths]
        if not arrays:
            return
        points = np.concatenate(arrays)
        stencil = _Stencil((*points.min(axis=0) - width, *points.max(axis=0) + width))
        for array in arrays:
            stencil.draw.line(stencil.fine(array), round(255 * opacity), round(width * _FINENESS))
        stencil.press(self.image, colour)

    def pill(self, box: Box, colour: Colour, radius: float, opacity: float = 1.0) -> None:
        stencil = _Stencil(box)
        stencil.draw.rounded_rectangle(stencil.fine(box), radius * _FINENESS, round(255 * opacity))
        stencil.press(self.image, colour)

    def dot(self, at: Point, radius: float, colour: Colour) -> None:
        stencil = _Stencil(box := (at[0] - radius, at[1] - radius, at[0] + radius, at[1] + radius))
        stencil.draw.ellipse(stencil.fine(box), 255)
        stencil.press(self.image, colour)


class _Stencil:
    """A finer mask over one box. Pillow does not smooth what it draws, but shrinking the mask does."""

    def __init__(self, box: Sequence[float]) -> None:
        self._corner = (int(box[0]) - 1, int(box[1]) - 1)
        width, height = int(box[2]) + 2 - self._corner[0], int(box[3]) + 2 - self._corner[1]
        self._mask = Image.new("L", (width * _FINENESS, height * _FINENESS))
        self.draw = ImageDraw.Draw(self._mask)

    def fine(self, points: ArrayLike) -> list[float]:
        numbers: list[float] = ((np.reshape(points, (-1, 2)) - self._corner) * _FINENESS).ravel().tolist()
        return numbers

    def press(self, image: Image.Image, colour: Colour) -> None:
        image.paste(colour, self._corner, self._mask.reduce(_FINENESS))


def lettered(text: str) -> str:
    """`text` in characters that the font has: without accents, and the rest spelt out as escapes."""
    return "".join(map(_letter, text[:_LONGEST_TEXT]))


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


@cache
def _letter(char: str) -> str:
    if " " <= char <= "~" or char in _OTHER_GLYPHS:
        return char
    plain = unicodedata.normalize("NFKD", char.replace("−", "-").replace("×", "x"))
    plain = "".join(part for part in plain if not unicodedata.combining(part))
    return plain if plain.isascii() and plain.isprintable() else char.encode("unicode_escape").decode()


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _advance(char: str, size: int) -> float:
    return 0.3 * size if char == " " else float(_font(size).getlength(char))
