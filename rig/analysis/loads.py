"""The weight that each joint carries."""

from collections import defaultdict
from collections.abc import Iterable
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.geometry.bounds import rotation_matrices
from rig.geometry.vectors import from_rotation_vector, normalized, scaled, sub
from rig.model.joints import Joint
from rig.model.model import Model


class Load(NamedTuple):
    """All that hangs from one joint and from nothing else."""

    joint: Joint
    sign: float  # 1 if that is the joint's end a, else -1
    weights: NDArray[np.float64]  # (4, 3): each body's weight times its x, y, z and 1, summed

    def effort(self, moved: float = 0.0) -> float:
        """The weight's push along the joint's coordinate, once that has changed by `moved`."""
        joint, force = self.joint, self.weights[3]
        if joint.kind != "hinge":
            along = joint.axis if joint.kind == "slider" else normalized(sub(joint.anchor_a, joint.anchor_b))
            return self.sign * float(force @ along)
        turn = from_rotation_vector(scaled(joint.axis, self.sign * moved))
        arms = rotation_matrices(np.array([turn]))[0] @ (self.weights[:3] - np.outer(joint.anchor_a, force))
        twist = arms - arms.T
        return self.sign * float(np.dot((twist[1, 2], twist[2, 0], twist[0, 1]), joint.axis))


def joint_loads(model: Model, joints: Iterable[Joint], doubtful: Iterable[str]) -> dict[str, Load]:
    """By joint. Left out are closed loops, loose mechanisms, and joints that a `doubtful` body hangs from."""

    def free(end: str | None) -> str | None:
        body = None if end is None else model.bodies.get(end)
        return end if body and body.type == "dynamic" and end not in model.pinned else None

    links = defaultdict(list)
    for joint in joints:
        links[free(joint.a)].append((joint, free(joint.b), 1.0))
        links[free(joint.b)].append((joint, free(joint.a), -1.0))
    # A tree grows from the ground. Every other joint marks both its ends with one random number, so the
    # marks in a branch cancel exactly when no such joint leads out of it.
    reached: list[str | None] = [None]
    stems: dict[str | None, tuple[Joint, str | None, float] | None] = {None: None}
    seen, random = set(), Random(0)
    marks: dict[str | None, int] = defaultdict(int, {id: random.getrandbits(64) for id in doubtful})
    for body in reached:
        for joint, other, sign in (link for link in links[body] if link[0].id not in seen):
            seen.add(joint.id)
            if other in stems:
                mark = random.getrandbits(64)
                marks[body] ^= mark
                marks[other] ^= mark
            else:
                stems[other] = (joint, body, -sign)
                reached.append(other)
    weights: dict[str | None, NDArray[np.float64]] = defaultdict(lambda: np.zeros((4, 3)))
    loads = {}
    for id in reversed(reached):
        if id is not None and (stem := stems[id]):
            joint, holder, sign = stem
            weights[id] += _weights(model, id)
            weights[holder] += weights[id]
            marks[holder] ^= marks[id]
            if not marks[id]:
                loads[joint.id] = Load(joint, sign, weights[id])
    return loads


def _weights(model: Model, id: str) -> NDArray[np.float64]:
    body = model.bodies[id]
    centre = body.pose.apply(body.center_of_mass)
    return np.outer((*centre, 1.0), scaled(body.acceleration(model.gravity), body.mass))
