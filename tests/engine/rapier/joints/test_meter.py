"""The shortcuts in working out efforts give what the long way gives."""

import numpy as np
import pytest
from pytest import approx

import rig
from rig.engine.rapier.joints.records import StepRecorder
from tests import PROJECT

pytestmark = pytest.mark.slow


def efforts_of_an_arm():
    """It grips a part, lifts it, and is kicked on the way."""
    sim, efforts = rig.Simulation(PROJECT / "examples" / "robot-arm.json"), []
    for step in range(150):
        if step % 40 == 30:
            sim.impulse("forearm", (0.2, 0.1, 0))
        sim.step()
        efforts.append([sim.joint(id).effort for id in ("waist", "shoulder", "elbow", "wrist", "grip")])
    return np.array(efforts)


def test_a_dense_balance_is_the_sparse_one(monkeypatch):
    dense = efforts_of_an_arm()
    monkeypatch.setattr("rig.engine.rapier.joints.balance._MOST_DENSE_BODIES", 0)
    assert abs(dense).max() > 1
    assert dense == approx(efforts_of_an_arm(), abs=1e-3)


def test_a_solver_step_begins_as_the_last_one_ended(monkeypatch):
    reused, before_step = efforts_of_an_arm(), StepRecorder.before_step
    monkeypatch.setattr(StepRecorder, "before_step", lambda self, _: before_step(self))
    assert (reused == efforts_of_an_arm()).all()
