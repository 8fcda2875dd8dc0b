"""The state of a stage in the scene's own units."""

import hashlib
import math
import struct

from rig.geometry.vectors import scaled
from rig.simulation.results import BodyState, JointState
from rig.simulation.stage import Stage


def body_state(stage: Stage, id: str) -> BodyState:
    unit, pose = stage.model.unit, stage.pose_of(id)
    velocity, spin = stage.velocities_of(id)
    since = stage.rest.since(stage.world.bodies[id], stage.time)
    return BodyState(
        unit.vector(pose.position),
        pose.rotation,
        unit.vector(velocity),
        scaled(spin, 180 / math.pi),
        since is not None,
        since,
        stage.bodies[id].type,
    )


def joint_state(stage: Stage, id: str) -> JointState:
    joint, state = stage.joints[id], stage.world.joints.state(id)
    unit = joint.coordinate_unit
    return JointState(
        state.position / unit, state.velocity / unit, state.effort / joint.effort_unit, state.broken
    )


def state_hash(stage: Stage) -> str:
    """Equal for equal poses and velocities, bit for bit."""
    digest = hashlib.sha256()
    for id in stage.bodies:
        body = stage.world.bodies[id]
        position, rotation = body.pose
        digest.update(id.encode(errors="surrogatepass"))
        digest.update(struct.pack("<13d", *position, *rotation, *body.velocity, *body.angular_velocity))
    return digest.hexdigest()[:16]
