"""The components that a node's `rigsim` metadata holds."""

import math
from typing import Any

from rig.document.parsing import NON_FINITE_NUMBER
from rig.document.values import shown
from rig.findings import pointer_to
from rig.formats.entity_table import TableEntity
from rig.formats.godot.nodes import SceneNode
from rig.formats.godot.sections import RefusalError, numbers_in
from rig.formats.godot.variants import Call

METADATA = "metadata/rigsim"


def put_metadata(node: SceneNode, entity: TableEntity) -> None:
    """Its fields go over those that the node itself gave, as a scenario's do."""
    span = node.span_of(METADATA)
    for key, fields in _plain(node.dictionary(METADATA), node).items():
        if not key.startswith(("x.", "rig.")):
            raise RefusalError(
                span, f"{shown(key)} is no component", 'use its full name, such as "x.rigsim.expect"'
            )
        pointer = entity.pointer + pointer_to("components", key)
        if isinstance(fields, dict) and key in entity.components:
            entity.components[key] |= fields
            entity.spans.update({pointer + pointer_to(name): span for name in fields})
        else:
            entity.components[key], entity.spans[pointer] = fields, span


def _plain(value: Any, node: SceneNode) -> Any:
    """A vector becomes an array, and a `NodePath` the id of the node that it leads to."""
    span = node.span_of(METADATA)
    if isinstance(value, dict):
        return {str(key): _plain(item, node) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, node) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise RefusalError(span, "the metadata holds a number that is not finite", rule=NON_FINITE_NUMBER)
    if not isinstance(value, Call):
        return value
    if value.name == "NodePath":
        found = node.find(value.last_text())
        return found.id if found else value.last_text()
    if value.name == "PackedStringArray" and isinstance(value.arguments, list):
        return _plain(value.arguments, node)
    return _plain(numbers_in(value, span, f"a {value.name} in rigsim metadata"), node)
