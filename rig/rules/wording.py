"""Pieces that many findings share."""

from typing import Any

from rig.document.entity import AuthoredEntity
from rig.findings import REMOVE, Edit, Finding, Fix, finding
from rig.model.nodes import Node


def about(
    rule: str,
    entity: AuthoredEntity | Node,
    path: tuple[str | int, ...],
    message: str,
    hint: str,
    **details: Any,
) -> Finding:
    """A finding at `path` within the entity's components."""
    return finding(rule, message, hint=hint, entity=entity.id, pointer=entity.pointer(*path), **details)


def setting(entity: AuthoredEntity | Node, path: tuple[str | int, ...], value: Any, description: str) -> Fix:
    """An unsafe fix that writes one value."""
    return Fix(description, (Edit(entity.pointer(*path), value),))


def removal(entity: AuthoredEntity | Node, path: tuple[str, ...], *, safe: bool = True) -> Fix:
    return Fix(f"remove {path[-1]}", (Edit(entity.pointer(*path), REMOVE),), safe)
