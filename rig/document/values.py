"""Looks through parsed JSON values, and words them for messages."""

import gc
import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rig.document.pointers import Tokens

_SHOWN_CHARACTERS = 60


@contextmanager
def without_gc() -> Iterator[None]:
    """Pauses the cycle collector, which would walk a growing scene again and again and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def shown(value: Any) -> str:
    """A value as a message shows it: short, and on one line."""
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, list) and (len(value) > 6 or any(isinstance(item, dict | list) for item in value)):
        return f"an array of {len(value):,}"
    if isinstance(value, str) and len(value) > _SHOWN_CHARACTERS:
        value = value[:_SHOWN_CHARACTERS] + "…"
    text = json.dumps(value, ensure_ascii=False)
    return (
        text if isinstance(value, str) or len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
    )


def containers(value: Any) -> Iterator[tuple[Tokens, Any]]:
    """Every object and array in `value`, outermost first, in the order of the text."""
    waiting: list[tuple[Tokens, Any]] = [((), value)] if isinstance(value, dict | list) else []
    while waiting:
        path, container = waiting.pop()
        yield path, container
        if _size_of_numbers(container) is None:
            inner = [((*path, key), item) for key, item in _items(container) if type(item) in (dict, list)]
            waiting += reversed(inner)


def numbers_beyond(value: Any, limit: float = sys.float_info.max) -> Iterator[list[tuple[Tokens, float]]]:
    """The numbers that are NaN or larger than `limit`, with their paths. Those of one array come together."""
    for path, container in containers(value):
        size = _size_of_numbers(container)
        if size is not None and size <= limit:
            continue
        found = [
            ((*path, key), item)
            for key, item in _items(container)
            if type(item) in (int, float) and not abs(item) <= limit
        ]
        if isinstance(container, dict):
            yield from ([one] for one in found)
        elif found:
            yield found


def _items(container: Any) -> Any:
    return container.items() if isinstance(container, dict) else enumerate(container)


def _size_of_numbers(container: Any) -> float | None:
    """The sum of the magnitudes in an array of nothing but numbers; None for anything else."""
    if isinstance(container, dict):
        return None
    try:
        return float(sum(map(abs, container)))
    except TypeError:
        return None
    except OverflowError:
        return math.inf if all(map(is_number, container)) else None
