"""A check that is passed over while nothing can change it ends as one that looks at every step."""

import math
from itertools import product

import pytest
import rapier3d as rp

import rig
from rig.engine.collision import touches, travel
from rig.engine.collision.followers import Follower
from rig.engine.collision.gaps import PRECISION
from rig.simulation.checks.suite import CheckState
from tests.scenes import WEIGHTLESS, box, capsule, entity, floor, scene, sphere

TIMINGS = [{}, {"at": 0.7}, {"by": 1}, {"always": True}, {"never": True, "after": 0.31, "until": 0.9}]
CONDITIONS = [
    {"property": "position.y", "min": 0.5},
    {"property": "position", "min": [-9, 0, -9], "max": [1, 9, 9]},
    {"property": "speed", "max": 3},
    {"property": "tiltDegrees", "min": 30},
    {"distanceTo": "post", "max": 1.5},
    {"clearance": "post", "min": 0.7},
    {"clearance": {"tag": "thing"}, "max": 0.5},
    {"touches": "floor"},
    {"touches": "post"},
    {"touches": "arm"},
    {"touches": {"tag": "thing"}},
    {"overlaps": "zone"},
]


def busy_scene():
    checks = [timing | condition for timing, condition in product(TIMINGS, CONDITIONS)]

    def thing(id, position, collider, velocity=(0, 0, 0), **parts):
        body = {"velocity": list(velocity)}
        return entity(id, position, body=body, collider=collider, tags=["thing"], checks=checks, **parts)

    turning = {"bodyType": "kinematic", "angularVelocityDegrees": [0, 120, 0]}
    return scene(
        floor(),
        entity("post", [2, 1, 0], collider=box(0.1, 1, 0.1), actions=[{"at": 0.8, "teleport": [-3, 1, 0]}]),
        entity("arm", [0, 0.3, 5], body=turning, collider=box(3, 0.2, 0.1)),
        entity("zone", [1, 1, 0], collider=box(0.001, 2, 2, sensor=True)),
        thing("ball", [0, 2, 1], sphere(0.2, restitution=0.8), (4, 0, 0)),
        thing("crate", [-3, 0.3, 0.35], box(0.3, 0.3, 0.3)),
        thing("swept", [0, 0.3, 2.5], box(0.3, 0.3, 0.3)),
        thing("pin", [0, 1, 0], capsule(0.1, 0.6), (3, 0, 0), actions=[{"at": 0.95, "remove": True}]),
        thing("shot", [-9, 0.2, 0.35], sphere(0.2), actions=[{"at": 0.4, "velocity": [40, 0, 0]}]),
    )


@pytest.mark.slow
@pytest.mark.parametrize("quality", ["fast", "accurate"])
def test_verdicts_margins_and_causes_are_the_same(monkeypatch, quality):
    def results():
        checks = rig.simulate(busy_scene(), seconds=1, quality=quality).checks
        return [(c.passed, c.message, c.time, c.cause) for c in checks], [c.margin for c in checks]

    verdicts, margins = results()
    monkeypatch.setattr(CheckState, "can_idle", lambda _: False)
    monkeypatch.setattr(touches, "_SPARE", math.inf)
    monkeypatch.setattr(Follower, "take_travel", lambda _: math.inf)
    assert {each[0] for each in verdicts} == {True, False}
    assert results() == (verdicts, pytest.approx(margins, abs=PRECISION))


@pytest.mark.parametrize("start", [0, 0.5])
@pytest.mark.parametrize("restitution", [0.05, 0.5, 1])
def test_a_fast_ball_that_bounces_has_touched(start, restitution):
    ball = entity(
        "ball",
        body={"continuous": True},
        collider=sphere(0.05, restitution=restitution),
        actions=[{"at": start, "velocity": [200, 0, 0]}],
        checks=[{"never": True, "touches": "wall"}],
    )
    for distance in (1, 2.2, 7.7):
        wall = entity("wall", [distance, 0, 0], collider=box(0.5, 5, 5, restitution=restitution))
        (check,) = rig.simulate(scene(ball, wall, gravity=WEIGHTLESS), seconds=0.7).checks
        assert not check.passed
        assert check.time == pytest.approx(start + (distance - 0.55) / 200, abs=1 / 60)


def test_poses_are_read_as_rapier_writes_them():
    (numbers,) = travel.as_numbers([rp.Isometry3((1, 2, 3), (0.6, 0, 0, 0.8))])
    assert numbers.tolist() == pytest.approx([0.6, 0, 0, 0.8, 1, 2, 3])
