"""Flat drawing with smooth edges."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from rig.preview.lettering import font_for, lettered, width_of
from rig.preview.palette import INK, Colour

Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom

_FINENESS = 3


class Sheet:
    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._draw = ImageDraw.Draw(image)

    def text(self, at: Point, text: str, size: int, colour: Colour = INK, anchor: str = "lm") -> float:
        """Returns the width of what it wrote. `anchor` is l, m or r, and then m or s (the baseline)."""
        width = width_of(text, size)
        x = at[0] - width * {"l": 0, "m": 0.5, "r": 1}[anchor[0]]
        ascent, descent = (0, 0) if anchor[1] == "s" else font_for("x", size).getmetrics()
        for font, chars in groupby(
            lettered(text), lambda char: None if char == " " else font_for(char, size)
        ):
            run = "".join(chars)
            if font:
                self._draw.text((round(x), at[1] + (ascent - descent) // 2), run, colour, font, "ls")
            x += width_of(run, size)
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
