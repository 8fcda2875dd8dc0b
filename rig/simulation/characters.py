"""Characters over time: walking, falling, jumping, pushing and riding."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rig.engine.collision.character import CharacterController, Touch, along_surfaces, is_head_on
from rig.engine.conversions import guarded
from rig.engine.rapier.bodies import LiveBody
from rig.engine.rapier.colliders import LiveCollider
from rig.geometry.vectors import (
    ZERO,
    Pose,
    Vec3,
    across,
    add,
    conjugate,
    dot,
    from_rotation_vector,
    length,
    multiply,
    normalized,
    scaled,
    sub,
    to_rotation_vector,
    unit_quat,
)
from rig.model.characters import Character
from rig.model.components import AGENT, CHARACTER
from rig.model.model import Model, masks_agree
from rig.simulation.agents import Agent, Navmeshes

if TYPE_CHECKING:
    from rig.simulation.stage import Stage

#: A character that is authored this far above the ground (m) starts on it.
_STANDING_GAP = 0.012


class Characters:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._navmeshes = Navmeshes(stage)
        self._live: dict[str, _LiveCharacter] = {}

    def add(self, model: Model) -> None:
        for id, character in model.characters.items():
            live = self._live[id] = _LiveCharacter(self._stage, character, model.kept_apart.get(id, set()))
            if AGENT in character.node.components:
                live.agent = Agent(self._stage, character, live.walker, self._navmeshes)

    def remove(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._live.pop(id, None)

    def walk(self, id: str, velocity: Vec3 | None) -> None:
        """While a walk lasts, it overrules the character's agent. None ends it."""
        live = self._live[id]
        live.pace, live.is_told = velocity or ZERO, velocity is not None

    def pace(self, id: str) -> Vec3:
        return self._live[id].pace

    def set_pace(self, id: str, velocity: Vec3) -> None:
        """It lasts until something replaces it, which an agent does after the coming step."""
        live = self._live[id]
        live.pace, live.is_paced = velocity, True

    def jump(self, id: str) -> None:
        """Does nothing unless the character is on the ground when the next step begins."""
        self._live[id].wants_jump = True

    def teleported(self, id: str, pose: Pose) -> None:
        live = self._live[id]
        live.pose, live.ground, live.is_placed = pose, None, False
        if live.agent:
            live.agent.forget_path()

    def saved(self, id: str) -> tuple[bool, Vec3]:
        """Whether it is on the ground, and its own velocity: without that of a platform that it rides."""
        live = self._live[id]
        return live.ground is not None, add(live.pace, live.drift)

    def drift(self, id: str) -> Vec3:
        """The part of its velocity that is flight and not walking."""
        return self._live[id].drift

    def restore_drift(self, id: str, drift: Vec3) -> None:
        """Splits a saved velocity as `drift` had it."""
        live = self._live[id]
        live.pace, live.drift = sub(add(live.pace, live.drift), drift), drift

    def before_step(self, dt: float) -> None:
        """Call it after kinematic bodies have been told where to go."""
        if self._live:
            with guarded():
                for live in self._live.values():
                    live.advance(dt)


class _LiveCharacter:
    """Each step is worked out among the solids where they are now; then the ground's own move is added."""

    def __init__(self, stage: "Stage", character: Character, joined: set[str]) -> None:
        self._stage = stage
        self._character = character
        self._body = stage.world.bodies[character.id]
        self._joined = joined
        self.walker = CharacterController(stage.world, character, self._is_blocked_by)
        self.agent: Agent | None = None
        self.pose = self._body.model.pose
        velocity = self._body.model.velocity
        self.pace = velocity if character.floating else across(velocity, character.up)
        self.drift = sub(velocity, self.pace)  # from falls, jumps and the platform last stood on
        self.ground: Touch | None = None
        self.is_placed = self.is_told = self.is_paced = self.wants_jump = False
        self._obstacle: str | None = None
        self._ride_velocity = ZERO

    def advance(self, dt: float) -> None:
        character = self._character
        self.walker.surroundings.expire()
        position = self.walker.escape(self.pose.position)
        if self.agent and not (self.is_told or self.is_paced):
            self.pace = self.agent.steer(position, dt, self._obstacle)
        elif self.agent:
            self.agent.forget_path()
        if character.floating:
            position, touches = self.walker.slide(position, scaled(self.pace, dt))
            self._push(touches)
        else:
            position = self._walk_or_fall(position, dt)
        pose = self._carried(Pose(position, self.pose.rotation), dt)
        self.wants_jump = self.is_paced = False
        if pose != self.pose:
            self.pose = pose
            self._body.move_to(pose)

    def _is_blocked_by(self, other: LiveCollider) -> bool:
        body = other.body
        if other.model.sensor or body is self._body or body.id in self._joined:
            return False
        if body.model.type == "kinematic" and body.model.carrier == self._body.id:
            return False
        own = self._stage.world.colliders.get(self._body.id)
        return own is None or masks_agree(own.model, other.model, self._stage.model.host)

    def _walk_or_fall(self, position: Vec3, dt: float) -> Vec3:
        up, gravity = self._character.up, self._stage.world.gravity
        if self.ground or (not self.is_placed and dot(self.drift, up) <= 0):
            position = self._stand(position, self.walker.skin if self.is_placed else _STANDING_GAP)
        self.is_placed = True
        jump_speed = self._stated("jumpSpeed") if self.wants_jump else 0.0
        if self.ground and (jump_speed > 0 or dot(gravity, up) > 0):
            self.ground, self.drift = None, add(self._ride_velocity, scaled(up, jump_speed))
        motion = scaled(across(self.pace, up), dt)
        if self.ground:
            return self._walk(position, motion, self.ground)
        position, touches = self.walker.stride(position, motion)
        self._push(touches)
        return self._fall(position, gravity, dt)

    def _stated(self, length_field: str) -> float:
        """Read afresh, since a track may change it."""
        fields = self._stage.nodes[self._body.id].components[CHARACTER]
        return float(fields.get(length_field, 0.0) * self._stage.model.unit.metres)

    def _stand(self, position: Vec3, depth: float) -> Vec3:
        landing = self.walker.settle(position, depth)
        if landing is None:
            if self.ground:
                self.ground, self.drift = None, self._ride_velocity
            return position
        settled, self.ground = landing
        self.drift = ZERO
        # Casts are a little noisy, and a character that stands still should not tremble.
        return settled if length(sub(settled, position)) > self.walker.skin / 8 else position

    def _walk(self, start: Vec3, motion: Vec3, ground: Touch) -> Vec3:
        self._obstacle = None
        if motion == ZERO:
            return start
        position, touches = self.walker.stride(start, motion, ground)
        self._push(touches)
        wall = next((touch for touch in touches if touch.collider.body.model.type != "dynamic"), None)
        if wall and self._character.step_height:
            stepped = self.walker.climb(start, motion, ground, wall)
            if stepped and dot(sub(stepped[0], position), motion) > 0.01 * dot(motion, motion):
                position, self.ground = stepped
                return position
        return self._stand(position, max(self._stated("floorSnap"), self.walker.skin))

    def _fall(self, position: Vec3, gravity: Vec3, dt: float) -> Vec3:
        motion = scaled(add(self.drift, scaled(gravity, dt / 2)), dt)
        self.drift = add(self.drift, scaled(gravity, dt))
        position, touches = self.walker.slide(position, motion, lands=True)
        for count in range(1, len(touches) + 1):
            self.drift = along_surfaces(self.drift, [touch.normal for touch in touches[:count]])
        if touches and self.walker.is_floor(touches[-1].normal):
            self.ground, self.drift = touches[-1], ZERO
        return position

    def _push(self, touches: list[Touch]) -> None:
        """Brings dynamic bodies in its way up to its own speed, without tipping them over."""
        self._obstacle = touches[0].collider.id if touches else None
        for touch in touches:
            body = touch.collider.body
            if body.model.type == "dynamic":
                away = scaled(touch.normal, -1.0)
                away = away if self._character.floating else normalized(across(away, self._character.up))
                away = normalized(self.pace) if is_head_on(self.pace, away) else away
                lag = dot(sub(add(self.pace, self._ride_velocity), body.velocity), away)
                if lag > 0:
                    body.apply_impulse(scaled(away, lag * body.model.mass))

    def _carried(self, pose: Pose, dt: float) -> Pose:
        platform = self.ground.collider.body if self.ground else None
        move = self._next_move_of(platform, pose.position, dt) if platform else None
        if platform is None or move is None:
            self._ride_velocity = ZERO if self.ground else self._ride_velocity
            return pose
        shift, turn = move
        position = self.walker.ride(pose.position, shift, platform)
        self._ride_velocity = scaled(shift, 1 / dt)
        yaw = from_rotation_vector(scaled(self._character.up, dot(turn, self._character.up)))
        return Pose(position, unit_quat(multiply(yaw, pose.rotation)))

    def _next_move_of(self, platform: LiveBody, point: Vec3, dt: float) -> tuple[Vec3, Vec3] | None:
        """How far `platform` will take `point` in the coming step, and its turn as a rotation vector."""
        mover = self._stage.kinematics.movers.get(platform.id)
        if mover:
            now = platform.pose
            shift = sub(mover.pose.apply(now.local(point)), point)
            turn = to_rotation_vector(multiply(mover.pose.rotation, conjugate(now.rotation)))
        elif platform.model.type == "static":
            return None
        else:
            shift, turn = scaled(platform.velocity_at(point), dt), scaled(platform.angular_velocity, dt)
        return (shift, turn) if length(shift) + length(turn) > 1e-5 else None
