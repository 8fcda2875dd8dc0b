"""What a scene holds that would move, shape or sense, and that a run leaves out."""

from collections.abc import Iterator
from typing import NamedTuple

from rig.analysis.animation import BLEND, animation_of, blended_clips
from rig.analysis.context import LintContext
from rig.analysis.joints import LIMITED_KINDS
from rig.analysis.prototypes import with_prototypes
from rig.model.components import (
    ACTIONS,
    AGENT,
    BODY,
    CHARACTER,
    COLLIDER,
    JOINT,
    NAVMESH,
    TRANSFORM,
)
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.state import removed_ids
from rig.model.tracks import Animation, Channel, Obstacle
from rig.rules.rule import Problem, about, rule
from rig.schema.catalogue import Schemas

_SKIN, _ANCHOR = "rig.anim.skin", "rig.spatial.anchor"
_CAD_OPERATIONS = tuple(f"rig.cad.{name}" for name in ("boolean", "chamfer", "extrude", "fillet", "revolve"))
_SENSORS = ("depth", "gnss", "gpio", "imu", "label", "lidar", "presence", "range", "wrench")

_UNHELD_BY_JOINT = {"ball": ("min", "max", "mimic"), **dict.fromkeys(LIMITED_KINDS, ("swingDegrees",))}

#: Listed wherever they stand. They get a warning only where they would change the physics.
_NEVER_RUN = frozenset(
    (
        *("rig.sim.particle_emitter", BLEND, *_CAD_OPERATIONS),
        *(f"rig.sensor.{name}" for name in _SENSORS),
        *("rig.ai.behavior", "rig.ai.policy", "rig.mod.binding", "rig.play.script"),
    )
)


class _Omission(NamedTuple):
    """A part of the scene without which things move otherwise than its author meant."""

    node: Node
    component: str
    field: str  # empty for the component as a whole
    message: str
    hint: str
    related: tuple[str, ...] = ()


def left_out_components(model: Model) -> tuple[str, ...]:
    """The sorted keys of the components that a run leaves out, in whole or in part."""
    whole = with_prototypes(model)
    never_run = {component for component in _NEVER_RUN if whole.having(component)}
    return tuple(sorted(never_run | {omission.component for omission in _omissions(whole, None)}))


@rule("not-simulated", "warning")
def not_simulated(context: LintContext) -> Iterator[Problem]:
    """Something that would change the physics is left out of the run.

    The scene is valid, and another host may run all of it, but `rig simulate` shows it without this part.
    Examples are a track on a shape's size or on a dynamic body's position, a blend of clips that move
    bodies, a skin or CAD operation on a collider's geometry, an agent's `avoidance`, and a joint field
    that has no effect on its kind. What touches no physics, such as particles or a lidar, gets no warning
    and is only listed under `notSimulated`.

    Bad:
        lift: body: {}, collider: {kind: box, halfExtents: [1, 0.1, 1]}
        rise: tween: {target: lift, propertyKey: position.y, from: 0, to: 2, duration: 4}

    Good:
        lift: body: {bodyType: kinematic}, collider: {kind: box, halfExtents: [1, 0.1, 1]}
        rise: tween: {target: lift, propertyKey: position.y, from: 0, to: 2, duration: 4}
    """
    for node, component, field, message, hint, related in _omissions(context.model, context.schemas):
        pointer = node.field_pointer(component, field)
        yield Problem(message, hint=hint, entity=node.id, related=related, pointer=pointer)
    yield from _limits_that_do_not_hold(context)
    yield from _idle_joint_fields(context)


def _limits_that_do_not_hold(context: LintContext) -> Iterator[Problem]:
    """These ask to restrain a joint that then moves freely, which deserves more than a note."""
    for entity in context.authored(JOINT):
        fields = entity.components[JOINT]
        kind = fields.get("kind", "")
        for name in _UNHELD_BY_JOINT.get(kind, ()):
            if fields.get(name) is not None:
                message = f'{name} of "{entity.id}" does not restrain a {kind} joint'
                limits = "swingDegrees" if kind == "ball" else "min and max"
                hint = f"remove it or change the kind: this kind is limited by {limits}"
                yield about(entity, (JOINT, name), message, hint, at_key=True, variant=f"{kind} {name}")


def _idle_joint_fields(context: LintContext) -> Iterator[Problem]:
    yield from ()


def _omissions(model: Model, schemas: Schemas | None) -> Iterator[_Omission]:
    animation, channels = animation_of(model, schemas)
    removed, played = removed_ids(model), []
    for channel in channels:
        if not removed.isdisjoint((channel.target, channel.fields().get("clip"))):
            continue
        obstacle = _out_of_reach(channel, model) or animation.obstacle(channel)
        if obstacle is None:
            played.append(channel)
        elif animation.is_physical(channel):
            message = f"{channel.title()} is not played: {obstacle.reason}"
            related = (channel.target,)
            yield _Omission(channel.node, channel.component, "propertyKey", message, obstacle.hint, related)
    yield from _blends(model, [channel for channel in played if animation.is_physical(channel)])
    yield from _idle_groups(model, animation, played)
    yield from _shapes(model, animation)
    yield from _agents(model)
    yield from _navmeshes(model, {each.target for each in played if each.property.component == TRANSFORM})


def _out_of_reach(channel: Channel, model: Model) -> Obstacle | None:
    dormant = model.context.hierarchy.dormant
    for field in () if channel.node.entity.id in dormant else ("target", "clip"):
        if (id := channel.fields().get(field)) in dormant:
            hint = f'make "{channel.node.id}" a child of the template, so that each copy has one'
            return Obstacle(f'its {field} "{id}" is in a hidden template', hint)
    return None


def _idle_groups(model: Model, animation: Animation, played: list[Channel]) -> Iterator[_Omission]:
    """Transforms that are played, but have nothing below them that would follow."""
    poses = [each for each in played if each.property.component == TRANSFORM and animation.is_physical(each)]
    leading: set[str] = set()
    for id in (*model.colliders, *model.bodies, *model.unresolved) if poses else ():
        node = model.nodes.get(id)
        while node and node.id not in leading:
            leading.add(node.id)
            is_free = node.id in model.bodies and model.bodies[node.id].type in ("dynamic", "character")
            node = None if is_free else model.nodes.get(node.parent or "")
    for channel in poses:
        if channel.target not in leading and channel.target in model.nodes:
            message = f'{channel.title()} moves no body: those below "{channel.target}" are independent of it'
            hint = 'dynamic bodies and characters do not follow a parent: set "bodyType": "kinematic"'
            yield _Omission(channel.node, channel.component, "target", message, hint, (channel.target,))


def _blends(model: Model, physical: list[Channel]) -> Iterator[_Omission]:
    clips = {channel.fields().get("clip") for channel in physical} - {None}
    for node in model.having(BLEND):
        if not clips.isdisjoint(blended_clips(node)):
            message = f'blend "{node.id}" is not run: its clips move bodies, and each plays at full weight'
            yield _Omission(node, BLEND, "", message, "bake the blend into one clip")


def _shapes(model: Model, animation: Animation) -> Iterator[_Omission]:
    for component in (_SKIN, *_CAD_OPERATIONS):
        for node in model.having(component):
            if node.id in animation.collider_geometry:
                message = f'{component} is not applied to the collision shape that "{node.id}" gives'
                hint = "check that the shape as written is close enough, or build it from child colliders"
                yield _Omission(node, component, "", message, hint)
    for node in model.having(_ANCHOR):
        if not node.components.keys().isdisjoint((BODY, CHARACTER, COLLIDER)):
            message = f'"{node.id}" is placed by its origin, not by its {_ANCHOR}'
            yield _Omission(node, _ANCHOR, "", message, 'shift the collider with "offset"')


def _agents(model: Model) -> Iterator[_Omission]:
    for node in model.having(AGENT):
        if CHARACTER not in node.components:
            message = f'agent "{node.id}" does not move: it has no character to steer'
            yield _Omission(node, AGENT, "", message, f"add {CHARACTER} to the same entity")
        elif node.components[AGENT].get("avoidance"):
            message = f'agent "{node.id}" does not steer round other agents: it only slides past them'
            yield _Omission(node, AGENT, "avoidance", message, "give agents paths that do not cross")


def _navmeshes(model: Model, animated: set[str]) -> Iterator[_Omission]:
    used = {node.components[AGENT].get("navmesh") for node in model.having(AGENT)}
    for node in model.having(NAVMESH):
        above = node if node.id in used and node.id in model.frames else None
        while above and above.id not in animated and not _can_move(above, model):
            above = model.nodes.get(above.parent or "")
        if above:
            message = f'navmesh "{node.id}" stays where it was at load, though "{above.id}" can move'
            yield _Omission(node, NAVMESH, "", message, "keep the navmesh on static ground", (above.id,))


def _can_move(node: Node, model: Model) -> bool:
    if node.id in model.bodies and model.bodies[node.id].type != "static":
        return True
    return any("teleport" in action for action in node.components.get(ACTIONS, {}).get("actions", ()))
