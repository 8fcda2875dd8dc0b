"""A scene in motion: its clock, the entities in it now, and one step at a time."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from rig.document.entity import Fields
from rig.engine.engines import start_engine
from rig.engine.protocol import EngineEvent
from rig.findings import Finding, finding
from rig.geometry.frames import Frame
from rig.geometry.vectors import NO_TURN, ZERO, Pose, Vec3
from rig.model.actions import ActionError, check_target, read_action, read_rotation, read_vector
from rig.model.actuators import Actuator
from rig.model.bodies import Body
from rig.model.colliders import Collider
from rig.model.joints import Joint
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.state import removed_ids, saved_state, with_saved_joints
from rig.rules.unsimulated import not_simulated
from rig.simulation.actions import Actions
from rig.simulation.characters import Characters
from rig.simulation.kinematics import Kinematics
from rig.simulation.placement import Placement
from rig.simulation.rest import Rest
from rig.simulation.results import Event, JointState
from rig.simulation.saves.continuing import restore
from rig.simulation.spawners import Spawners
from rig.simulation.tracks import Tracks
from rig.text import nearest


class Stage:
    """Takes a model without errors. Everything but events, `act` and `spawn` is in SI units."""

    def __init__(self, model: Model, step_seconds: float | None = None) -> None:
        #: The `x.rigsim.state` of a save that is being continued; else empty.
        self.restored_state = saved_state(model)
        self.model = model = with_saved_joints(model, self.restored_state)
        self.step_seconds = step_seconds or model.step
        #: Times this close count as equal, which forgives a step that is written with few digits.
        self.slack = self.step_seconds * 1e-3
        self.start_time: float = self.restored_state.get("time", 0.0)
        self.steps = 0
        #: What exists now. Clones come and removed entities go.
        self.nodes: dict[str, Node] = {}
        self.bodies: dict[str, Body] = {}
        self.colliders: dict[str, Collider] = {}  # as they appeared
        self.joints: dict[str, Joint] = {}
        self.actuators: dict[str, Actuator] = {}
        self.frames: dict[str, Frame] = {}  # where each entity was when it appeared
        self.owners: dict[str, str | None] = {}
        self.pinned: set[str] = set()
        self.fragments: dict[str, Model] = {}  # of the living clones, by their roots
        #: Removed entities, apart from whole clones.
        self.gone = {id: model.context.hierarchy.nodes[id] for id in sorted(removed_ids(model))}
        #: Rises whenever entities come or go.
        self.revision = 0
        #: The bodies and colliders that were put elsewhere, not by the solver, in or after the last step.
        self.displaced: set[str] = set()
        self.findings: list[Finding] = []
        self.exploded: list[str] = []  # bodies whose state stopped being finite
        self._events: list[Event] = []
        self._event_time = self.time_after(1)
        self._warned: set[str] = set()
        self._displaced_early: set[str] = set()
        self.engine, self.collision = start_engine(model, self.step_seconds)
        self.world: Any = self.engine.world  # type: ignore[attr-defined]  # TRANSITION
        self.rest = Rest(self.world)
        self.placement: Placement = Placement(self)
        self.kinematics = Kinematics(self)
        self.characters = Characters(self)
        self.tracks = Tracks(self)
        self.actions = Actions(self)
        self.actions.done_up_to = self.restored_state.get("actionsUpTo")
        self.spawners = Spawners(self)
        self._parts = (
            self.placement,
            self.kinematics,
            self.characters,
            self.tracks,
            self.actions,
            self.spawners,
        )
        self._take_in(model)
        if self.restored_state:
            restore(self, self.restored_state)

    @property
    def time(self) -> float:
        return self.time_after(self.steps)

    def time_after(self, steps: int) -> float:
        return round(self.start_time + steps * self.step_seconds, 12)

    @property
    def latest_action_time(self) -> float:
        return self.actions.latest_time

    @property
    def jumped(self) -> Collection[str]:
        return {*self.displaced, *self.world.teleported} if self.displaced else ()

    def children(self, id: str) -> Collection[str]:
        return self.placement.children.get(id, ())

    def joint_state(self, id: str) -> JointState:
        joint, state = self.joints[id], self.world.joints.state(id)
        unit = joint.coordinate_unit
        return JointState(
            state.position / unit, state.velocity / unit, state.effort / joint.effort_unit, state.broken
        )

    @cached_property
    def not_simulated(self) -> tuple[str, ...]:
        return not_simulated(self.model)

    def step(self) -> list[Event]:
        """Advances by one step, and returns what happened in it."""
        start, end, dt = self.time, self._event_time, self.step_seconds
        self.displaced, self._displaced_early = self._displaced_early, set()
        self.actions.before_step(start)
        self.tracks.before_step(start, end)
        self.kinematics.before_step(dt)
        self.characters.before_step(dt)
        for happening in self.world.step():
            self._record(happening)
        self.steps += 1
        self.kinematics.after_step()
        self.actions.after_step(end)
        self.rest.update(start)
        self.spawners.after_step(dt)
        events, self._events, self._event_time = self._events, [], self.time_after(self.steps + 1)
        return events

    def act(self, id: str, fields: Fields) -> None:
        """Carries out an action as a scene would state it. A bad one raises `InvalidActionError`."""
        action, node = read_action(fields, self.model.unit.metres), self.node(id)
        owner = self.owners[id]
        check_target(action.verb, node, None if owner is None else self.nodes[owner])
        if action.until <= self.time + self.slack:
            message = f'"{action.verb}" ends at {action.until:g} s, but it is {self.time:g} s already'
            raise ActionError(message, '"until" is a time on the clock, not a duration', "until")
        shown, self.displaced = self.displaced, self._displaced_early
        self.actions.give(id, action)
        self.displaced = shown | self._displaced_early

    def spawn(self, prototype: str, position: Any, rotation: Any = None) -> str:
        """Clones an authored entity at a pose in the scene's unit, and returns the clone's id."""
        if not isinstance(prototype, str):
            raise ActionError("a prototype is named by its id", "pass a string")
        place = read_vector("position", position, self.model.unit.metres)
        return self.spawners.spawn(
            prototype, Pose(place, NO_TURN if rotation is None else read_rotation(rotation))
        )

    def action_count(self, id: str) -> int:
        """How many actions are under way on an entity, or were given for later."""
        return sum(target == id for target, _ in self.actions.unfinished())

    def node(self, id: str) -> Node:
        """Raises `InvalidActionError` unless the entity takes part in the run."""
        if not isinstance(id, str):
            raise ActionError("an entity is named by its id", "pass a string")
        if id in self.nodes:
            return self.nodes[id]
        if id in self.gone:
            raise ActionError(f'"{id}" has been removed', "spawn a clone of it to bring it back")
        if id in self.model.context.hierarchy.nodes:
            raise ActionError(f'"{id}" is in a hidden template', "name a copy or a clone of it")
        close = nearest(id, self.nodes)
        raise ActionError(
            f'there is no entity "{id:.60}"', f'did you mean "{close[0]}"?' if close else "check the id"
        )

    def announce(self, kind: str, a: str, b: str | None = None) -> None:
        """Adds an event to the coming step, or to the one under way."""
        self._events.append(Event(self._event_time, kind, a, b))

    def warn(self, rule: str, node: Node, component: str, message: str, hint: str) -> None:
        """Adds a finding about a component, unless it has one already."""
        if (pointer := node.pointer(component)) not in self._warned:
            self._warned.add(pointer)
            self.findings.append(
                finding(rule, message, hint=hint, entity=node.id, pointer=pointer, time=self.time)
            )

    def pose_of(self, id: str) -> Pose:
        """Where any entity is now."""
        return self.placement.pose_of(id)

    def velocities_of(self, id: str) -> tuple[Vec3, Vec3]:
        """The velocity of a body's centre of mass, or of another entity's origin; and the angular one."""
        owner = self.owners[id]
        if owner is None:
            return ZERO, ZERO
        if id in self.kinematics.movers:
            return self.kinematics.movers[id].motion
        body = self.world.bodies[owner]
        return body.velocity if owner == id else body.velocity_at(
            self.pose_of(id).position
        ), body.angular_velocity

    def restate(self, id: str, component: str, fields: Fields | None) -> None:
        """Notes a component's new fields, or that it is gone. The solver is not told."""
        components = {**self.nodes[id].components, component: fields or {}}
        if fields is None:
            del components[component]
        self.nodes[id] = self.nodes[id]._replace(components=components)

    def enter(self, fragment: Model) -> None:
        self.world.add(fragment)
        self._take_in(fragment)

    def leave(self, root: str, ids: Collection[str]) -> None:
        """Forgets entities that have left the solver."""
        for part in self._parts:
            part.remove(ids)
        self.rest.remove(ids)
        self.gone.update((id, self.nodes[id]) for id in ids)
        for id in self.fragments.pop(root).nodes if root in self.fragments else ():
            self.gone.pop(id, None)
        tables: tuple[dict[str, Any], ...] = (
            self.nodes,
            self.bodies,
            self.colliders,
            self.frames,
            self.owners,
        )
        for table in tables:
            for id in ids:
                table.pop(id, None)
        for names in (self.pinned, self.displaced, self._displaced_early):
            names.difference_update(ids)
        self.revision += 1

    def _take_in(self, model: Model) -> None:
        self.nodes.update(model.nodes)
        self.bodies.update(model.bodies)
        self.colliders.update(model.colliders)
        self.joints.update(model.joints)
        self.actuators.update(model.actuators)
        self.frames.update(model.frames)
        self.owners.update(model.owners)
        self.pinned.update(model.pinned)
        self.revision += 1
        for body in model.bodies.values():
            if body.type != "static":
                self.rest.add(self.world.bodies[body.id], self.time)
        for part in self._parts:
            part.add(model)

    def _record(self, happening: EngineEvent) -> None:
        kind, a, b, speed = happening
        if kind == "exploded":
            self.exploded.append(a)
        elif speed is None or b is None:
            self.announce(kind, a, b)
        else:
            materials = (self.world.colliders[id].model.surface.material for id in (a, b))
            sounds = tuple(material.sound for material in materials if material and material.sound)
            self._events.append(Event(self._event_time, kind, a, b, speed / self.model.unit.metres, sounds))
