"""Carries out actions: those that the scene lists, and those that a script gives."""

from collections import defaultdict
from collections.abc import Collection
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from rig.geometry.vectors import ZERO, Pose, Vec3, add, cross, sub
from rig.model.actions import Action, read_action
from rig.model.components import ACTIONS
from rig.model.model import Model
from rig.simulation.changes import set_velocity
from rig.simulation.removal import remove

if TYPE_CHECKING:
    from rig.simulation.stage import Stage

#: These are a part of a step, so even a script's must wait for it.
_DURING_A_STEP = ("moveAndCollide", "jump")


class _Waiting(NamedTuple):
    at: float
    order: int
    id: str
    action: Action
    is_in_scene: bool


class Actions:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._waiting: list[_Waiting] = []
        self._order = count()
        self._loads: dict[tuple[str, str, Vec3 | None, float], Action] = {}
        self._walks: dict[str, Action] = {}
        self._loaded: dict[str, tuple[Vec3, Vec3]] = {}  # the force and torque that the solver has
        self._has_applied = False
        self.done_up_to: float | None = None  # the scene's actions up to this time have been applied
        self.latest_time = 0.0  # that any of the scene's actions names
        self.has_acted = False  # in the last step

    def add(self, model: Model) -> None:
        for node in model.having(ACTIONS):
            for fields in node.components[ACTIONS]["actions"]:
                action = read_action(fields, model.unit.metres)
                self.latest_time = max(self.latest_time, action.at, fields.get("until", 0.0))
                if self.done_up_to is None or action.at > self.done_up_to:
                    heappush(self._waiting, _Waiting(action.at, next(self._order), node.id, action, True))

    def remove(self, ids: Collection[str]) -> None:
        self._waiting = [waiting for waiting in self._waiting if waiting.id not in ids]
        heapify(self._waiting)
        self._loads = {key: load for key, load in self._loads.items() if key[0] not in ids}
        for id in ids:
            self._walks.pop(id, None)
            self._loaded.pop(id, None)

    def give(self, id: str, action: Action) -> None:
        """Applies an action that is due, so that it shows at once; keeps any other for its time."""
        now = self._stage.time
        if action.at <= now + self._stage.slack and action.verb not in _DURING_A_STEP:
            self._apply(id, action)
        else:
            at = max(action.at, now)
            heappush(self._waiting, _Waiting(at, next(self._order), id, action._replace(at=at), False))

    def unfinished(self) -> list[tuple[str, Action]]:
        """What is under way, and what scripts have asked for later."""
        loads = [(key[0], load) for key, load in self._loads.items()]
        asked = [(each.id, each.action) for each in sorted(self._waiting) if not each.is_in_scene]
        return [*loads, *self._walks.items(), *asked]

    def before_step(self, now: float) -> None:
        self.done_up_to = now + self._stage.slack
        while self._waiting and self._waiting[0].at <= self.done_up_to:
            waiting = heappop(self._waiting)
            self._apply(waiting.id, waiting.action)
        if self._loads or self._loaded:
            self._press()
        self.has_acted, self._has_applied = self._has_applied or bool(self._loads), False

    def after_step(self, now: float) -> None:
        soon = now + self._stage.slack
        if self._loads:
            self._loads = {key: load for key, load in self._loads.items() if load.until > soon}
        for id in [id for id, walk in self._walks.items() if walk.until <= soon]:
            del self._walks[id]
            self._stage.characters.walk(id, None)

    def _apply(self, id: str, action: Action) -> None:
        stage, vector = self._stage, action.vector
        self._has_applied = True
        match action.verb:
            case "force" | "torque":
                key = (id, action.verb, action.point, action.until)
                earlier = self._loads[key].vector if key in self._loads else ZERO
                self._loads[key] = action._replace(vector=add(earlier, vector))
            case "impulse":
                stage.world.bodies[id].apply_impulse(vector, action.point)
            case "angularImpulse":
                stage.world.bodies[id].apply_angular_impulse(vector)
            case "velocity" | "angularVelocityDegrees":
                set_velocity(stage, id, action.verb, vector)
            case "teleport":
                stage.placement.teleport(id, Pose(vector, stage.pose_of(id).rotation))
            case "moveAndCollide":
                stage.kinematics.movers[id].shifts.append(vector)
            case "walk":
                self._walks[id] = action
                stage.characters.walk(id, vector)
            case "jump":
                stage.characters.jump(id)
            case "play" | "stop":
                stage.tracks.clip_starts[id] = stage.time if action.verb == "play" else None
            case "remove":
                remove(stage, id)

    def _press(self) -> None:
        """Hands the solver each body's sum. A `point` stays put in the world, so its lever changes."""
        bodies = self._stage.world.bodies
        sums: dict[str, tuple[Vec3, Vec3]] = defaultdict(lambda: (ZERO, ZERO))
        for (id, verb, point, _), load in self._loads.items():
            force, torque = (load.vector, ZERO) if verb == "force" else (ZERO, load.vector)
            if point is not None:
                torque = cross(sub(point, bodies[id].center_of_mass), force)
            sums[id] = (add(sums[id][0], force), add(sums[id][1], torque))
        for id in dict.fromkeys((*self._loaded, *sums)):
            if (wanted := sums.get(id, (ZERO, ZERO))) != self._loaded.get(id) or wanted != (ZERO, ZERO):
                bodies[id].set_load(*wanted)  # every step, which keeps a slowly pushed body awake
        self._loaded = dict(sums)
