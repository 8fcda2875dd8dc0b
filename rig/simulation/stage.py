"""The live state of a run: its clock, its entities and where they are, and the events of the step."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from rig.document.entity import Fields
from rig.engine.engines import EngineFactory, start_engine
from rig.engine.protocol import EngineEvent
from rig.findings import Finding
from rig.geometry.frames import ORIGIN, Frame
from rig.geometry.vectors import ZERO, Pose, Quat, Vec3, conjugate, multiply
from rig.model.actions import ActionError
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.graph import LiveTree
from rig.model.joints import Actuator, Joint
from rig.model.merging import merged
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.state import read_state, removed_ids, with_saved_joints
from rig.rules.structure.not_simulated import left_out_components, not_simulated
from rig.simulation.contact_forces import ContactForces
from rig.simulation.results import Event, JointState, SensorReading
from rig.simulation.system import System
from rig.text import suggestion

_Part = TypeVar("_Part", Body, Joint)


class Stage:
    """Takes a model without errors. Everything but events and `joint_state` is in SI units.

    It does not move by itself: `StepLoop` has the systems work on it. Checks and observers only read it.
    """

    def __init__(self, model: Model, step_seconds: float | None, engine: str | EngineFactory) -> None:
        #: The `x.rigsim.state` of a save that is being continued; else empty.
        self.restored_state = read_state(model)
        self.model = model = with_saved_joints(merged(model), self.restored_state.fields)
        self.step_seconds = step_seconds or model.step
        #: Times this close count as equal, which forgives a step that is written with few digits.
        self.slack = min(self.step_seconds, 1.0) * 1e-3
        self.start_time = self.restored_state.time
        self.steps = 0
        self.time = self.time_after(0)
        #: What exists now. Clones come and removed entities go.
        self.nodes: dict[str, Node] = {}
        self.bodies: dict[str, Body] = {}
        self.colliders: dict[str, Collider] = {}  # as they appeared
        self.joints: dict[str, Joint] = {}
        self.actuators: dict[str, Actuator] = {}
        #: Welded bodies and their joints, as written. `bodies` has one for each group, under its root's id.
        self.links: dict[str, Body] = {}
        self.welds: dict[str, Joint] = {}
        self.frames: dict[str, Frame] = {}  # where each entity was when it appeared
        self.owners: dict[str, str | None] = {}
        self.pinned: set[str] = set()
        self.tree = LiveTree()
        #: Removed entities, apart from whole clones.
        self.removed = {id: model.hierarchy.nodes[id] for id in sorted(removed_ids(model))}
        #: Rises whenever entities come or go.
        self.revision = 0
        #: The bodies and colliders that were put elsewhere, not by the solver, for the latest step.
        self.displaced: set[str] = set()
        #: The entities that an action, a track or a motion of their own has worked on in the latest step.
        self.driven: set[str] = set()
        self.findings: list[Finding] = []
        self.exploded: list[str] = []  # bodies whose state stopped being finite
        self.engine, self.collision = start_engine(model, self.step_seconds, engine)
        self.forces = ContactForces(self.engine, self.collision)
        #: For each entity and kind of device, what gives its latest sample.
        self.samples: dict[str, dict[str, Callable[[], SensorReading]]] = {}
        #: The links whose load each wrench sensor measures.
        self.carried: dict[str, Collection[str]] = {}
        #: Gives each character, a collider of its own and another, where they press with no known force.
        self.leanings: Callable[[], Iterable[tuple[str, str, str]]] = tuple
        self._systems: list[System] = []
        self._clones: dict[str, Model] = {}  # by their roots
        self._bind_frames: dict[str, Frame] = {}
        self._kinematic_velocities: dict[str, tuple[Vec3, Vec3]] = {}
        self._warned: set[tuple[str, str]] = set()  # each pointer with its variant
        # These belong to the step under way; between steps, to the coming one.
        self._events: list[Event] = []
        self._displacing: set[str] = set()
        self._driving: set[str] = set()
        self._teleported: set[str] = set()
        self._step_end = self.time_after(1)
        self._list_entities(model)

    @cached_property
    def not_simulated(self) -> tuple[str, ...]:
        return left_out_components(self.model)

    # The clock, and what happens in a step.

    def time_after(self, steps: int) -> float:
        return round(self.start_time + steps * self.step_seconds, 12)

    def begin_step(self) -> float:
        """Returns the time at which the step will end."""
        self.displaced, self.driven = self._displacing, self._driving
        self._teleported = self.collision.teleported
        return self._step_end

    def solve(self) -> Sequence[Event]:
        """Has the engine take its step, and advances the clock. Returns the step's events so far."""
        self.forces.before_solve()
        self.record(self.engine.step())
        self.steps, self.time = self.steps + 1, self._step_end
        return self._events

    def end_step(self) -> list[Event]:
        events, self._events, self._displacing = self._events, [], set()
        self._driving, self.collision.teleported = set(), set()
        self._step_end = self.time_after(self.steps + 1)
        return events

    def emit(self, kind: str, a: str, b: str | None = None) -> None:
        self._events.append(Event(self._step_end, kind, a, b))

    def record(self, events: Iterable[EngineEvent]) -> None:
        for kind, a, b, speed in events:
            if kind == "exploded":
                self.exploded.append(a)
            elif speed is None or b is None:
                self.emit(kind, a, b)
            else:
                materials = (self.collision.colliders[id].surface.material for id in (a, b))
                sounds = tuple(material.sound for material in materials if material and material.sound)
                self._events.append(Event(self._step_end, kind, a, b, speed / self.model.unit.metres, sounds))

    def mark_displaced(self, id: str) -> None:
        self._displacing.add(id)

    def mark_driven(self, id: str) -> None:
        self._driving.add(id)

    @property
    def jumped(self) -> Collection[str]:
        """What was teleported for this step: the displaced entities, and the bodies joined to them."""
        return self.displaced | self._teleported

    def report(self, found: Finding) -> None:
        self.findings.append(found)

    def warn(self, node: Node, component: str, message: str, hint: str, variant: str) -> None:
        """Reports that a component is not simulated as it is stated, once for each variant."""
        pointer = node.pointer(component)
        if (pointer, variant) not in self._warned:
            self._warned.add((pointer, variant))
            details = {"entity": node.id, "pointer": pointer, "time": self.time, "variant": variant}
            self.report(not_simulated.finding(message, hint=hint, **details))

    # The entities.

    def attach(self, *systems: System) -> None:
        """Gives the systems the scene, and from then on each clone and each removal, in this order."""
        self._systems += systems
        for system in systems:
            system.add(self.model)

    def node(self, id: str) -> Node:
        """Raises `InvalidActionError` unless the entity takes part in the run."""
        if not isinstance(id, str):
            raise ActionError("an entity is named by its id", "pass a string")
        if id in self.nodes:
            return self.nodes[id]
        if id in self.removed:
            raise ActionError(f'"{id}" has been removed', "spawn a clone of it to bring it back")
        if id in self.model.hierarchy.nodes:
            raise ActionError(f'"{id}" is in a hidden template', "name a copy or a clone of it")
        raise ActionError(f'there is no entity "{id:.60}"', suggestion(id, self.nodes, "check the id"))

    def written_bodies(self) -> Mapping[str, Body]:
        """The bodies as the scene has them, with welded ones apart."""
        return self._in_order(self.bodies | self.links) if self.links else self.bodies

    def written_joints(self) -> Mapping[str, Joint]:
        return self._in_order(self.joints | self.welds) if self.welds else self.joints

    def _in_order(self, parts: Mapping[str, _Part]) -> dict[str, _Part]:
        return {id: parts[id] for id in self.nodes if id in parts}

    def set_fields(self, id: str, component: str, fields: Fields | None) -> None:
        """Notes a component's new fields, or that it is gone. The engine is not told."""
        components = {**self.nodes[id].components, component: fields or {}}
        if fields is None:
            del components[component]
        self.nodes[id] = self.nodes[id]._replace(components=components)

    def update(self, part: Body | Joint | Actuator) -> None:
        """Gives a part its new settings, in the engine too."""
        if isinstance(part, Body):
            self.bodies[part.id] = part
        elif isinstance(part, Joint):
            self.joints[part.id] = part
        else:
            self.actuators[part.id] = part
        self.engine.update(part)

    def add(self, root: str, clone: Model) -> None:
        clone = merged(clone)
        self.engine.add(clone)
        self._clones[root] = clone
        self._list_entities(clone)
        for system in self._systems:
            system.add(clone)

    def drop_joints(self, joints: Iterable[str], actuators: Iterable[str]) -> None:
        """Takes out joints and actuators, but not the entities that held them."""
        for id in joints:
            del self.joints[id]
        for id in actuators:
            del self.actuators[id]

    def remove(self, root: str, ids: Collection[str]) -> None:
        """`ids` are `root` and all that cannot stay without it."""
        # Contact forces and wrenches are worked out when they are read, from bodies that may now go.
        self.forces.settle()
        for samples in self.samples.values():
            if "wrench" in samples:
                samples["wrench"]()
        self.engine.remove(ids)
        for system in self._systems:
            system.remove(ids)
        self.tree.remove(ids)
        self.removed.update((id, self.nodes[id]) for id in ids)
        if root in self._clones:
            for id in self._clones.pop(root).nodes:
                self.removed.pop(id, None)
        tables: list[dict[Any, Any]] = [self.nodes, self.bodies, self.colliders, self.frames, self.owners]
        for table in (*tables, self.links, self.welds, self._bind_frames, self._kinematic_velocities):
            for id in ids:
                table.pop(id, None)
        for names in (self.pinned, self.displaced, self._displacing):
            names.difference_update(ids)
        self.revision += 1

    def _list_entities(self, model: Model) -> None:
        self.nodes.update(model.nodes)
        self.bodies.update(model.bodies)
        self.colliders.update(model.colliders)
        self.joints.update(model.joints)
        self.actuators.update(model.actuators)
        self.links.update(model.links)
        self.welds.update(model.welds)
        self.frames.update(model.frames)
        self.owners.update(model.owners)
        self.pinned.update(model.pinned)
        self._bind_frames.update(model.frames)
        self.tree.add(model.nodes.values())
        self.revision += 1

    # Where they are, and how they move.

    def bind_frame_of(self, id: str | None) -> Frame:
        """The frame that an entity would have in the world if its body still stood where it appeared."""
        return ORIGIN if id is None else self._bind_frames[id]

    def set_bind_frame(self, id: str, frame: Frame) -> None:
        self._bind_frames[id] = frame

    def pose_of(self, id: str, owner_pose: Pose | None = None) -> Pose:
        """Where any entity is. `owner_pose` stands in for where its body is."""
        owner = self.owners[id]
        if owner is None:
            return self._bind_frames[id].pose
        pose = owner_pose or self.engine.pose(owner)
        return (
            pose
            if owner == id
            else pose.compose(self._bind_frames[owner].pose.relative(self._bind_frames[id].pose))
        )

    def position_of(self, id: str) -> Vec3:
        """That of `pose_of`, but quicker."""
        if self.owners[id] == id and not self.collision.is_copy:
            return self.collision.position_of(id)
        return self.pose_of(id).position

    def coordinate_of(self, id: str, axis: str) -> Callable[[], float]:
        """Reads "x", "y" or "z" of `position_of`, for as long as the entity exists."""
        if self.owners.get(id) == id and not self.collision.is_copy:
            return self.collision.coordinate_of(id, axis)
        index = "xyz".index(axis)
        return lambda: self.position_of(id)[index]

    def start_rotation(self, id: str) -> Quat:
        """How an entity was turned when it appeared, which may have been before a save."""
        saved, rotation = self.restored_state.start_rotations, self.frames[id].pose.rotation
        if id in saved:
            return saved[id]
        if (owner := self.owners[id]) and owner in saved:
            return multiply(saved[owner], multiply(conjugate(self.frames[owner].pose.rotation), rotation))
        return rotation

    def frame_of(self, id: str | None) -> Frame:
        return ORIGIN if id is None else Frame(self.pose_of(id), self._bind_frames[id].stretch)

    def local_frame_of(self, id: str, pose: Pose) -> Frame:
        """The transform that puts an entity at `pose`, in its present shape, under its parent as it is."""
        return self.frame_of(self.nodes[id].parent).relative(Frame(pose, self._bind_frames[id].stretch))

    def teleport(self, id: str, pose: Pose) -> None:
        """Puts one body or static collider there. `Bodies.teleport` also brings along what it carries."""
        self.engine.teleport(id, pose)
        self.mark_displaced(id)

    def link_center(self, id: str) -> Vec3 | None:
        """A welded body's own centre of mass, which is not that of its group. None for any other entity."""
        return self.pose_of(id).apply(self.links[id].center_of_mass) if id in self.links else None

    def velocities_of(self, id: str) -> tuple[Vec3, Vec3]:
        """The velocity of a body's centre of mass, or of another entity's origin; and the angular one."""
        owner = self.owners[id]
        if owner is None:
            return ZERO, ZERO
        if id in self._kinematic_velocities:
            return self._kinematic_velocities[id]
        point = self.link_center(id) or (None if owner == id else self.pose_of(id).position)
        return self.engine.velocity(owner, point), self.engine.angular_velocity(owner)

    def set_kinematic_velocities(self, id: str, velocity: Vec3, angular_velocity: Vec3) -> None:
        """What all the causes of a kinematic body's motion add up to, in full precision."""
        self._kinematic_velocities[id] = velocity, angular_velocity

    def is_broken(self, joint: str) -> bool:
        return joint not in self.welds and self.engine.is_broken(joint)

    def joint_state(self, id: str) -> JointState:
        if weld := self.welds.get(id):
            return JointState(
                0.0 if weld.kind == "fixed" else weld.position / weld.coordinate_unit, 0.0, 0.0, False
            )
        position, velocity, effort, broken = self.engine.joint(id)
        unit, effort_unit = self.joints[id].coordinate_unit, self.joints[id].effort_unit
        return JointState(position / unit, velocity / unit, effort / effort_unit, broken)

    def state_hash(self) -> str:
        """Equal for equal poses and velocities, bit for bit."""
        digest, ids = hashlib.sha256(), list(self.bodies)
        for id, row in zip(ids, self.engine.states(ids).astype("<f8"), strict=True):
            digest.update(id.encode(errors="surrogatepass"))
            digest.update(row.tobytes())
        return digest.hexdigest()[:16]
