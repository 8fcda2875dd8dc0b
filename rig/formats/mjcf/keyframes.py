"""Named keyframes, as poses that a scenario can start from."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mujoco import mjtBias

from rig.document.document import NamedPose
from rig.document.source import placed
from rig.document.values import shown
from rig.findings import Finding
from rig.formats.faults import APPROXIMATED
from rig.formats.mjcf.actuators import is_on_axis
from rig.formats.mjcf.couplings import BALL, FREE, Coupling, rig_units
from rig.formats.mjcf.parts import CompiledModel, pose_of

#: In SI units. A state that is copied from a model at rest is not quite still.
_SLIGHT = 1e-3


def named_poses(parts: CompiledModel, couplings: dict[int, Coupling]) -> dict[str, NamedPose]:
    names = (parts.model.key(key).name for key in range(parts.model.nkey))
    return {name: _pose(parts, couplings, key) for key, name in enumerate(names) if name}


def _pose(parts: CompiledModel, couplings: dict[int, Coupling], key: int) -> NamedPose:
    model = parts.model
    within = f"in keyframe {shown(model.key(key).name)}"
    positions, places, unread = {}, {}, []
    for joint, part in enumerate(parts.joints):
        stated, body = model.key_qpos[key, model.jnt_qposadr[joint] :], model.jnt_bodyid[joint]
        if parts.is_flexible(body):
            continue
        if model.jnt_type[joint] == FREE:
            places[parts.bodies[body].id] = pose_of(stated[:3], stated[3:7])
        elif model.jnt_type[joint] == BALL:
            if np.abs(stated[1:4]).max() > _SLIGHT:
                unread.append((parts.bodies[body].id, f'the rotation of ball joint "{part.id}" {within}'))
        elif joint not in couplings:
            positions[part.id] = float(stated[0]) * rig_units(model, joint)
    for body in np.flatnonzero(model.body_mocapid >= 0):
        mocap = model.body_mocapid[body]
        position, rotation = model.key_mpos[key, 3 * mocap :][:3], model.key_mquat[key, 4 * mocap :][:4]
        places[parts.bodies[body].id] = pose_of(position, rotation)
    # One body stands for its tree, since the checks on all that is joined to it are unjudged too.
    moving = {
        model.body_treeid[body]: body for body in model.dof_bodyid[np.abs(model.key_qvel[key]) > _SLIGHT]
    }
    for body in moving.values():
        if not parts.is_flexible(body):
            unread.append((parts.bodies[body].id, f"its velocity {within}"))
    return NamedPose(positions, places, unread, tuple(_control_notes(parts, key)))


def _control_notes(parts: CompiledModel, key: int) -> Iterator[Finding]:
    model, name = parts.model, parts.model.key(key).name
    unused = [part for number, part in enumerate(parts.actuators) if _changes_drive(model, key, number)]
    if unused:
        stating = (each for each in parts.sources.lines if each.tag == "key")
        element = next((each for each in stating if each.attributes.get("name") == name), unused[0].element)
        found = APPROXIMATED.finding(
            f"the ctrl of keyframe {shown(name)} is not used, such as that of {shown(unused[0].id)}",
            hint='a pose sets positions: give each actuator its "target" in the scenario',
            variant="ctrl",
        )
        yield from placed([found], [element.span_of("ctrl")])


def _changes_drive(model: Any, key: int, actuator: int) -> bool:
    """A control of 0 is the default, and a servo holds the pose by itself."""
    controls = model.key_ctrl[key, model.actuator_ctrladr[actuator] :][: model.actuator_ctrlnum[actuator]]
    if not controls.any():
        return False
    if not is_on_axis(model, actuator) or model.actuator_biastype[actuator] != int(mjtBias.mjBIAS_AFFINE):
        return True
    position = model.key_qpos[key, model.jnt_qposadr[model.actuator_trnid[actuator, 0]]]
    length = position * model.actuator_gear[model.actuator_outadr[actuator], 0]
    constant, by_length = model.actuator_biasprm[actuator, :2]
    force = model.actuator_gainprm[actuator, 0] * controls[0] + constant + by_length * length
    return bool(abs(force) > _SLIGHT * abs(by_length))
