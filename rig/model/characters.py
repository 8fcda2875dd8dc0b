"""Characters: kinematic capsules that walk."""

import math
from dataclasses import dataclass

from rig.geometry.frames import Frame
from rig.geometry.shapes import Capsule
from rig.geometry.vectors import Y_AXIS, ZERO, Pose, Vec3, normalized, scaled, turn_between
from rig.model.colliders import ALL_LAYERS, Collider
from rig.model.components import CHARACTER, MATERIAL
from rig.model.context import Context
from rig.model.nodes import Node


@dataclass(frozen=True, slots=True)
class Character:
    """How a body of type "character" moves. Its capsule is centred on the body and stands along `up`."""

    id: str
    node: Node
    capsule: Capsule
    up: Vec3
    step_height: float
    slope_limit: float  # rad
    floating: bool


def read_character(node: Node, frame: Frame, context: Context) -> Character | None:
    fields, metres = node.components[CHARACTER], context.unit.metres
    placed = context.shapes.primitive("capsule", (fields["radius"], fields["height"]), frame.stretch)
    up = normalized(scaled(fields.get("up", Y_AXIS), 1.0))
    if placed is None or not isinstance(placed.shape, Capsule) or up == ZERO:
        return None
    return Character(
        node.id,
        node,
        placed.shape,
        up,
        step_height=fields.get("stepHeight", 0) * metres,
        slope_limit=math.radians(fields.get("slopeLimitDegrees", 45)),
        floating=fields.get("motion") == "floating",
    )


def capsule_collider(character: Character, frame: Frame, context: Context) -> Collider:
    """What others meet of a character that has no collider on its entity."""
    node = character.node
    pose = Pose(frame.pose.position, turn_between(Y_AXIS, character.up))
    surface = context.surface({}, context.materials.get(node.components.get(MATERIAL, {}).get("id", "")))
    return Collider(node.id, node, character.capsule, pose, node.id, False, surface, 0, ALL_LAYERS, None)
