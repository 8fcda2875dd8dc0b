"""Actuators: the drives of joints."""

from dataclasses import dataclass
from typing import Literal

from rig.document.entity import Fields
from rig.model.components import ACTUATOR
from rig.model.joints import Joint, optional
from rig.model.nodes import Node


@dataclass(frozen=True, slots=True)
class Actuator:
    """Values are in the SI units of the joint's coordinate. None means not stated."""

    id: str
    node: Node
    joint: str
    mode: Literal["position", "velocity", "effort"]
    target: float | None
    target_unit: float  # the SI value of a stated target of 1
    effort: float | None
    max_speed: float | None
    stiffness: float | None
    damping: float | None

    @property
    def stated(self) -> Fields:
        return self.node.components[ACTUATOR]

    def pointer(self, field: str = "") -> str:
        return self.node.field_pointer(ACTUATOR, field)


def read_actuator(node: Node, joint: Joint) -> Actuator:
    fields = node.components[ACTUATOR]
    mode = fields.get("mode", "position")
    if mode == "effort" and "target" not in fields:
        mode = "velocity"  # a drive that is told nothing stays where it is
    target_unit = joint.effort_unit if mode == "effort" else joint.coordinate_unit
    return Actuator(
        node.id,
        node,
        joint.id,
        mode,
        target=optional(fields, "target", target_unit),
        target_unit=target_unit,
        effort=optional(fields, "effort", joint.effort_unit),
        max_speed=optional(fields, "maxSpeed", joint.coordinate_unit),
        stiffness=optional(fields, "stiffness", joint.gain_unit),
        damping=optional(fields, "damping", joint.gain_unit),
    )
