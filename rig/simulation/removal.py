"""Takes an entity out of a run, with all that cannot stay without it."""

from typing import TYPE_CHECKING

from rig.model.components import ACTUATOR, BODY, CHARACTER, COLLIDER, JOINT

if TYPE_CHECKING:
    from rig.simulation.stage import Stage


def remove(stage: "Stage", root: str) -> None:
    """Its children go too, and the joints and actuators that held on to any of them."""
    ids = dict.fromkeys(stage.placement.subtree(root))
    joints = [
        id
        for id, joint in stage.joints.items()
        if id in ids or joint.stated["a"] in ids or joint.stated["b"] in ids
    ]
    for id in joints:
        del stage.joints[id]
    actuators = [id for id, drive in stage.actuators.items() if id in ids or drive.joint not in stage.joints]
    for id in actuators:
        del stage.actuators[id]
    for component, holders in ((JOINT, joints), (ACTUATOR, actuators)):
        for id in holders:
            if id not in ids and _has_more_to_it(stage, id):
                stage.restate(id, component, None)
            else:
                ids[id] = None
    lightened = dict.fromkeys(stage.owners[id] for id in ids if id in stage.colliders)
    _free_followers(stage, joints)
    _leave_solver(stage, ids, [*joints, *actuators])
    stage.leave(root, ids)
    for body in lightened:
        if body not in ids:
            stage.placement.reread_body(body)
    stage.announce("remove", root)


def _has_more_to_it(stage: "Stage", id: str) -> bool:
    is_solid = not stage.nodes[id].components.keys().isdisjoint((BODY, CHARACTER, COLLIDER))
    return is_solid or bool(stage.placement.children.get(id))


def _free_followers(stage: "Stage", leaders: list[str]) -> None:
    for id, joint in stage.joints.items():
        if joint.mimic in leaders:
            fields = stage.nodes[id].components[JOINT]
            stage.restate(id, JOINT, {key: value for key, value in fields.items() if key != "mimic"})


def _leave_solver(stage: "Stage", ids: dict[str, None], ties: list[str]) -> None:
    # A body that stays may share its id with a joint that goes, so that joint is only broken.
    for id in ties:
        if id not in ids and id in stage.world.joints.ids and id not in stage.joints:
            stage.world.joints.break_joint(id)
    stage.world.remove(ids)
