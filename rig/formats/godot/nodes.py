"""The tree of nodes that a scene becomes, and the classes that matter to physics."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from rig.document.source import Span
from rig.formats.godot.project import UnreadError
from rig.formats.godot.sections import Properties
from rig.formats.godot.variants import Call
from rig.geometry.frames import ORIGIN, Frame

RIGID_BODIES = frozenset(("RigidBody3D", "VehicleBody3D"))
BODIES = RIGID_BODIES | {"StaticBody3D", "AnimatableBody3D", "CharacterBody3D", "PhysicalBone3D"}
COLLISION_OBJECTS = BODIES | {"Area3D"}
SHAPE_NODES = frozenset(("CollisionShape3D", "CollisionPolygon3D"))
#: The type of a node of a file that could not be read.
UNKNOWN = ""
#: The type of what a scene changes in an instance that no longer has it.
VANISHED = "vanished node"
#: The property that marks a node which an animation of its model moves.
ANIMATED_IN_MODEL = "animated in model"

#: The 3D classes whose names do not end in "3D".
_OTHER_3D = frozenset(
    ("GridMap", "Decal", "ReflectionProbe", "VoxelGI", "LightmapGI", "LightmapProbe", "FogVolume")
)
_NEITHER_2D_NOR_3D = ("Node", "WorldEnvironment", "SubViewport")
#: Godot 4 still loads these names of Godot 3.
_RENAMED = {"Spatial": "Node3D", "Position3D": "Marker3D", "KinematicBody": "CharacterBody3D"}
_LACKS_3D = re.compile(
    r"Area|(Static|Rigid|Vehicle|Soft)Body|VehicleWheel|CollisionPolygon|MeshInstance|CSG[A-Za-z]+"
    r"|(Collision|Box|Sphere|Capsule|Cylinder|ConvexPolygon|ConcavePolygon|HeightMap)Shape"
    r"|(Pin|Hinge|Slider|ConeTwist|Generic6DOF)Joint"
)

Motion = Literal["static", "kinematic", "dynamic", "character"]


@lru_cache
def class_named(name: str) -> str:
    return name + "3D" if _LACKS_3D.fullmatch(name) else _RENAMED.get(name, name)


@dataclass(slots=True, eq=False)
class SceneNode(Properties):
    name: str = ""
    parent: "SceneNode | None" = None
    children: dict[str, "SceneNode"] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    #: What its own file holds that was not read, and where that file is named.
    unread: tuple[UnreadError, Span] | None = None
    has_unknown_nodes: bool = False  # whether Godot may see children that are not here
    is_assumed: bool = False  # known only from a path into such a node
    lost_parent: str | None = None  # the path that it was saved under, if that has vanished

    # Set once the tree is whole:
    id: str = ""
    is_3d: bool = False
    local: Frame = ORIGIN
    world: Frame = ORIGIN
    holds_physics: bool = False  # on it or below it
    moves: bool = False  # by itself, or with a node above it
    motion: Motion | None = None  # of a body or an area that takes part

    def adopt(self, child: "SceneNode") -> "SceneNode":
        """A name that is taken gets a number, as in Godot's editor."""
        name, number = child.name, 2 if child.name + "2" not in self.children else len(self.children)
        while child.name in self.children:
            child.name, number = f"{name}{number}", number + 1
        child.parent, self.children[child.name] = self, child
        return child

    def walk(self) -> Iterator["SceneNode"]:
        """It and all below it, parents first."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.children.values())

    def find(self, path: str) -> "SceneNode | None":
        """Follows a `NodePath`. One that leads into unknown nodes gives the last that is known."""
        node: SceneNode | None = self if path and not path.startswith("/") else None
        for name in path.split("/"):
            if node is None or name in (".", ""):
                continue
            if name == "..":
                node = node.parent
            elif name.startswith("%"):
                node = node._unique(name[1:])
            elif name in node.children or node.type != UNKNOWN:
                node = node.children.get(name)
        return node

    @property
    def is_csg(self) -> bool:
        return self.type.startswith("CSG")

    @property
    def has_own_world(self) -> bool:
        return (
            self.type in ("SubViewport", "Window") and self.parent is not None and self.flag("own_world_3d")
        )

    @property
    def is_physical(self) -> bool:
        if self.type in COLLISION_OBJECTS or self.type in SHAPE_NODES or self.type == "GridMap":
            return True
        return self.type.endswith("Joint3D") or (self.is_csg and self.flag("use_collision"))

    def looks_3d(self) -> bool:
        """Call it after its parent's `is_3d` is set."""
        if self.type.endswith("3D") or self.type in _OTHER_3D:
            return True
        transform = self.get("transform")
        if isinstance(transform, Call):
            return transform.name in ("Transform3D", "Transform")
        if self.type != UNKNOWN:
            return False
        position = self.get("position")
        if "layout_mode" in self.properties or (isinstance(position, Call) and position.name == "Vector2"):
            return False
        return self.parent is None or self.parent.is_3d or self.parent.type in _NEITHER_2D_NOR_3D

    def _unique(self, name: str) -> "SceneNode | None":
        """The nearest node that may be named with `%`."""
        above: SceneNode | None = self
        while above:
            for node in above.walk():
                if node.name == name and node.flag("unique_name_in_owner"):
                    return node
            above = above.parent
        return None
