"""What changes a model's motion in MuJoCo, and has nothing like it in a scene."""

import numpy as np
from mujoco import mjtEq, mjtGeom

from rig.formats.mjcf.actuators import tendon_bodies
from rig.formats.mjcf.couplings import BALL, FREE, Coupling, active_equalities
from rig.formats.mjcf.parts import CompiledModel

_ROUND = tuple(int(each) for each in (mjtGeom.mjGEOM_SPHERE, mjtGeom.mjGEOM_CAPSULE, mjtGeom.mjGEOM_CYLINDER))
#: A contact whose damping ratio is below this gives back over 5% of the speed.
_BOUNCY = 0.7


def add_unread(parts: CompiledModel, couplings: dict[int, Coupling]) -> None:
    model = parts.model
    if model.opt.density or model.opt.viscosity:
        parts.unread(0, "the drag and lift of the medium", parts.option_span("density", "viscosity"), "world")
    for flex in parts.flexes:
        parts.unread(0, f'the flex "{flex.id}"', flex.span, "world")
    bodies = {part.element: body for body, part in enumerate(parts.bodies)}
    for parent, plugin in parts.sources.plugins:
        if parent.tag == "body" and parent in bodies:
            parts.unread(bodies[parent], "its plug-in", plugin.span)
        elif parent.tag != "actuator":
            parts.unread(0, f"the plug-in of a <{parent.tag}>", plugin.span, "world")
    _add_tendons(parts)
    coupled = {coupling.equality for coupling in couplings.values()}
    for equality in active_equalities(parts, mjtEq.mjEQ_JOINT, mjtEq.mjEQ_TENDON):
        part, target = parts.equalities[equality], model.eq_obj1id[equality]
        if equality in coupled:
            continue
        if model.eq_type[equality] == int(mjtEq.mjEQ_JOINT):
            what = "a joint equality that is not linear, locks one joint, or closes a circle"
            parts.unread(model.jnt_bodyid[target], what, part.span)
            continue
        for tendon in {target, model.eq_obj2id[equality]} - {-1}:
            for body in tendon_bodies(model, tendon):
                parts.unread(body, "a tendon equality", part.span)
    for joint in range(model.njnt):
        _add_joint(parts, joint)
    for geom in np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist():
        _add_geom(parts, geom)


def _add_tendons(parts: CompiledModel) -> None:
    """One that only measures a length changes nothing."""
    model = parts.model
    arrays = {"range": model.tendon_limited, "frictionloss": model.tendon_frictionloss}
    arrays |= {"stiffness": np.c_[model.tendon_stiffness, model.tendon_stiffnesspoly]}
    arrays |= {
        "damping": np.c_[model.tendon_damping, model.tendon_dampingpoly],
        "armature": model.tendon_armature,
    }
    for tendon, part in enumerate(parts.tendons):
        if acting := [name for name, values in arrays.items() if values[tendon].any()]:
            for body in tendon_bodies(model, tendon):
                parts.unread(body, f'the {acting[0]} of tendon "{part.id}"', part.span_of(*acting))


def _add_joint(parts: CompiledModel, joint: int) -> None:
    model, part = parts.model, parts.joints[joint]
    body, dof, kind = model.jnt_bodyid[joint], model.jnt_dofadr[joint], model.jnt_type[joint]
    lacking = {"stiffness": model.jnt_stiffnesspoly[joint].any(), "damping": model.dof_dampingpoly[dof].any()}
    lacking["springyield"] = model.jnt_plasticadr[joint] >= 0
    if kind in (FREE, BALL):
        lacking |= {"armature": model.dof_armature[dof], "frictionloss": model.dof_frictionloss[dof]}
    if kind == FREE:
        lacking |= {"stiffness": model.jnt_stiffness[joint], "damping": model.dof_damping[dof]}
    for name in filter(lacking.__getitem__, lacking):
        if not parts.is_flexible(body):
            called = {FREE: "free joint", BALL: "ball joint"}.get(kind, "nonlinear joint")
            parts.unread(body, f'the {name} of {called} "{part.id}"', part.span_of(name))


def _add_geom(parts: CompiledModel, geom: int) -> None:
    model, part = parts.model, parts.geoms[geom]
    body = model.geom_bodyid[geom]
    lacking = {"surfacevel": model.geom_surfacevel[geom].any(), "adhesion": model.geom_adhesion[geom]}
    # In a robot, these are ways to tune its feet and fingers. They decide where a loose body ends up.
    weld = model.body_weldid[body]
    is_loose = model.body_dofnum[weld] == 6 and model.tree_dofnum[model.body_treeid[weld]] == 6
    if is_loose or not weld:
        time, ratio = model.geom_solref[geom]
        lacking["solref"] = (ratio if time > 0 or not time else -ratio / (2 * np.sqrt(-time))) < _BOUNCY
    if is_loose and model.geom_type[geom] in _ROUND:
        lacking["condim"] = model.geom_condim[geom] == 6 and model.geom_friction[geom, 2]
    called = {"solref": "bounce", "condim": "rolling friction"}
    for name in filter(lacking.__getitem__, lacking):
        parts.unread(body, f'the {called.get(name, name)} of geom "{part.id}"', part.span_of(name))
