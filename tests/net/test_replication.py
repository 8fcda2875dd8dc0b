"""Updates, from a server's replicator to a client's copy, with no socket in between."""

import math

import numpy as np
import pytest

from tests.net.following import RAIN, Follower
from tests.net.talking import DROP
from tests.scenes import (
    CUP_MESH,
    box,
    capsule,
    entity,
    floor,
    scene,
    sphere,
    turn,
)


@pytest.mark.parametrize("unit", ["m", "cm"])
def test_every_kind_of_body_is_mirrored_as_it_moves(unit):
    follower = Follower(
        scene(
            floor(),
            entity("ball", [0, 9, 0], body={"angularVelocityDegrees": [0, 90, 0]}, collider=sphere()),
            entity("lift", [5, 1, 0], body={"bodyType": "kinematic", "velocity": [0, 1, 0]}, collider=box()),
            entity("wall", [9, 1, 0], body={"bodyType": "static"}, collider=box()),
            entity("hero", [-5, 3, 0], character={"radius": 0.3, "height": 1.8}),
            unit=unit,
        )
    )
    for _ in range(3):
        follower.assert_in_step()
        follower.run(0.1)


def test_only_the_bodies_that_changed_are_sent():
    sleepers = [entity(f"box{n}", [3 * n + 3, 0.5, 0], body={}, collider=box()) for n in range(5)]
    follower = Follower(scene(*DROP["entities"], *sleepers))
    follower.run(4)
    follower.loop.actions.act("ball", {"impulse": [0, 5, 0]})
    numbers = {number for update in follower.run(0.5) for number in update.records["number"].tolist()}
    assert numbers == {follower.remote.bodies["ball"].number}


def settled_stack(**fields):
    stack = [entity(f"box{n}", [0, n + 0.6, 0], body=fields, collider=box()) for n in range(4)]
    lift = entity("lift", [5, 1, 0], body={"bodyType": "kinematic"}, collider=box())
    follower = Follower(scene(floor(), lift, *stack))
    follower.run(5)
    assert all(state.resting for state in follower.remote.states().values())
    return follower


def test_a_scene_at_rest_sends_nothing():
    assert settled_stack().run(3) == []


def test_bodies_that_cannot_sleep_are_sent_only_as_they_creep():
    follower = settled_stack(canSleep=False)
    assert sum(len(update.records) for update in follower.run(3)) < 4 * 3  # under once a second each
    for id, state in follower.remote.states().items():
        assert state.position == pytest.approx(follower.stage.pose_of(id).position, abs=1e-4)


def test_a_sleeping_body_is_mirrored_exactly():
    follower = Follower(DROP)
    follower.run(5)
    follower.assert_in_step()


def test_a_kinematic_body_that_stops_is_mirrored_as_stopped():
    actions = [{"moveAndCollide": [1, 0, 0], "at": 0.2}]
    follower = Follower(
        scene(entity("lift", body={"bodyType": "kinematic"}, collider=box(), actions=actions))
    )
    follower.run(3)
    follower.assert_in_step()
    assert follower.remote.states()["lift"].velocity == (0, 0, 0)


def test_shapes_arrive_in_metres_whatever_the_unit():
    cylinder = {"rig.cad.cylinder": {"radius": 20, "height": 50}}
    follower = Follower(
        scene(
            entity("ball", collider=sphere(50)),
            entity("slab", [500, 0, 0], collider=box(10, 20, 30), rotation=turn("y", 90)),
            entity("pill", [1000, 0, 0], collider=capsule(10, 80)),
            entity("can", [1500, 0, 0], collider={"kind": "mesh"}, extra=cylinder),
            entity("cup", [2000, 0, 0], collider={"kind": "mesh"}, mesh=CUP_MESH),
            unit="cm",
        )
    )
    for id, collider in follower.stage.colliders.items():
        got = follower.remote.colliders[id]
        assert type(got.shape) is type(collider.shape)
        assert got.mount.rotation == pytest.approx(collider.pose.rotation)
        assert got.shape.solid.volume == pytest.approx(collider.shape.solid.volume)


def test_clones_come_with_their_shapes_and_go():
    follower = Follower(RAIN)
    updates = follower.run(1.1)
    follower.assert_in_step()
    assert follower.remote.colliders["cloud#2/rock"].shape.solid.volume == pytest.approx(1)
    follower.loop.actions.act("cloud#1", {"remove": True})
    updates += follower.run(0.1)
    follower.assert_in_step()
    events = [(event["kind"], event["a"]) for update in updates for event in update.changes.get("events", ())]
    assert events == [("spawn", "cloud#1"), ("spawn", "cloud#2"), ("remove", "cloud#1")]


def test_nothing_is_kept_of_clones_that_have_gone():
    follower = Follower(RAIN)
    empty = len(follower.replicator.snapshot())
    for _ in range(5):
        follower.run(0.5)
        follower.loop.actions.act(next(iter(follower.stage.bodies)), {"remove": True})
    follower.run(0.1)
    assert len(follower.replicator.snapshot()) == empty


def test_static_things_are_followed_when_they_are_moved_or_removed():
    follower = Follower(
        scene(
            entity("sign", [0, 0, 0], collider=box(offset=[0, 1, 0])),
            entity("wall", [9, 1, 0], body={"bodyType": "static"}, collider=box()),
            entity("knob", [0, 2, 0], parent="wall", collider=sphere()),
            entity("hook", [0, 4, 0], parent="wall", collider=sphere()),
        )
    )
    follower.run(0.1)
    for id, action in [
        ("sign", {"teleport": [3, 0, 0]}),
        ("wall", {"teleport": [0, 0, 7]}),
        ("knob", {"teleport": [0, -4, 7]}),
        ("hook", {"remove": True}),
    ]:
        follower.loop.actions.act(id, action)
        follower.run(0.1)
        follower.assert_in_step()
    assert follower.remote.pose_of("sign").position == pytest.approx((3, 1, 0))


def test_an_impact_has_its_speed():
    updates = Follower(DROP).run(1)
    impact = next(event for update in updates for event in update.changes.get("events", ()))
    assert {impact["a"], impact["b"]} == {"ball", "floor"}
    assert impact["speed"] == pytest.approx(math.sqrt(2 * 9.81 * 0.5), abs=9.81 / 60)
    assert all(np.isfinite(update.records["motion"]).all() for update in updates)
