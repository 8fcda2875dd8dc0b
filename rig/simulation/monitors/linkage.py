"""Which bodies the joints hold together."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rig.simulation.stage import Stage


#: Dynamic bodies that are joined to each other, and whatever else they are joined to. None is the world.
Group = set[str | None]


def joined_groups(stage: Stage) -> dict[str | None, Group]:
    """For each dynamic body on an unbroken joint. Two that merely hang from the same wall are not joined."""
    groups: dict[str | None, Group] = {}
    for id, joint in stage.joints.items():
        ends = [end for end in (joint.a, joint.b) if _is_dynamic(stage, end)]
        if ends and not stage.world.joints.state(id).broken:
            small, large = sorted((groups.setdefault(end, {end}) for end in (ends[0], ends[-1])), key=len)
            if small is not large:
                large |= small
                groups.update((end, large) for end in small if end in groups)
            large |= {joint.a, joint.b}
    return groups


def held_bodies(stage: Stage) -> Group:
    """Those that hang, through joints, from something that does not fall."""
    held: Group = set()
    for group in {id(group): group for group in joined_groups(stage).values()}.values():
        if any(end in stage.pinned or not _is_dynamic(stage, end) for end in group):
            held |= group
    return held


def _is_dynamic(stage: Stage, end: str | None) -> bool:
    return end is not None and stage.world.bodies[end].model.type == "dynamic"
