"""The solver's settings, where they differ from its defaults."""

import math

import rapier3d as rp

from rig.geometry.vectors import Vec3, length
from rig.model.bodies import Body
from rig.model.joints import break_impulses
from rig.model.model import Model

#: Below this half size (m), a moving shape would visibly sink into contacts of the default stiffness.
_SMALL_SHAPE = 0.04
#: Up to this many dynamic bodies, accuracy costs next to nothing.
_SMALL_SCENE = 100
#: How far contacts are predicted (m). At the default 2 cm, near misses are knocked aside.
PREDICTION = 0.002

_FINE_STEP = 1 / 240
_COARSE_STEP = 1 / 60
_MOST_SOLVER_STEPS = 8

#: The solver would put a body that drifts at 5 cm/s to sleep. Ours must be almost still (m/s).
_SLEEP_SPEED = 0.002
#: Nor may a body sleep at a speed that its gravity gives it in this many seconds.
_SLEEP_FALL_SECONDS = 2e-4
_SLEEP_SPIN_PER_SPEED = 5.0  # rad/m


def is_small_scene(model: Model) -> bool:
    return sum(body.type == "dynamic" for body in model.bodies.values()) <= _SMALL_SCENE


def tune(parameters: rp.IntegrationParameters, step: float, model: Model) -> int:
    """Returns how many solver steps make one step of the scene.

    Contacts are found once per solver step, so in a long one a fast ball rolls off its own contact point and
    a falling body sinks in before it bounces.
    """
    is_small = is_small_scene(model)
    longest = _FINE_STEP if is_small else _COARSE_STEP
    # One for each joint. Templates count too, since clones bring joints.
    thresholds = break_impulses(model.hierarchy.nodes.values(), model.unit.metres)
    if any(threshold is not None for threshold in thresholds):
        # A joint reports only the impulse of a solver step's last iteration.
        longest /= parameters.num_solver_iterations
        parameters.num_solver_iterations = 1
    count = max(math.ceil(step / longest - 1e-2), 1)
    if not thresholds:
        count = min(count, _MOST_SOLVER_STEPS if is_small else 1)
    if is_small:
        parameters.num_internal_pgs_iterations = 4
        parameters.num_internal_stabilization_iterations = 4  # else a box that lands flat skids aside
    parameters.dt = step / count
    parameters.normalized_max_linear_velocity = 1e15  # the default silently caps speeds at 400 m/s
    parameters.normalized_prediction_distance = PREDICTION
    parameters.normalized_allowed_linear_error = 0.0005  # how deep a swept body is let into a wall
    return count


def tune_body(raw: rp.RigidBody, body: Body, gravity: Vec3) -> None:
    """Lets a dynamic body spin as fast as it is made to, and sleep only when it has really stopped."""
    raw.allow_fast_rotation = True  # the default silently caps spin at an eighth of a revolution a step
    if body.can_sleep:
        fall = length(body.acceleration(gravity)) * _SLEEP_FALL_SECONDS
        activation = raw.activation  # a copy
        activation.linear_threshold = min(_SLEEP_SPEED, fall + 1e-9)
        activation.angular_threshold = activation.linear_threshold * _SLEEP_SPIN_PER_SPEED
        raw.activation = activation


def stiffen_for(parameters: rp.IntegrationParameters, half_size: float) -> None:
    """Makes contacts stiff enough that a moving shape sinks no further, for its size, than a 1 m box does.

    Without about a thousand iterations a second, stiffer contacts topple stacks. So a scene that does not
    already have them pays only for a shape that is really small.
    """
    needed = min(math.ceil(parameters.dt * 960 - 1e-2), 64)
    frequency = min(30 * math.sqrt(0.5 / max(half_size, 1e-6)), 300)
    if frequency <= parameters.contact_softness.natural_frequency:
        return
    if needed > parameters.num_solver_iterations:
        if half_size >= _SMALL_SHAPE or parameters.num_solver_iterations == 1:
            return
        parameters.num_solver_iterations = needed
    parameters.contact_softness = rp.SpringCoefficients(frequency, 10.0)
    parameters.static_contact_softness = rp.SpringCoefficients(2 * frequency, 10.0)
