"""What a client may do to a stage."""

import math
import random
from contextlib import suppress

import pytest

from rig.errors import InvalidActionError
from rig.lint.validation import resolve
from rig.model.actions import VERBS
from rig.net.actions import MOST_UNFINISHED, apply_action
from rig.simulation.stage import Stage
from tests.net.talking import ADRIFT, replica
from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, box, entity, floor, scene, sphere

PUSH, REMOVE = {"impulse": [1, 0, 0]}, {"remove": True}


def stage_of(*entities):
    return Stage(resolve(scene(*entities, gravity=WEIGHTLESS)))


def obeyed(stage, player, id, action):
    try:
        apply_action(stage, player, id, action)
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
    stage = stage_of(entity("ball", body={}, collider=sphere(), extra=component))
    assert [player for player in (None, 0, 1) if obeyed(stage, player, "ball", PUSH)] == masters
    assert stage.world.bodies["ball"].velocity[0] == pytest.approx(len(masters))


def test_a_part_obeys_whom_its_body_obeys_but_a_body_answers_for_itself():
    stage = stage_of(
        entity("car", body={}, collider=box(), extra=replica(authority="owner", owner=1)),
        entity("roof", [0, 1, 0], parent="car"),
        entity("lamp", [0, 1, 0], parent="roof", collider=sphere()),
        entity("cargo", [0, 5, 0], parent="car", body={}, collider=box()),
    )
    assert not obeyed(stage, 2, "lamp", REMOVE)
    assert obeyed(stage, 2, "cargo", PUSH)
    assert obeyed(stage, 1, "lamp", REMOVE)


def test_a_parent_is_no_way_round_its_children():
    stage = stage_of(
        entity("shelf", collider=box()),
        entity("safe", [0, 3, 0], parent="shelf", collider=box(), extra=replica(authority="server")),
        entity("table", [9, 0, 0], collider=box()),
        entity("vase", [0, 3, 0], parent="table", body={}, collider=box(), extra=replica(owner=1)),
    )
    assert not obeyed(stage, 1, "shelf", REMOVE)
    assert not obeyed(stage, 1, "shelf", {"teleport": [0, 9, 0]})
    assert not obeyed(stage, 2, "table", REMOVE | {"at": 5})
    assert obeyed(stage, 2, "table", {"teleport": [9, -1, 0]})  # a dynamic child stays where it is
    assert obeyed(stage, 1, "table", REMOVE)
    assert list(stage.colliders) == ["shelf", "safe"]


def test_a_clone_has_the_authority_of_its_prototype():
    stage = stage_of(entity("shot", body={}, collider=sphere(), extra=HIDDEN_GROUP | replica(owner=3)))
    clone = stage.spawn("shot", [5, 0, 0])
    assert [player for player in (None, 2, 3) if obeyed(stage, player, clone, PUSH)] == [3]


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
    stage = Stage(resolve(ADRIFT))
    with pytest.raises(InvalidActionError):
        apply_action(stage, None, "ball", action)
    stage.step()
    assert (*stage.pose_of("ball").position, *stage.velocities_of("ball")[1]) == (0,) * 6


def test_unfinished_actions_cannot_pile_up():
    stage = Stage(resolve(ADRIFT))
    for count in range(MOST_UNFINISHED):
        apply_action(stage, None, "ball", {"force": [1, 0, 0], "until": 0.1 + count * 1e-6})
    with pytest.raises(InvalidActionError, match="unfinished"):
        apply_action(stage, None, "ball", PUSH | {"at": 1e9})
    apply_action(stage, None, "ball", PUSH)
    for _ in range(10):
        stage.step()
    apply_action(stage, None, "ball", PUSH | {"at": 1e9})


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_survives_the_largest_actions_that_are_allowed(seed):
    stage = Stage(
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
                apply_action(stage, None, draw.choice(list(stage.colliders)), {draw.choice(verbs): vector})
        stage.step()
    assert not stage.exploded
