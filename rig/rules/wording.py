"""Pieces that many findings share."""

from collections.abc import Iterable
from typing import Any

from rig.document.entity import Entity
from rig.findings import REMOVE, Edit, Finding, Fix, finding, nearest
from rig.model.nodes import Node

#: Suggesting a name compares it with every choice, so long lists are narrowed first.
_MOST_CHOICES = 200


def about(
    rule: str, entity: Entity | Node, path: tuple[str | int, ...], message: str, hint: str, **details: Any
) -> Finding:
    """A finding at `path` within the entity's components."""
    return finding(rule, message, hint=hint, entity=entity.id, pointer=entity.pointer(*path), **details)


def setting(entity: Entity | Node, path: tuple[str | int, ...], value: Any, description: str) -> Fix:
    """An unsafe fix that writes one value."""
    return Fix(description, (Edit(entity.pointer(*path), value),))


def removal(entity: Entity | Node, path: tuple[str, ...], *, safe: bool = True) -> Fix:
    return Fix(f"remove {path[-1]}", (Edit(entity.pointer(*path), REMOVE),), safe)


def rounded(value: float) -> float:
    """A computed number as an author would write it, still far finer than a 32-bit float."""
    value = float(f"{round(value, 12):.12g}")
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def suggestion(word: str, choices: Iterable[str], otherwise: str) -> str:
    """Asks whether the nearest of `choices` was meant."""
    names = list(choices)
    if len(names) > _MOST_CHOICES:
        ends = word[:3].casefold(), word[-3:].casefold()
        alike = (name for name in names if name[:3].casefold() == ends[0] or name[-3:].casefold() == ends[1])
        names = [name for name in alike if abs(len(name) - len(word)) <= 1][:_MOST_CHOICES]
    close = nearest(word, names)
    return f'did you mean "{close[0]}"?' if close else otherwise


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *rest, last = words
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last
