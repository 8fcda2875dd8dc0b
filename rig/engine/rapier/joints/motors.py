"""A force along a joint's coordinate, which the solver works out together with everything else."""

from typing import NamedTuple

import rapier3d as rp

from rig.engine.drives import RIGID, Command
from rig.engine.rapier.joints.ends import SPANS, Ends, Row

_NO_CAP = 1e30
_LEAST_LAG = 1e-3

_AXES = {
    "hinge": (rp.JointAxis.ANG_X,),
    "ball": (rp.JointAxis.ANG_X, rp.JointAxis.ANG_Y, rp.JointAxis.ANG_Z),
}


class Setting(NamedTuple):
    """The conditions under which a joint's motors work."""

    substep: float = 1 / 960  # s
    inertia: float = 1.0  # of all that the joint moves, with other joints locked
    mobility: float = 1.0  # one over the inertia of its two bodies alone
    touches_tree: bool = False


class Motor:
    def __init__(self, world: rp.PhysicsWorld, ends: Ends) -> None:
        self._ends = ends
        self._axes = _AXES.get(ends.kind, (rp.JointAxis.LIN_X,))
        data = ends.blank()
        if ends.kind in SPANS:
            data.coupled_axes = rp.JointAxesMask.LIN_AXES
        for axis in self._axes:
            data.set_motor_model(axis, rp.MotorModel.FORCE_BASED)
            data.set_motor_max_force(axis, 0.0)
        self._row = Row(world, ends, data)

    def remove(self) -> None:
        self._row.remove()

    def impulse(self) -> float:
        """Along the coordinate, in the last substep."""
        motor = self._row.data.motor(self._axes[0])
        return -motor.impulse if motor else 0.0

    def obey(self, command: Command, position: float, zero: float, setting: Setting) -> None:
        """`position` is the coordinate now, and `zero` is the coordinate at which the frames meet."""
        data, kind, substep = self._row.data, self._ends.kind, setting.substep
        stiffness = min(command.stiffness, RIGID)
        # The solver damps a spring by stiffness × substep. Only a spring too fast to follow needs that.
        lag = min(max(stiffness * setting.mobility * substep**2, _LEAST_LAG), 1.0)
        damping = max(min(command.damping, RIGID), lag * stiffness * substep)
        goal, speed = command.goal - zero, command.speed
        if kind == "hinge" and stiffness:
            # The solver's angles wrap, so it measures from here and gets the rest of the error as a speed.
            data.local_frame1 = self._ends.b.frame * self._ends.motion(position - zero)
            goal, speed = 0.0, speed + stiffness * (command.goal - position) / damping
        if kind in _AXES and setting.touches_tree:
            stiffness *= 2  # beside a tree, the solver takes half of each angle
        for axis in self._axes:
            data.set_motor(axis, goal, speed, stiffness, damping - stiffness * substep)
            data.set_motor_max_force(axis, min(command.cap, _NO_CAP) if damping else 0.0)
