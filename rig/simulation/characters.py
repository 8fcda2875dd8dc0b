"""Characters over time: walking, falling, jumping, pushing and riding."""

from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from rig.document.entity import Fields
from rig.engine.collision.characters import (
    CharacterController,
    CharacterHit,
    along_surfaces,
    is_head_on,
    near_character,
)
from rig.engine.collision.obstacles import Obstacle, obstacle_at
from rig.geometry.vectors import (
    ZERO,
    Pose,
    Quat,
    Vec3,
    add,
    dot,
    from_rotation_vector,
    length,
    multiply,
    normalized,
    reject,
    rotate,
    rotation_vector_between,
    scaled,
    sub,
    unit_quat,
)
from rig.model.characters import Character, read_agent, reread_character
from rig.model.checks import Target
from rig.model.colliders import Collider, heeds
from rig.model.components import AGENT, CHARACTER
from rig.model.model import Model
from rig.model.state import SavedState
from rig.navigation.steering import Sense
from rig.rules.animation.actions import UNREACHABLE_GOAL
from rig.simulation.agents import Navigator, build_navmesh
from rig.simulation.kinematics import Kinematics
from rig.simulation.levels import Errand, Forecast
from rig.simulation.stage import Stage
from rig.simulation.system import SavedFields, System, saved_numbers

if TYPE_CHECKING:
    from rig.navigation.survey import Survey
    from rig.simulation.wayfinding import Wayfinder

#: A character that is authored this far above the ground (m) starts on it.
_STANDING_GAP = 0.012
#: A walk that gains less than this fraction of its stride is blocked; by a dynamic body, after this long (s).
_BLOCKED_FRACTION, _PUSH_SECONDS = 0.1, 0.25


class Blockage(NamedTuple):
    """A walk that gets nowhere."""

    since: float
    is_reported: bool


class Characters(System):
    def __init__(self, stage: Stage, kinematics: Kinematics, forecast: Callable[[], Forecast]) -> None:
        self._stage, self._kinematics, self._forecast = stage, kinematics, forecast
        self._navmeshes = cache(partial(build_navmesh, stage))
        self._surveys: WeakValueDictionary[object, Survey] = WeakValueDictionary()
        self._live: dict[str, _LiveCharacter] = {}
        leanings = lru_cache(maxsize=1)(lambda steps, revision: list(self._leanings()))
        stage.leanings = lambda: leanings(stage.steps, stage.revision)  # each check on a force asks

    def add(self, model: Model) -> None:
        for id, character in model.characters.items():
            joined = model.kept_apart.get(id, ())
            live = self._live[id] = _LiveCharacter(
                self._stage, self._kinematics, character, joined, self._new_wayfinder
            )
            if "navmesh" in character.node.components.get(AGENT, {}):
                live.navigator = Navigator(
                    self._stage, character, live.controller, self._navmeshes, live.measure_obstacle
                )

    def _new_wayfinder(self, blocks: Callable[[Collider], bool]) -> "Wayfinder":
        from rig.simulation.wayfinding import Wayfinder  # it imports SciPy

        return Wayfinder(self._stage, blocks, self._forecast, self._surveys)

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self._live.pop(id, None)

    def reread(self, id: str) -> None:
        """Brings a character and its agent in line with their entity's fields."""
        if live := self._live.get(id):
            live.reread()

    def walk(self, id: str, velocity: Vec3 | None) -> None:
        """While a walk lasts, it overrules the character's agent. None ends it."""
        live = self._live[id]
        live.walk_velocity, live.has_walk_action = velocity or ZERO, velocity is not None
        live.goal = None

    def walk_to(self, id: str, goal: Target | None) -> None:
        """A walk on which it finds its own way."""
        self.walk(id, ZERO)
        live = self._live[id]
        live.goal = goal
        live.wayfinder.begin(None)

    def has_arrived(self, id: str) -> bool:
        """At the goal of `walk_to`."""
        live = self._live[id]
        return live.goal is not None and live.wayfinder.has_arrived

    def sense(self, id: str) -> Sense:
        return self._live[id].sense()

    def blocks(self, id: str) -> Callable[[Collider], bool]:
        """Tells the colliders that stop a character."""
        return self._live[id].is_blocked_by

    def walk_velocity(self, id: str) -> Vec3:
        return self._live[id].walk_velocity

    def set_walk_velocity(self, id: str, velocity: Vec3) -> None:
        """It lasts until something replaces it, which an agent does after the coming step."""
        live = self._live[id]
        live.walk_velocity, live.is_tracked = velocity, True

    def jump(self, id: str) -> None:
        """Does nothing unless, when the next step begins, it is on the ground or has a jump left."""
        self._live[id].wants_jump = True

    def teleport(self, id: str, pose: Pose) -> None:
        self._stage.teleport(id, pose)
        live = self._live[id]
        live.pose, live.ground, live.is_placed, live.blockage = pose, None, False, None
        if live.navigator:
            live.navigator.forget_path()
        if live.errand:
            live.wayfinder.begin(None)

    def before_step(self, dt: float) -> None:
        """Call it after kinematic bodies have been told where to go."""
        self._stage.collision.character_pushes.clear()
        for live in self._live.values():
            live.advance(dt)

    def ground(self, id: str) -> str | None:
        """The collider that a character stands on."""
        ground = self._live[id].ground
        return ground.collider if ground else None

    def _leanings(self) -> Iterator[tuple[str, str, str]]:
        """What characters stand on, and what they touch that forces do not move."""
        collision = self._stage.collision
        for id, live in self._live.items():
            ground = self.ground(id)
            for part, other in near_character(collision, id, live.is_blocked_by):
                if other == ground or collision.type_of(collision.colliders[other]) != "dynamic":
                    yield id, part, other

    def is_hindered(self, id: str) -> bool:
        """Whether its latest stride met a solid."""
        return self._live[id].is_hindered

    def obstacle(self, id: str) -> Obstacle | None:
        """Measures what blocks a character now."""
        return self._live[id].measure_obstacle()

    def settings(self, id: str) -> Character:
        return self._live[id].settings

    def squeezes(self) -> Iterator[tuple[str, str, str]]:
        """Each character that had no room in the latest step, and the two colliders that it was between."""
        for id, live in self._live.items():
            if sides := live.controller.squeeze:
                yield id, *sides

    def saved_fields(self) -> Iterator[SavedFields]:
        """The velocity is the character's own, without that of a platform that it rides."""
        for id, live in self._live.items():
            velocity = saved_numbers(self._stage.model.unit.vector(add(live.walk_velocity, live.flight)))
            yield id, CHARACTER, {"grounded": live.ground is not None, "velocity": velocity}

    def saved_state(self) -> Fields:
        lives = {id: self._live[id] for id in self._stage.bodies if id in self._live}
        routes = {id: live.wayfinder.saved() for id, live in lives.items() if live.errand}
        return {
            "flight": {id: list(live.flight) for id, live in lives.items()},
            "jumpsLeft": {id: live.jumps_left for id, live in lives.items() if live.settings.jumps > 1},
            "routes": {id: route for id, route in routes.items() if route},
        }

    def restore(self, state: SavedState) -> None:
        """Splits each saved velocity into walking and flight."""
        for id, flight in state.flight.items():
            if live := self._live.get(id):
                live.walk_velocity, live.flight = sub(add(live.walk_velocity, live.flight), flight), flight
        for id, live in self._live.items():
            live.jumps_left = min(int(state.jumps_left.get(id, live.jumps_left)), live.jumps_left)
            live.saved_route = state.routes.get(id)


class _LiveCharacter:
    """Each step is worked out among the solids where they are now; then the ground's own move is added."""

    def __init__(
        self,
        stage: Stage,
        kinematics: Kinematics,
        character: Character,
        joined: Collection[str],
        new_wayfinder: Callable[[Callable[[Collider], bool]], "Wayfinder"],
    ) -> None:
        self._new_wayfinder = new_wayfinder
        self._stage, self._kinematics, self._character, self._joined = stage, kinematics, character, joined
        collision, is_jointed = stage.collision, stage.engine.is_jointed
        self.controller = CharacterController(collision, character, self.is_blocked_by, is_jointed)
        self.navigator: Navigator | None = None
        body = stage.bodies[character.id]
        self.pose = body.pose
        self.walk_velocity = body.velocity if character.floating else reject(body.velocity, character.up)
        #: The velocity that it has from falls, jumps and the platform that it last stood on.
        self.flight = sub(body.velocity, self.walk_velocity)
        self.ground: CharacterHit | None = None
        self.is_placed = self.has_walk_action = self.is_tracked = self.wants_jump = False
        self._obstacle: str | None = None
        self._ride_velocity = ZERO
        self.jumps_left = character.jumps - 1  # in the air
        self.goal: Target | None = None  # of a `walkTo`
        self.saved_route: Fields | None = None
        self._reported: list[Errand] = []
        self.blockage: Blockage | None = None

    @property
    def settings(self) -> Character:
        return self._character

    @property
    def is_hindered(self) -> bool:
        return self._obstacle is not None

    @cached_property
    def wayfinder(self) -> "Wayfinder":
        return self._new_wayfinder(self.is_blocked_by)

    @property
    def errand(self) -> Errand | None:
        """Where it is finding its own way to."""
        node = self._stage.nodes[self._character.id]
        if self.goal is not None:
            return Errand(self.goal)
        if self.navigator or self.has_walk_action or self.is_tracked or AGENT not in node.components:
            return None
        agent = read_agent(node, self._stage.model.unit.metres)
        goal = agent.goal or agent.destination
        return None if goal is None else Errand(goal, agent.speed, agent.stopping_distance)

    def sense(self) -> Sense:
        character = self._character
        foot = sub(self.pose.apply(character.center), scaled(character.up, character.capsule.height / 2))
        return Sense(
            foot, self.ground is not None, dot(self.flight, character.up), self.jumps_left, self._obstacle
        )

    def _find_way(self, errand: Errand) -> None:
        wayfinder, id = self.wayfinder, self._character.id
        if self.saved_route:
            wayfinder.restore(self.saved_route, errand, self._character)
        self.walk_velocity, jumps = wayfinder.steer(errand, self._character, self.sense())
        self.wants_jump |= jumps
        if wayfinder.trouble and errand not in self._reported:
            self._reported.append(errand)
            node, message = self._character.node, f'"{id}" cannot reach {errand.text}: {wayfinder.trouble}'
            actions = self._stage.model.actions_on.get(id, ())
            places = (each.pointer("walkTo") for each in actions if each.stated.get("walkTo") == errand.goal)
            pointer = next(places, node.pointer(CHARACTER)) if self.goal else node.pointer(AGENT)
            details = {"entity": id, "pointer": pointer, "time": self._stage.time, "variant": "no way"}
            hint = "`rig explore` maps where it can go, and a canReach check says what stops it"
            self._stage.report(UNREACHABLE_GOAL.finding(message, hint=hint, **details))

    def measure_obstacle(self) -> Obstacle | None:
        position = self.pose.apply(self._character.center)
        motion = scaled(normalized(self.walk_velocity), self._character.capsule.radius / 4)
        return obstacle_at(self._stage.collision, self._character, self.is_blocked_by, position, motion)

    def reread(self) -> None:
        node = self._stage.nodes[self._character.id]
        self._character = reread_character(self._character, node, self._stage.model.unit.metres)
        if self.navigator:
            self.navigator.reread()

    def advance(self, dt: float) -> None:
        self.controller.refresh()
        center = self._character.center
        start = self.pose.apply(center)
        stride = length(self.walk_velocity) * dt + self.controller.skin
        is_in_the_open = self._is_in_the_open(start, stride)
        if is_in_the_open:
            position, self.controller.squeeze = start, None
        else:
            position = self.controller.escape(start)
        if self.navigator and not (self.has_walk_action or self.is_tracked):
            self.walk_velocity = self.navigator.steer(position, dt, self._obstacle)
        elif self.navigator:
            self.navigator.forget_path()
        if not self.is_placed and not self._character.floating and dot(self.flight, self._character.up) <= 0:
            position, self.is_placed = self._stand(position, _STANDING_GAP), True
        if errand := self.errand:
            self._find_way(errand)
        before, self.saved_route = position, None
        if self._character.floating:
            position, hits = self.controller.slide(position, scaled(self.walk_velocity, dt))
            self._push(hits)
        elif is_in_the_open and not self.wants_jump and length(self.walk_velocity) * dt <= stride:
            position = add(position, scaled(reject(self.walk_velocity, self._character.up), dt))
            self._obstacle, self.jumps_left = None, self._character.jumps - 1
        else:
            position = self._walk_or_fall(position, dt)
        if self._obstacle or self.blockage:
            self._note_blockage(sub(position, before), dt)
        position, rotation = self._carried(position, dt)
        self.wants_jump = self.is_tracked = False
        if position != start or rotation != self.pose.rotation:
            self.pose = Pose(sub(position, rotate(rotation, center)) if any(center) else position, rotation)
            self._stage.mark_driven(self._character.id)
            self._stage.engine.move_to(self._character.id, self.pose)

    def _is_in_the_open(self, position: Vec3, stride: float) -> bool:
        """Whether it stays on the level floor that it is on, and meets nothing, whichever way it strides."""
        if self.ground is None or self.is_hindered or dot(self._gravity(), self._character.up) > 0:
            return False
        return self.controller.is_in_the_open(position, stride, self.ground.collider)

    def _gravity(self) -> Vec3:
        own = self._character.gravity
        return self._stage.engine.gravity if own is None else scaled(self._character.up, -own)

    def _note_blockage(self, moved: Vec3, dt: float) -> None:
        """In the air a walk is not blocked yet: the jump may still clear what it has met."""
        stage, character = self._stage, self._character
        motion = scaled(
            self.walk_velocity if character.floating else reject(self.walk_velocity, character.up), dt
        )
        if dot(moved, motion) > _BLOCKED_FRACTION * dot(motion, motion):
            self.blockage = None
        elif self._obstacle and any(motion) and (self.ground or character.floating):
            blockage = self.blockage or Blockage(stage.time, False)
            is_pushed = stage.collision.type_of(stage.colliders[self._obstacle]) == "dynamic"
            is_due = not is_pushed or stage.time - blockage.since >= _PUSH_SECONDS
            is_from_save = stage.start_time > 0 and stage.steps == 0
            if is_due and not blockage.is_reported and not is_from_save:
                stage.emit("blocked", character.id, self._obstacle)
            is_reported = blockage.is_reported or is_due or is_from_save
            self.blockage = Blockage(blockage.since, is_reported)

    def is_blocked_by(self, other: Collider) -> bool:
        id, collision = self._character.id, self._stage.collision
        if other.sensor or (owner := other.owner) == id or owner in self._joined:
            return False
        if collision.is_excluded_from(id, other):
            return False
        own = collision.colliders.get(id)
        own = own or next((part for part in collision.colliders_of(id) if not part.sensor), None)
        return own is None or heeds(own, other, self._stage.model.host)

    def _walk_or_fall(self, position: Vec3, dt: float) -> Vec3:
        up, gravity = self._character.up, self._gravity()
        if self.ground:
            self.jumps_left = self._character.jumps - 1
            position = self._stand(position, self.controller.skin)
        self.is_placed = True
        jump_speed = self._character.jump_speed if self.wants_jump else 0.0
        if self.ground and (jump_speed > 0 or dot(gravity, up) > 0):
            self.ground, self.flight = None, add(self._ride_velocity, scaled(up, jump_speed))
        elif jump_speed > 0 and self.jumps_left:
            self.flight = add(reject(self.flight, up), scaled(up, jump_speed))
            self.jumps_left -= 1
        motion = scaled(reject(self.walk_velocity, up), dt)
        if self.ground:
            return self._walk(position, motion, self.ground)
        position, hits = self.controller.stride(position, motion)
        self._push(hits)
        return self._fall(position, gravity, dt)

    def _stand(self, position: Vec3, depth: float) -> Vec3:
        if self.ground and self.controller.stays_on_top(position, self.ground):
            self.flight = ZERO
            return position
        landing = self.controller.settle(position, depth)
        if landing is None:
            if self.ground:
                self.ground, self.flight = None, self._ride_velocity
            return position
        settled, self.ground = landing
        self.flight = ZERO
        # Casts are a little noisy, and a character that stands still should not tremble.
        return settled if length(sub(settled, position)) > self.controller.skin / 8 else position

    def _walk(self, start: Vec3, motion: Vec3, ground: CharacterHit) -> Vec3:
        self._obstacle = None
        if motion == ZERO:
            return start
        position, hits = self.controller.stride(start, motion, ground)
        self._push(hits)
        wall = next((hit for hit in hits if self._stage.collision.bodies[hit.body].type != "dynamic"), None)
        if wall and self._character.step_height and any(self.controller.may_be_step(h, ground) for h in hits):
            stepped = self.controller.climb(start, motion, ground, wall)
            if stepped and dot(sub(stepped[0], position), motion) > 0.01 * dot(motion, motion):
                (position, self.ground), self._obstacle = stepped, None
                return position
        return self._stand(position, max(self._character.floor_snap, self.controller.skin))

    def _fall(self, position: Vec3, gravity: Vec3, dt: float) -> Vec3:
        motion = scaled(add(self.flight, scaled(gravity, dt / 2)), dt)
        self.flight = add(self.flight, scaled(gravity, dt))
        position, hits = self.controller.slide(position, motion, lands=True)
        for count in range(1, len(hits) + 1):
            self.flight = along_surfaces(self.flight, [hit.normal for hit in hits[:count]])
        if hits and self.controller.is_floor(hits[-1].normal):
            self.ground, self.flight = hits[-1], ZERO
        return position

    def _push(self, hits: list[CharacterHit]) -> None:
        """Brings dynamic bodies in its way up to its own speed, without tipping them over."""
        self._obstacle = hits[0].collider if hits else None
        stage, own = self._stage, add(self.walk_velocity, self._ride_velocity)
        for hit in hits:
            if (body := stage.collision.bodies[hit.body]).type == "dynamic" and self._can_push(hit):
                away = scaled(hit.normal, -1.0)
                away = away if self._character.floating else normalized(reject(away, self._character.up))
                away = normalized(self.walk_velocity) if is_head_on(self.walk_velocity, away) else away
                if (lag := dot(sub(own, stage.engine.velocity(body.id)), away)) > 0:
                    stage.mark_driven(body.id)
                    pushes, pair = stage.collision.character_pushes, (self._character.id, hit.collider)
                    pushes[pair] = add(pushes.get(pair, ZERO), scaled(away, lag * body.mass))
                    stage.engine.apply_impulse(body.id, scaled(away, lag * body.mass))

    def _can_push(self, hit: CharacterHit) -> bool:
        collision = self._stage.collision
        other = collision.colliders[hit.collider]
        return self._character.pushes and any(map(other.accepts, collision.colliders_of(self._character.id)))

    def _carried(self, position: Vec3, dt: float) -> tuple[Vec3, Quat]:
        platform = self.ground.body if self.ground else None
        move = self._next_move_of(platform, position, dt) if platform is not None else None
        if platform is None or move is None:
            self._ride_velocity = ZERO if self.ground else self._ride_velocity
            return position, self.pose.rotation
        shift, rotation = move
        position = self.controller.ride(position, shift, platform)
        self._ride_velocity = scaled(shift, 1 / dt)
        yaw = from_rotation_vector(scaled(self._character.up, dot(rotation, self._character.up)))
        return position, unit_quat(multiply(yaw, self.pose.rotation))

    def _next_move_of(self, platform: str, point: Vec3, dt: float) -> tuple[Vec3, Vec3] | None:
        """How far `platform` will take `point` in the coming step, and the vector of its rotation."""
        engine = self._stage.engine
        if self._kinematics.moves(platform):
            now, goal = engine.pose(platform), self._kinematics.pose_of(platform)
            shift = sub(goal.apply(now.local(point)), point)
            rotation = rotation_vector_between(now.rotation, goal.rotation)
        elif self._stage.collision.bodies[platform].type == "static":
            return None
        else:
            shift = scaled(engine.velocity(platform, point), dt)
            rotation = scaled(engine.angular_velocity(platform), dt)
        return (shift, rotation) if length(shift) + length(rotation) > 1e-5 else None
