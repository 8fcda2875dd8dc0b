"""The control laws of actuators and dry friction, for any engine whose motors take a `MotorCommand`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rig.model.joints import Actuator

#: A gain at which a motor does not give way at all.
RIGID = 1e15
#: From this fraction of its cap, a motor counts as giving all it has.
SATURATED = 0.999

#: Near its goal, a servo closes this fraction of its error in each solver step.
_CLOSING = 0.5
#: A servo picks the acceleration that finishes a move in this time (s), but not less than the least.
_MOVE_SECONDS = 0.5
_LEAST_ACCELERATION = 5.0
#: A servo plans to brake with this fraction of its effort, and keeps the rest for its load.
_BRAKING_FRACTION = 0.6
_SETTLED = 1e-3
#: A servo that yields stops its heavier side at this rate (1/s), and sags this far in the end (rad or m).
_YIELDING_RESPONSE = 120.0
_MOST_SAG = 1e-4
#: The fraction of a new load that it learns in each solver step.
_LEARNING = 0.1
#: The solver lets a loaded motor creep. Dry friction pulls back at up to this speed (rad/s, m/s).
_ANGULAR_CREEP, _LINEAR_CREEP = 0.03, 0.003
#: In effort mode, a speed that is never reached.
UNREACHABLE_SPEED = 1e9
#: A drive at its top speed counts as being this fraction short of it.
_LEAST_HEADROOM = 0.01


class MotorCommand(NamedTuple):
    """effort = stiffness × (goal − coordinate) + damping × (speed − rate), and at most `cap`."""

    goal: float = 0.0
    stiffness: float = 0.0
    speed: float = 0.0
    damping: float = RIGID
    cap: float = math.inf


class DriveState(NamedTuple):
    position: float
    rate: float
    effort: float
    low: float
    high: float
    inertia: float
    dt: float
    #: For a joint in a mechanism that nothing holds: the inertia of its heavier side.
    bulk: float | None = None

    def within_limits(self, speed: float) -> float:
        """A motor that does not give way must stop short of a limit, or the two would fight."""
        room = _CLOSING / self.dt
        least, most = (self.low - self.position) * room, (self.high - self.position) * room
        return _between(least, speed, most)


def _between(low: float, value: float, high: float) -> float:
    return low if value < low else high if value > high else value  # quicker than min and max


def _clamp(value: float, bound: float) -> float:
    return -bound if value < -bound else bound if value > bound else value


def approach(error: float, braking: float, dt: float) -> float:
    """The fastest speed towards a goal from which `braking` still stops on it."""
    size = abs(error)
    closing, stopping = size * _CLOSING / dt, math.sqrt(2 * braking * size)
    return math.copysign(stopping if stopping < closing else closing, error)


class DryFriction:
    """A motor that tries to keep a joint where it last stopped, with no more than its friction."""

    def __init__(self, is_angular: bool) -> None:
        self._anchor: float | None = None
        self._most_speed = _ANGULAR_CREEP if is_angular else _LINEAR_CREEP

    def command(self, friction: float, now: DriveState) -> MotorCommand:
        if self._anchor is None or friction == 0:
            self._anchor = now.position
        if abs(now.effort) >= SATURATED * friction:  # it slips, and drags its anchor along
            self._anchor = now.position + _clamp(
                self._anchor - now.position, self._most_speed * now.dt / _CLOSING
            )
        return MotorCommand(speed=(self._anchor - now.position) * _CLOSING / now.dt, cap=friction)


class Drive:
    """Turns an actuator into one command for each solver step."""

    def __init__(self, actuator: Actuator, position: float, step: float) -> None:
        self._start = position
        self.configure(actuator)
        self._step = step  # of the scene: tracks move the target once in each
        self._sampled = self.target
        self._age = 0.0  # of that sample
        self._trend = self._last_change = 0.0
        self._acceleration = _LEAST_ACCELERATION
        self._speed: float | None = None
        self._load = 0.0

    def configure(self, actuator: Actuator) -> None:
        self.actuator = actuator
        unstated = self._start if actuator.mode == "position" else 0.0
        self.target = unstated if actuator.target is None else actuator.target
        self.is_servo = actuator.mode == "position" and actuator.stiffness is None
        self._cap = math.inf if actuator.effort is None else max(actuator.effort, 0.0)
        self._top = math.inf if actuator.max_speed is None else max(actuator.max_speed, 0.0)

    @property
    def means_to_move(self) -> bool:
        """Whether it is told to run, or is on a moving track."""
        return self.target != 0 if self.actuator.mode == "velocity" else self._trend != 0

    @property
    def has_plan(self) -> bool:
        return self.is_servo or self._last_change != 0

    def room(self, now: DriveState) -> float:
        """How far a drive without gains has yet to go; 0 once it has arrived."""
        if self.actuator.mode != "position":
            return math.inf if self.actuator.mode == "velocity" else 0.0
        error = abs(_between(now.low, self.target, now.high) - now.position)
        return _CLOSING * error if error > _SETTLED else 0.0

    def is_settled(self, position: float) -> bool:
        """Whether it has no gains, and holds a target that stands still."""
        target = self.target
        is_still = self._sampled == target and not self._last_change
        return is_still and abs(target - position) < _SETTLED and self.is_servo

    def begin_scene_step(self) -> None:
        """For an engine that gives no commands to a mechanism that sleeps."""
        self._age = 0.0

    def plan(self) -> list[float]:
        """What it remembers of the move that it is making."""
        kept = (self._sampled, self._last_change, self._acceleration, self._speed or 0.0)
        return [_clamp(value, RIGID) for value in kept]

    def resume(self, plan: Sequence[float]) -> None:
        self._sampled, self._last_change, self._acceleration, self._speed = plan

    def damping(self, inertia: float) -> float:
        """How hard it resists being moved off its speed."""
        actuator = self.actuator
        if actuator.mode == "effort":
            return 0.0
        if actuator.mode == "velocity":
            return RIGID if actuator.damping is None else max(actuator.damping, 0.0)
        if actuator.stiffness is None:
            return RIGID
        critical = 2 * math.sqrt(max(actuator.stiffness, 0.0) * inertia)
        return critical if actuator.damping is None else max(actuator.damping, 0.0)

    def command(self, now: DriveState) -> MotorCommand:
        actuator, cap, top = self.actuator, self._cap, self._top
        self._follow_target(now.dt)
        if self.is_servo:
            speed = now.within_limits(self._servo(now, cap, top))
            if now.bulk is None:
                return MotorCommand(0.0, 0.0, speed, RIGID, cap)
            return self._yielding(speed, cap, now, now.bulk)
        damping, stiffness = self.damping(now.inertia), actuator.stiffness or 0.0
        if actuator.mode == "effort":
            return _pushing(self._target_at(self._age - now.dt / 2) + actuator.feed_forward, cap, top)
        if actuator.feed_forward and not (damping or (actuator.mode == "position" and stiffness)):
            return _pushing(actuator.feed_forward, cap, top)
        if actuator.mode == "velocity":
            speed = _clamp(self._target_at(self._age), top)
            lead = actuator.feed_forward / damping if damping else 0.0
            return MotorCommand(speed=now.within_limits(speed) + lead, damping=damping, cap=cap)
        goal = self._target_at(self._age - now.dt / 2)
        if stiffness <= 0:
            lead = actuator.feed_forward / damping if damping else 0.0
            return MotorCommand(goal, 0.0, _clamp(lead, top), damping, cap)
        goal += actuator.feed_forward / stiffness
        return _with_top_speed(MotorCommand(goal, stiffness, 0.0, damping, cap), top, now)

    def _yielding(self, speed: float, cap: float, now: DriveState, bulk: float) -> MotorCommand:
        """Rigid legs on the ground would fight each other with whatever effort rounding errors give them.

        So a servo that may be a leg is a stiff spring, which learns its load until it sags very little.
        """
        damping = _YIELDING_RESPONSE * bulk
        unlearnt = now.effort - self._load
        self._load += _LEARNING * (unlearnt - _clamp(unlearnt, _MOST_SAG * damping * _CLOSING / now.dt))
        return MotorCommand(0.0, 0.0, speed + self._load / damping, damping, cap)

    def _target_at(self, age: float) -> float:
        """A track gives the target for the end of a step. This is where it is, `age` seconds into it."""
        return self._sampled - self._trend * (self._step - age)

    def _servo(self, now: DriveState, cap: float, top: float) -> float:
        """The speed of a drive without gains: up to speed, then braking so as to stop on the target."""
        goal = self._target_at(self._age - now.dt)
        error = _between(now.low, goal, now.high) - now.position
        needed = 4 * abs(error) / _MOVE_SECONDS**2
        kept = self._acceleration if abs(error) > _SETTLED else _LEAST_ACCELERATION
        self._acceleration = needed if needed > kept else kept
        speed = approach(error, min(self._acceleration, _BRAKING_FRACTION * cap / now.inertia), now.dt)
        if top == math.inf:
            last = now.rate if self._speed is None else self._speed
            fastest = max(last * math.copysign(1, speed), 0.0) + self._acceleration * now.dt
            speed = self._speed = _clamp(speed, fastest)
        return _clamp(self._trend + speed, top)

    def _follow_target(self, dt: float) -> None:
        """A target that moves the same way twice in a row is on a track; one that moves once has jumped."""
        if self._age == 0.0 or self._age > self._step - dt / 2:
            change, self._sampled = (self.target - self._sampled) / self._step, self.target
            is_steady = change * self._last_change > 0
            self._trend = _clamp(change, 2 * abs(self._last_change)) if is_steady else 0.0
            self._last_change, self._age = change, 0.0
        self._age += dt


def _pushing(effort: float, cap: float, top: float) -> MotorCommand:
    speed = math.copysign(min(top, UNREACHABLE_SPEED), effort)
    return MotorCommand(speed=speed, cap=min(abs(effort), cap))


def _with_top_speed(command: MotorCommand, top: float, now: DriveState) -> MotorCommand:
    """Where the gains would drive it too fast: the same effort now, fading to none at the top speed."""
    error = command.goal - now.position
    pull = command.stiffness * abs(error)
    if top == math.inf or pull <= (command.damping + command.stiffness * now.dt) * top:
        return command
    rate = now.rate * math.copysign(1, error)
    headroom = max(top - rate, _LEAST_HEADROOM * top, 1e-12)
    damping = max((pull - command.damping * rate) / headroom, command.damping)
    cap = min(command.cap, pull + command.damping * abs(rate))
    return MotorCommand(speed=math.copysign(top, error), damping=damping, cap=cap)
