"""What a run keeps of a mechanism, so that a cause needs no second run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rig.engine.collision.obstacles import Obstacle
from rig.engine.protocol import ContactPoint, JointReading
from rig.geometry.vectors import ZERO, Pose, Vec3, add, cross, reject, scaled, sub
from rig.model.colliders import Collider
from rig.model.hosts import Host
from rig.model.surfaces import contact_between
from rig.simulation.causes.mechanisms import MechanismParts
from rig.simulation.characters import Characters
from rig.simulation.results import Event
from rig.simulation.stage import Stage

#: Past this many snapshots, every other one of the older half is dropped.
_MOST_SNAPSHOTS = 240


class SeenMotion(NamedTuple):
    """Of a body's centre of mass."""

    pose: Pose
    centre: Vec3
    velocity: Vec3
    spin: Vec3

    def velocity_at(self, point: Vec3) -> Vec3:
        return add(self.velocity, cross(self.spin, sub(point, self.centre)))


class SeenContact(NamedTuple):
    own: Collider
    other: Collider
    point: Vec3
    normal: Vec3  # from `other` to `own`
    host: Host
    other_pose: Pose | None  # of the other's body, unless that is static
    other_velocity: Vec3  # at the point

    @property
    def friction(self) -> float:
        return contact_between(self.own.surface, self.other.surface, self.host).friction


class SeenWalk(NamedTuple):
    velocity: Vec3  # that the character was told to walk at
    ground: str | None
    obstacle: Obstacle | None


class Snapshot(NamedTuple):
    """`events`, `load` and `is_kicked` cover the time since the snapshot before."""

    time: float
    motions: Mapping[str, SeenMotion]
    touches: Sequence[SeenContact]
    joints: Mapping[str, JointReading]
    targets: Mapping[str, float]  # of the drives, by joint
    events: Sequence[Event] = ()
    load: Vec3 = ZERO  # the mean of the forces that actions applied
    is_kicked: bool = False  # whether anything else but the solver changed a pose or a velocity
    walk: SeenWalk | None = None

    def slip(self, touch: SeenContact) -> Vec3:
        """How fast the own surface slides over the other."""
        own = self.motions[touch.own.owner].velocity_at(touch.point)
        return reject(sub(own, touch.other_velocity), touch.normal)

    def outside_touches(self) -> list[SeenContact]:
        return [touch for touch in self.touches if touch.other.owner not in self.motions]

    def strikes(self, stage: Stage) -> Iterator[tuple[Collider, Collider]]:
        """The own collider and the other one of each impact."""
        for event in self.events:
            if event.kind == "impact" and event.a in stage.colliders and event.b in stage.colliders:
                a, b = stage.colliders[event.a], stage.colliders[event.b]
                yield (a, b) if a.owner in self.motions else (b, a)


def motions_of(stage: Stage, ids: Sequence[str]) -> dict[str, SeenMotion]:
    rows = zip(
        ids, stage.engine.states(ids).tolist(), stage.engine.centers_of_mass(ids).tolist(), strict=True
    )
    return {
        id: SeenMotion(Pose((x, y, z), (i, j, k, w)), tuple(centre), (vx, vy, vz), (wx, wy, wz))
        for id, (x, y, z, i, j, k, w, vx, vy, vz, wx, wy, wz), centre in rows
    }


def snapshot_of(
    stage: Stage, mechanism: MechanismParts, known: Mapping[str, SeenMotion] | None = None
) -> Snapshot:
    """All its bodies and joints must still be there. `known` has their motions, if they have been read."""
    engine, ids = stage.engine, mechanism.bodies
    motions = {id: known[id] for id in ids} if known else motions_of(stage, ids)
    points = (each for id in ids if stage.bodies[id].type == "dynamic" for each in engine.contact_points(id))
    colliders = stage.collision.colliders
    present = (each for each in points if each.own in colliders and each.other in colliders)
    touches = [_touch(stage, each, known or motions) for each in present]
    joints = {id: engine.joint(id) for id in mechanism.joints}
    drives = stage.actuators.values() if joints else ()
    targets = {drive.joint: engine.drive_target(drive.id) for drive in drives if drive.joint in joints}
    return Snapshot(stage.time, motions, touches, joints, targets)


def _touch(stage: Stage, contact: ContactPoint, known: Mapping[str, SeenMotion]) -> SeenContact:
    own, other = stage.collision.colliders[contact.own], stage.collision.colliders[contact.other]
    point, normal, host = contact.point, contact.normal, stage.model.host
    if stage.collision.type_of(other) == "static":
        return SeenContact(own, other, point, normal, host, None, ZERO)
    if motion := known.get(other.owner):
        return SeenContact(own, other, point, normal, host, motion.pose, motion.velocity_at(point))
    pose, velocity = stage.engine.pose(other.owner), stage.engine.velocity(other.owner, point)
    return SeenContact(own, other, point, normal, host, pose, velocity)


class Trail:
    """The snapshots of one mechanism: at regular times, and whenever something happens to it."""

    def __init__(self, stage: Stage, characters: Characters, mechanism: MechanismParts) -> None:
        self._stage, self._characters, self.mechanism = stage, characters, mechanism
        self._events: list[Event] = []
        self._impulse = ZERO
        self._is_kicked = False
        self._last_kick = -2  # as a number of steps
        self.is_due = True  # whether the coming step is worth a snapshot of its own
        self.snapshots: list[Snapshot] = []

    @property
    def is_whole(self) -> bool:
        stage, (bodies, joints, _) = self._stage, self.mechanism
        return all(id in stage.bodies for id in bodies) and all(id in stage.joints for id in joints)

    def note_event(self, event: Event) -> None:
        """A large mechanism that rattles is left to the regular snapshots."""
        self._events.append(event)
        self.is_due = self.is_due or len(self.mechanism.bodies) == 1 or not self.snapshots[-1].events

    def note_force(self, force: Vec3) -> None:
        self._impulse = add(self._impulse, scaled(force, self._stage.step_seconds))

    def note_kick(self) -> None:
        self.is_due = self.is_due or self._stage.steps > self._last_kick + 1
        self._is_kicked, self._last_kick = True, self._stage.steps

    def record(self, motions: Mapping[str, SeenMotion]) -> None:
        snapshots = self.snapshots
        snapshots.append(self._now(motions))
        self._events, self._impulse, self._is_kicked = [], ZERO, False
        self.is_due = len(snapshots) == 1
        if len(snapshots) > _MOST_SNAPSHOTS:
            older = range(2, _MOST_SNAPSHOTS // 2, 2)
            snapshots[2 : _MOST_SNAPSHOTS // 2] = [_merged(*snapshots[n - 1 : n + 2]) for n in older]

    def up_to_now(self) -> list[Snapshot]:
        is_current = self.snapshots[-1].time == self._stage.time
        return list(self.snapshots) if is_current else [*self.snapshots, self._now()]

    def _now(self, motions: Mapping[str, SeenMotion] | None = None) -> Snapshot:
        seconds = self._stage.time - self.snapshots[-1].time if self.snapshots else 0.0
        seen = snapshot_of(self._stage, self.mechanism, motions)[:5]
        load = scaled(self._impulse, 1 / seconds) if seconds else ZERO
        return Snapshot(*seen, tuple(self._events), load, self._is_kicked, self._walk())

    def _walk(self) -> SeenWalk | None:
        """An obstacle is measured when it is met, and again when it stops the character."""
        id, characters = self.mechanism.bodies[0], self._characters
        if self._stage.bodies[id].type != "character":
            return None
        velocity, ground, obstacle = characters.walk_velocity(id), characters.ground(id), None
        if any(velocity) and characters.is_hindered(id):
            earlier = self.snapshots[-1].walk if self.snapshots else None
            obstacle = earlier.obstacle if earlier else None
            can_measure = ground is not None or characters.settings(id).floating
            if can_measure and (obstacle is None or self._events):
                obstacle = characters.obstacle(id)
        return SeenWalk(velocity, ground, obstacle)


def record_all(stage: Stage, trails: Sequence[Trail]) -> None:
    """An engine gives the motions of many bodies quicker at once. A new trail needs this before all else."""
    if trails:
        motions = motions_of(stage, [id for trail in trails for id in trail.mechanism.bodies])
        for trail in trails:
            trail.record(motions)


def _merged(before: Snapshot, dropped: Snapshot, kept: Snapshot) -> Snapshot:
    share = (dropped.time - before.time) / (kept.time - before.time)
    load = add(scaled(dropped.load, share), scaled(kept.load, 1 - share))
    events = (*dropped.events, *kept.events)[:8]
    return kept._replace(events=events, load=load, is_kicked=dropped.is_kicked or kept.is_kicked)
