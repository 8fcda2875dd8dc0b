"""A scene in motion: its clock, the entities in it now, and one step at a time."""

from rig.engine.events import Happening
from rig.engine.world import World
from rig.findings import Finding
from rig.model.bodies import Body
from rig.model.frames import Frame
from rig.model.joints import Joint
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.vectors import ZERO, Pose, Vec3
from rig.simulation.kinematics import Kinematics
from rig.simulation.rest import Rest
from rig.simulation.results import Event


class Stage:
    """Takes a model without errors. Everything but events is in SI units."""

    def __init__(self, model: Model, step_seconds: float | None = None) -> None:
        self.model = model
        self.step_seconds = step_seconds or model.step
        self.start_time = 0.0  # later when a save is continued
        self.steps = 0
        self.world = World(model, self.step_seconds)
        self.rest = Rest(self.world)
        self.kinematics = Kinematics()
        #: The entities, bodies and joints that exist now. Clones come and removed ones go.
        self.nodes: dict[str, Node] = {}
        self.bodies: dict[str, Body] = {}
        self.joints: dict[str, Joint] = {}
        self.frames: dict[str, Frame] = {}  # where each entity was when it appeared
        self.owners: dict[str, str | None] = {}
        #: Rises whenever entities come or go.
        self.revision = 0
        self.findings: list[Finding] = []
        self.exploded: list[str] = []  # bodies whose state stopped being finite
        self._events: list[Event] = []
        self._enter(model)

    @property
    def time(self) -> float:
        return self.time_after(self.steps)

    def time_after(self, steps: int) -> float:
        return round(self.start_time + steps * self.step_seconds, 12)

    def step(self) -> list[Event]:
        """Advances by one step, and returns what happened in it."""
        start = self.time
        self.kinematics.before_step(self.step_seconds)
        for happening in self.world.step():
            self._record(happening)
        self.steps += 1
        self.rest.update(start)
        events, self._events = self._events, []
        return events

    def announce(self, kind: str, a: str, b: str | None = None) -> None:
        """Adds an event to the coming step, or to the one under way."""
        self._events.append(Event(self.time_after(self.steps + 1), kind, a, b))

    def pose_of(self, id: str) -> Pose:
        """Where any entity is now."""
        holder = self.world.bodies.get(self.owners[id] or id)
        if holder is None:
            return self.frames[id].pose
        if holder.id == id:
            return holder.pose
        return holder.pose.compose(holder.model.pose.relative(self.frames[id].pose))

    def velocities_of(self, id: str) -> tuple[Vec3, Vec3]:
        """The velocity of a body's centre of mass, or of another entity's origin; and the angular one."""
        holder = self.world.bodies.get(self.owners[id] or id)
        if holder is None:
            return ZERO, ZERO
        velocity = holder.velocity if holder.id == id else holder.velocity_at(self.pose_of(id).position)
        return velocity, holder.angular_velocity

    def _enter(self, model: Model) -> None:
        self.nodes.update(model.nodes)
        self.bodies.update(model.bodies)
        self.joints.update(model.joints)
        self.frames.update(model.frames)
        self.owners.update(model.owners)
        self.revision += 1
        for body in model.bodies.values():
            if body.type != "static":
                self.rest.add(self.world.bodies[body.id], self.time)
            if body.type == "kinematic":
                self.kinematics.add(self.world.bodies[body.id])

    def _record(self, happening: Happening) -> None:
        kind, a, b, speed = happening
        if kind == "exploded":
            self.exploded.append(a)
        elif speed is None or b is None:
            self.announce(kind, a, b)
        else:
            materials = (self.world.colliders[id].model.surface.material for id in (a, b))
            sounds = tuple(material.sound for material in materials if material and material.sound)
            time = self.time_after(self.steps + 1)
            self._events.append(Event(time, kind, a, b, speed / self.model.unit.metres, sounds))
