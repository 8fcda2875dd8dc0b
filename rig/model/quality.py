"""How much work the solver spends: a stated choice, never one that is taken from the scene's contents."""

from typing import Literal, get_args

Quality = Literal["accurate", "fast"]

QUALITIES: tuple[Quality, ...] = get_args(Quality)
DEFAULT_QUALITY: Quality = "accurate"
