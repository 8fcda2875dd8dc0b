"""The solver's settings, where they differ from its defaults."""

import math
from typing import NamedTuple

import rapier3d as rp

from rig.geometry.vectors import Vec3, length
from rig.model.bodies import Body
from rig.model.model import Model
from rig.model.quality import Quality

#: How far contacts are predicted (m). At the default 2 cm, near misses are knocked aside.
PREDICTION = 0.002

_MOST_SOLVER_STEPS = 8

#: The solver would put a body that drifts at 5 cm/s to sleep. Ours must be almost still (m/s).
_SLEEP_SPEED = 0.002
#: Nor may a body sleep at a speed that its gravity gives it in this many seconds.
_SLEEP_FALL_SECONDS = 2e-4
_SLEEP_SPIN_PER_SPEED = 5.0  # rad/m


class Tuning(NamedTuple):
    """What one quality fixes for the whole world. None of it depends on what is in the scene."""

    #: Contacts are found once per solver step (s), so in a long one a fast ball rolls off its own contact
    #: point and a falling body sinks in before it bounces.
    longest_step: float
    iterations: int  # in each of a solver step's four substeps
    stabilizations: int  # with few, a box that lands flat skids aside
    #: In Hz. Stiff contacts keep small shapes from sinking, but topple stacks unless the substeps are short.
    contact_frequency: float
    #: Whether flat landings and chains of balls are corrected, which is slow in a crowd.
    corrects_bounces: bool
    #: Whether the velocity of a rolling body is corrected each time it is read, which is slow too.
    corrects_sag: bool


TUNINGS: dict[Quality, Tuning] = {
    "accurate": Tuning(1 / 240, 4, 4, 300.0, corrects_bounces=True, corrects_sag=True),
    "fast": Tuning(1 / 60, 1, 1, 30.0, corrects_bounces=False, corrects_sag=False),
}


def tune(parameters: rp.IntegrationParameters, step: float, model: Model) -> int:
    """Returns how many solver steps make one step of the scene."""
    tuning = TUNINGS[model.quality]
    count = min(max(math.ceil(step / tuning.longest_step - 1e-2), 1), _MOST_SOLVER_STEPS)
    parameters.dt = step / count
    parameters.num_internal_pgs_iterations = tuning.iterations
    parameters.num_internal_stabilization_iterations = tuning.stabilizations
    # A step too long for its solver steps to be short enough gets contacts that are softer in proportion.
    frequency = tuning.contact_frequency * min(tuning.longest_step * _MOST_SOLVER_STEPS / step, 1.0)
    parameters.contact_softness = rp.SpringCoefficients(frequency, 10.0)
    parameters.static_contact_softness = rp.SpringCoefficients(2 * frequency, 10.0)
    parameters.normalized_max_linear_velocity = 1e15  # the default silently caps speeds at 400 m/s
    parameters.normalized_prediction_distance = PREDICTION
    parameters.normalized_allowed_linear_error = 0.0005  # how deep a swept body is let into a wall
    return count


def settings_of(parameters: rp.IntegrationParameters, solver_steps: int) -> dict[str, float]:
    """As a run reports them."""
    return {
        "solverSteps": solver_steps,
        "substeps": parameters.num_solver_iterations,
        "iterations": parameters.num_internal_pgs_iterations,
        "contactFrequency": round(parameters.contact_softness.natural_frequency, 3),
    }


def tune_body(raw: rp.RigidBody, body: Body, gravity: Vec3, dt: float) -> None:
    """Lets a dynamic body spin as fast as it is made to, and sleep only when it has really stopped."""
    raw.allow_fast_rotation = True  # the default silently caps spin at an eighth of a revolution a step
    if body.can_sleep:
        fall = length(body.acceleration(gravity)) * _SLEEP_FALL_SECONDS
        activation = raw.activation  # a copy
        activation.linear_threshold = min(_SLEEP_SPEED, fall + 1e-9)
        activation.angular_threshold = activation.linear_threshold * _SLEEP_SPIN_PER_SPEED
        # Within one very long step, it would fall asleep before it had begun to fall.
        activation.time_until_sleep = max(activation.time_until_sleep, 2 * dt)
        raw.activation = activation
