"""What several rules ask about joints."""

from rig.analysis.context import LintContext
from rig.model.components import JOINT
from rig.model.joints import Joint
from rig.model.state import broken_ids

#: The kinds that have a position, and so limits.
LIMITED_KINDS = ("hinge", "slider", "distance", "spring")


def joint_kind(id: str | None, context: LintContext) -> str | None:
    entity = context.find(id)
    return entity.components.get(JOINT, {}).get("kind") if entity else None


def intact_joints(context: LintContext) -> list[Joint]:
    """All but those that broke before a save."""
    broken = broken_ids(context.at_load)
    return [joint for joint in context.model.joints.values() if joint.id not in broken]


def ends_of(joint: Joint) -> tuple[str, ...]:
    return tuple(end for end in (joint.a, joint.b) if end is not None)
