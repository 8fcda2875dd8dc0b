"""The checks of `x.rigsim.expect`, in the scene's own units, and which colliders they are about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from rig.document.entity import Fields
from rig.model.colliders import Collider
from rig.model.components import EXPECT, JOINT, TAGS
from rig.model.nodes import Node

CONDITIONS = ("property", "distanceTo", "touches", "overlaps", "resting", "broken")
TIMINGS = ("at", "by", "always", "never")
BOUNDS = ("min", "max", "equals")

#: What a number measures; None for a joint, whose kind decides.
Measure = Literal["length", "speed", "angle", "spin"] | None

_VECTORS: dict[str, Measure] = {"position": "length", "velocity": "speed", "angularVelocityDegrees": "spin"}

#: For each property of an entity with a pose: how many numbers it has, and what they measure.
POSE_PROPERTIES: dict[str, tuple[int, Measure]] = {
    **{name: (3, measure) for name, measure in _VECTORS.items()},
    **{f"{name}.{axis}": (1, measure) for name, measure in _VECTORS.items() for axis in "xyz"},
    "rotation": (4, "angle"),
    "speed": (1, "speed"),
    "tiltDegrees": (1, "angle"),
}
JOINT_PROPERTIES = ("position", "velocity", "effort")

#: An entity's id, or `{"tag": name}`.
Target = str | Mapping[str, str]


class Check(NamedTuple):
    """The members that are properties need a valid check."""

    node: Node
    number: int
    fields: Fields

    @property
    def condition(self) -> str:
        return next(key for key in CONDITIONS if key in self.fields)

    @property
    def timing(self) -> str | None:
        """None: at the end."""
        return next((key for key in TIMINGS if key in self.fields), None)

    @property
    def latest_time(self) -> float:
        return float(max(self.fields.get(key, 0.0) for key in ("at", "by", "after", "until")))

    @property
    def is_about_joint(self) -> bool:
        """An entity can be a joint and have a pose. Its whole position is then asked for by a vector."""
        if JOINT not in self.node.components or self.fields.get("property") not in JOINT_PROPERTIES:
            return False
        is_vector = any(isinstance(self.fields.get(key), list) for key in BOUNDS)
        return self.fields["property"] == "effort" or not is_vector

    def pointer(self, *tokens: str) -> str:
        return self.node.pointer(EXPECT, "checks", self.number, *tokens)


def checks_of(node: Node) -> list[Check]:
    listed = node.components.get(EXPECT, {}).get("checks", ())
    return [Check(node, number, fields) for number, fields in enumerate(listed)]


def target_text(target: Target) -> str:
    return f'"{target}"' if isinstance(target, str) else f'anything tagged "{target["tag"]}"'


class Parts:
    """Which colliders an id or a tag stands for."""

    def __init__(self, nodes: Mapping[str, Node], colliders: Mapping[str, Collider]) -> None:
        self._nodes = nodes
        self._colliders = colliders

    @cached_property
    def tagged(self) -> Mapping[str, list[str]]:
        tagged = defaultdict(list)
        for node in self._nodes.values():
            for tag in node.components.get(TAGS, {}).get("tags", ()):
                tagged[tag].append(node.id)
        return dict(tagged)

    @cached_property
    def _on_body(self) -> Mapping[str, list[Collider]]:
        on_body = defaultdict(list)
        for collider in self._colliders.values():
            on_body[collider.owner].append(collider)
        return dict(on_body)

    @cached_property
    def _children(self) -> Mapping[str | None, list[str]]:
        children = defaultdict(list)
        for node in self._nodes.values():
            children[node.parent].append(node.id)
        return dict(children)

    def all_of(self, id: str) -> list[Collider]:
        """A body's colliders, or the entity's own, or else all below it: a group stands for its parts."""
        if id in self._on_body:
            return self._on_body[id]
        return [self._colliders[id]] if id in self._colliders else list(self._below(id))

    def surfaces(self, target: Target) -> list[Collider]:
        """What is touched: the solids of each entity, or its sensors if it has nothing else."""
        parts = map(self.all_of, self._ids(target))
        return [each for own in parts for each in [part for part in own if not part.sensor] or own]

    def sensors(self, target: Target) -> list[Collider]:
        return [part for id in self._ids(target) for part in self.all_of(id) if part.sensor]

    def holder_of(self, id: str, owner: str | None) -> Collider | None:
        """For a bare point of a body, such as a tool tip: the collider whose layer and mask it takes."""
        return None if owner is None or self.all_of(id) else next(iter(self.surfaces(owner)), None)

    def _ids(self, target: Target) -> list[str]:
        return [target] if isinstance(target, str) else self.tagged.get(target["tag"], [])

    def _below(self, root: str) -> Iterator[Collider]:
        stack = [root]
        while stack:
            id = stack.pop()
            if id in self._colliders:
                yield self._colliders[id]
            stack += [child for child in self._children.get(id, ()) if child != root]
