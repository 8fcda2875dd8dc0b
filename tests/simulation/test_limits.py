"""Scenes that would run for ever, not at all, or out of range."""

import pytest

import rig
from rig.simulation import spawners
from tests.scenes import HIDDEN_GROUP, entity, scene
from tests.simulation.parts import ball, findings, run, start


def spawner(id, prototype, parent=None, **fields):
    return entity(
        id, parent=parent, spawner={"prototype": prototype, "period": 0.05, "maxAlive": 3, **fields}
    )


CHAIN = [
    *(entity(id, extra=HIDDEN_GROUP) for id in ("egg", "hen", "coop")),
    spawner("hatch", "coop", "egg"),
    entity("inside", parent="coop", instance="hen"),
    spawner("lay", "egg", "hen"),
]


def test_a_prototype_that_holds_its_own_spawner_is_found_through_any_chain():
    (found,) = findings(*CHAIN, spawner("farm", "egg"), rule="spawner-cycle")
    assert (found.entity, found.related) == ("hatch", ("inside", "lay"))
    assert not findings(*CHAIN[:-1], spawner("farm", "egg"), rule="spawner-cycle")
    assert not findings(spawner("idle", "idle", active=False), rule="spawner-cycle")


def test_clones_that_spawn_themselves_end_the_run_at_their_limit():
    checks = [{"always": True, "property": "position.x", "max": 1}]
    result = rig.simulate(scene(spawner("slime", "slime"), entity("mark", [0, 0, 0], checks=checks)))
    assert [found.rule for found in result.findings] == ["spawner-cycle", "limit-exceeded"]
    assert sum(event.kind == "spawn" for event in result.events) == 1000
    assert result.seconds < 1 and not result.checks[0].passed


def test_the_limit_counts_the_clones_that_are_alive_also_after_a_save(monkeypatch, tmp_path):
    monkeypatch.setattr(spawners, "MAX_CLONES", 4)
    simulation = start(entity("dot", [0, 0, 0]), spawner("gun", "dot", maxAlive=9))
    run(simulation, 1)
    assert [found.rule for found in simulation.findings] == ["limit-exceeded"]
    simulation.remove("gun#1")
    simulation.save(tmp_path / "save.json")
    assert [event.a for event in run(rig.Simulation(tmp_path / "save.json"), 1)] == ["gun#5"]


def test_a_step_of_days_is_refused():
    result = rig.simulate(scene(ball(), entity("world", world={"stepSeconds": 1e6})), seconds=1)
    assert not result.ok and "limit-exceeded" in [found.rule for found in result.findings]


def test_a_step_far_longer_than_the_run_is_still_taken():
    falling = ball(checks=[{"at": 1, "property": "position.y", "min": -1}])
    result = rig.simulate(scene(falling), seconds=1, step=200)
    assert (result.steps, result.checks[0].passed) == (1, False)


@pytest.mark.filterwarnings("error")
def test_a_scene_that_overflows_gives_findings_and_no_python_warning():
    content = scene(
        ball("mote", [0, 1, 0], body={"mass": 1e-9, "angularVelocityDegrees": [0, 0, 3e38]}),
        ball("rock", [5, 1, 0], body={"gravityScale": 3e38}),
    )
    assert "exploded" in [found.rule for found in rig.simulate(content, seconds=1).findings]
