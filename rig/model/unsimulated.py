"""What a scene holds that would move, shape or sense, and that no run includes."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rig.model.components import BODY, CHARACTER, CLIP, COLLIDER, SPAWNER, TRACK, TWEEN
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.state import removed_ids
from rig.model.tracks import Animation, Channel, Obstacle
from rig.schema.catalogue import Schemas

_BLEND, _SKIN, _ANCHOR = "rig.anim.blend", "rig.anim.skin", "rig.spatial.anchor"
_CAD_OPERATIONS = tuple(f"rig.cad.{name}" for name in ("boolean", "chamfer", "extrude", "fillet", "revolve"))
_SENSORS = ("depth", "gnss", "gpio", "imu", "label", "lidar", "presence", "range", "wrench")

#: Listed wherever they stand. They get a warning only where they would change the physics.
_NEVER_RUN = frozenset(
    (
        "rig.sim.particle_emitter",
        *(f"rig.sensor.{name}" for name in _SENSORS),
        _BLEND,
        *_CAD_OPERATIONS,
        "rig.ai.behavior",
        "rig.ai.policy",
        "rig.mod.binding",
        "rig.play.script",
    )
)


class Omission(NamedTuple):
    """A part of the scene without which the bodies move differently than its author meant."""

    node: Node
    component: str
    field: str  # empty for the component as a whole
    message: str
    hint: str
    related: tuple[str, ...] = ()


def not_simulated(model: Model) -> tuple[str, ...]:
    """The sorted keys of the components that are left out, in whole or in part."""
    present = {
        key for node in _spawned(model).values() for key in node.components
    } | model.by_component.keys()
    return tuple(sorted(present & _NEVER_RUN | {omission.component for omission in omissions(model)}))


def omissions(model: Model, schemas: Schemas | None = None) -> Iterator[Omission]:
    spawned = _spawned(model)

    def having(*components: str) -> list[Node]:
        hidden = (node for node in spawned.values() if not node.components.keys().isdisjoint(components))
        return list(
            {n.id: n for n in (*(n for key in components for n in model.having(key)), *hidden)}.values()
        )

    nodes = (
        ChainMap(dict(model.nodes), model.context.hierarchy.nodes) if having(TRACK, TWEEN) else model.nodes
    )
    animation = Animation(ChainMap(spawned, nodes) if spawned else nodes, schemas)  # type: ignore[arg-type]
    removed = removed_ids(model)
    played = set()
    for channel in filter(animation.is_physical, animation.channels(having(TRACK, TWEEN))):
        if removed.isdisjoint((channel.target, channel.fields().get("clip"))):
            if obstacle := _out_of_reach(channel, model) or animation.obstacle(channel):
                message = f"{channel.title()} is not played: {obstacle.reason}"
                yield Omission(
                    channel.node, channel.component, "propertyKey", message, obstacle.hint, (channel.target,)
                )
            else:
                played.add(channel.fields().get("clip"))
    for node in having(_BLEND):
        if any(part.get("clip") in played - {None} for part in node.components[_BLEND].get("nodes", ())):
            message = f'blend "{node.id}" is not run: its clips move bodies, and each plays at full weight'
            yield Omission(node, _BLEND, "", message, "bake the blend into one clip")
    for component in (_SKIN, *_CAD_OPERATIONS):
        for node in having(component):
            if node.id in animation.collider_geometry:
                message = f'{component} is not applied to the collision shape that "{node.id}" gives'
                hint = "check that the shape as written is close enough, or build it from child colliders"
                yield Omission(node, component, "", message, hint)
    for node in having(_ANCHOR):
        if not node.components.keys().isdisjoint((BODY, CHARACTER, COLLIDER)):
            message = f'"{node.id}" is placed by its origin, not by its {_ANCHOR}'
            yield Omission(node, _ANCHOR, "", message, 'shift the collider with "offset"')


def _out_of_reach(channel: Channel, model: Model) -> Obstacle | None:
    """A channel in the run cannot drive what stays behind in a template."""
    if channel.node.id in model.nodes:
        for id in (channel.target, channel.fields().get("clip")):
            if id is not None and id in model.context.hierarchy.dormant:
                what = "clip" if CLIP in model.context.hierarchy.nodes[id].components else "target"
                hint = f'make "{channel.node.id}" a child of the template, so that each copy has one'
                return Obstacle(f'its {what} "{id}" is in a hidden template', hint)
    return None


def _spawned(model: Model) -> Mapping[str, Node]:
    """The members of hidden prototypes, which take part only once they are cloned."""
    hierarchy = model.context.hierarchy
    prototypes = {node.components[SPAWNER].get("prototype"): None for node in model.having(SPAWNER)}
    return {
        node.id: node
        for prototype in prototypes
        if prototype in hierarchy.dormant
        for node in hierarchy.members(prototype)
    }
