"""What a client may do to a running scene."""

import math
import random
from contextlib import suppress

import pytest

from rig.errors import InvalidActionError
from rig.geometry.vectors import Pose
from rig.lint.validation import resolve
from rig.model.actions import VERBS
from rig.net.actions import MOST_UNFINISHED, apply_action
from rig.simulation.loop import StepLoop
from tests.net.talking import ADRIFT, replica
from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, box, entity, floor, scene, sphere

PUSH, REMOVE = {"impulse": [1, 0, 0]}, {"remove": True}


def loop_of(*entities):
    return StepLoop(resolve(scene(*entities, gravity=WEIGHTLESS)))


def obeyed(loop, player, id, action):
    try:
        apply_action(loop, player, id, action)
    except InvalidActionError as error:
        assert "obeys only" in str(error)
        return False
    return True


@pytest.mark.parametrize(
    ("component", "masters"),
    [
        ({}, [None, 0, 1]),
        (replica(authority="owner", owner=0), [0]),
        (replica(authority="owner", owner=1), [1]),
        (replica(authority="server", owner=1), []),
        (replica(authority="owner"), []),
        (replica(owner=1), [1]),
        (replica(), []),
    ],
)
def test_who_an_entity_obeys(component, masters):
    loop = loop_of(entity("ball", body={}, collider=sphere(), extra=component))
    assert [player for player in (None, 0, 1) if obeyed(loop, player, "ball", PUSH)] == masters
    assert loop.stage.engine.velocity("ball")[0] == pytest.approx(len(masters))


def test_a_part_obeys_whom_its_body_obeys_but_a_body_answers_for_itself():
    loop = loop_of(
        entity("car", body={}, collider=box(), extra=replica(authority="owner", owner=1)),
        entity("roof", [0, 1, 0], parent="car"),
        entity("lamp", [0, 1, 0], parent="roof", collider=sphere()),
        entity("cargo", [0, 5, 0], parent="car", body={}, collider=box()),
    )
    assert not obeyed(loop, 2, "lamp", REMOVE)
    assert obeyed(loop, 2, "cargo", PUSH)
    assert obeyed(loop, 1, "lamp", REMOVE)


def test_a_parent_is_no_way_round_its_children():
    loop = loop_of(
        entity("shelf", collider=box()),
        entity("safe", [0, 3, 0], parent="shelf", collider=box(), extra=replica(authority="server")),
        entity("table", [9, 0, 0], collider=box()),
        entity("vase", [0, 3, 0], parent="table", body={}, collider=box(), extra=replica(owner=1)),
    )
    assert not obeyed(loop, 1, "shelf", REMOVE)
    assert not obeyed(loop, 1, "shelf", {"teleport": [0, 9, 0]})
    assert not obeyed(loop, 2, "table", REMOVE | {"at": 5})
    assert obeyed(loop, 2, "table", {"teleport": [9, -1, 0]})  # a dynamic child stays where it is
    assert obeyed(loop, 1, "table", REMOVE)
    assert list(loop.stage.colliders) == ["shelf", "safe"]


def test_a_clone_has_the_authority_of_its_prototype():
    loop = loop_of(entity("shot", body={}, collider=sphere(), extra=HIDDEN_GROUP | replica(owner=3)))
    clone = loop.spawners.spawn("shot", Pose((5, 0, 0)))
    assert [player for player in (None, 2, 3) if obeyed(loop, player, clone, PUSH)] == [3]


@pytest.mark.parametrize(
    "action",
    [
        {"impulse": [math.nan, 0, 0]},
        {"impulse": [10**400, 0, 0]},
        {"impulse": [1e9, 0, 0]},
        {"impulse": [0, 100, 0], "point": [1e5, 0, 0]},
        {"force": [1e9, 0, 0]},
        {"torque": [1e9, 0, 0]},
        {"velocity": [1e8, 0, 0]},
        {"angularVelocityDegrees": [1e9, 0, 0]},
        {"teleport": [1e8, 0, 0]},
        {"impulse": "up"},
        {"impulse": [1, 0, 0], "at": 10**400},
        {"force": [1, 0, 0], "until": 1e300},  # no save could hold it
        {"jump": True},
        {"explode": True},
        {},
    ],
)
def test_an_absurd_action_changes_nothing(action):
    loop = StepLoop(resolve(ADRIFT))
    with pytest.raises(InvalidActionError):
        apply_action(loop, None, "ball", action)
    loop.step()
    assert (*loop.stage.pose_of("ball").position, *loop.stage.velocities_of("ball")[1]) == (0,) * 6


def test_unfinished_actions_cannot_pile_up():
    loop = StepLoop(resolve(ADRIFT))
    for count in range(MOST_UNFINISHED):
        apply_action(loop, None, "ball", {"force": [1, 0, 0], "until": 0.1 + count * 1e-6})
    with pytest.raises(InvalidActionError, match="unfinished"):
        apply_action(loop, None, "ball", PUSH | {"at": 1e9})
    apply_action(loop, None, "ball", PUSH)
    for _ in range(10):
        loop.step()
    apply_action(loop, None, "ball", PUSH | {"at": 1e9})


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_survives_the_largest_actions_that_are_allowed(seed):
    loop = StepLoop(
        resolve(
            scene(
                floor(),
                entity("goal", [0, 2, 6], collider=box(2, 2, 2, sensor=True)),
                entity("ball", [0, 1, 0], body={"continuous": True}, collider=sphere()),
                entity("crate", [2, 1, 0], body={}, collider=box()),
                entity("hinge", joint={"kind": "hinge", "a": "ball", "b": "crate"}),
                entity("lift", [5, 1, 0], body={"bodyType": "kinematic"}, collider=box()),
                entity("hero", [-5, 1, 0], character={"radius": 0.3, "height": 1.8}),
            )
        )
    )
    draw = random.Random(seed)
    verbs = [name for name, verb in VERBS.items() if verb.lengths is not None]
    for _ in range(100):
        for _ in range(10):
            vector = [draw.uniform(-1, 1) * 10 ** draw.randint(2, 7) for _ in range(3)]
            with suppress(InvalidActionError):
                apply_action(
                    loop, None, draw.choice(list(loop.stage.colliders)), {draw.choice(verbs): vector}
                )
        loop.step()
    assert not loop.stage.exploded
