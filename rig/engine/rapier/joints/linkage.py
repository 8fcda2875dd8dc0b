"""Which bodies hang together."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.joints.ends import SPANS, End
from rig.engine.rapier.joints.live import LiveJoint


class Side(NamedTuple):
    """The dynamic bodies that rigid joints lead to from one end of a joint."""

    bodies: list[RapierBody]
    holds: list[End]  # where the search stopped: what does not move, and the joint's other end


class Linkage:
    """The fixed, hinge, slider and ball joints among some joints, by body."""

    def __init__(self, joints: Iterable[LiveJoint]) -> None:
        self._exits: dict[RapierBody | None, list[tuple[LiveJoint, End]]] = defaultdict(list)
        for joint in joints:
            if joint.model.kind not in SPANS:
                self._exits[joint.ends.a.body].append((joint, joint.ends.b))
                self._exits[joint.ends.b.body].append((joint, joint.ends.a))

    def exits(self, body: RapierBody | None) -> list[tuple[LiveJoint, End]]:
        """The joints of a body, each with its far end."""
        return self._exits.get(body, [])

    def around(
        self, start: RapierBody, cut: LiveJoint | None = None, fence: RapierBody | None = None
    ) -> Side:
        side, seen = Side([start], []), {start}
        for body in side.bodies:
            for joint, end in self.exits(body):
                if joint is cut or end.body in seen:
                    continue
                if end.mover is None or end.mover is fence:
                    side.holds.append(end)
                else:
                    seen.add(end.mover)
                    side.bodies.append(end.mover)
        return side

    def sides(self, joint: LiveJoint) -> tuple[Side, Side]:
        a, b = joint.ends.a, joint.ends.b
        return self._side(a, joint, b), self._side(b, joint, a)

    def _side(self, end: End, joint: LiveJoint, other: End) -> Side:
        return self.around(end.mover, joint, other.mover) if end.mover else Side([], [end])


def connected_sets(joints: Iterable[LiveJoint]) -> list[list[LiveJoint]]:
    """Groups the joints that share dynamic bodies. Each comes after one that it shares a body with."""
    on_body = defaultdict(list)
    waiting = dict.fromkeys(joints)
    for joint in waiting:
        for body in movers(joint):
            on_body[body].append(joint)
    groups = []
    for first in list(waiting):
        if first not in waiting:
            continue
        del waiting[first]
        groups.append(group := [first])
        for joint in group:
            for other in [other for body in movers(joint) for other in on_body.pop(body, ())]:
                if other in waiting:
                    del waiting[other]
                    group.append(other)
    return groups


def movers(joint: LiveJoint) -> list[RapierBody]:
    return [body for body in (joint.ends.a.mover, joint.ends.b.mover) if body]
