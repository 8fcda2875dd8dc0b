"""Domains whose targets are copied."""

import pytest

import rig
from tests.scenes import HIDDEN_GROUP, WEIGHTLESS, box, entity, scene, sphere
from tests.simulation.parts import ball, near


def level(*more, key="velocity.x", target="puck", low=1, high=2, **place):
    domain = {"target": target, "propertyKey": key, "min": low, "max": high}
    return scene(
        entity("kit", extra=HIDDEN_GROUP),
        ball("puck", parent="kit", collider=sphere(0.1)),
        entity("vary", domain=domain, **place),
        *more,
        gravity=WEIGHTLESS,
    )


COPIES = [entity(id, [0, 0, 5 * n], instance="kit") for n, id in enumerate("ab", 1)]
GUN = entity("gun", spawner={"prototype": "kit", "period": 0.25, "maxAlive": 9})


def drawn(run):
    return {draw.target: draw.value for draw in run.draws}


def speeds(run):
    return {id: body.velocity[0] for id, body in run.bodies.items()}


@pytest.mark.parametrize("place", [{}, {"parent": "kit"}])
def test_each_copy_and_clone_draws_its_own_value_and_a_seed_repeats_them(place):
    content = level(*COPIES, GUN, **place)
    run = rig.simulate(content, seconds=0.5, seed=4)
    assert list(drawn(run)) == ["a/puck", "b/puck", "gun#1/puck", "gun#2/puck"]
    assert len(set(drawn(run).values())) == 4
    assert speeds(run) == near(drawn(run))
    assert rig.simulate(content, seconds=0.5, seed=4).draws == run.draws
    assert rig.simulate(content, seconds=0.5, seed=5).draws != run.draws
    assert set(speeds(rig.simulate(content, seconds=0.5)).values()) == {0}


def test_a_save_goes_on_drawing_as_the_whole_run_does(tmp_path):
    content, save = level(*COPIES, GUN, parent="kit"), tmp_path / "save.json"
    rig.simulate(content, seconds=0.3, seed=0, save=save)
    whole = rig.simulate(content, seconds=0.8, seed=0)
    assert speeds(rig.simulate(save, seconds=0.5)) == near(drawn(whole))


def test_a_save_holds_the_values_of_copies_that_never_moved(tmp_path):
    content, save = level(*COPIES, key="radius"), tmp_path / "save.json"
    run = rig.simulate(content, seconds=0.1, seed=1, save=save)
    assert {id: each.shape.radius for id, each in rig.resolve(save).colliders.items()} == near(drawn(run))


def test_a_domain_can_name_one_copy():
    run = rig.simulate(level(*COPIES, target="b/puck"), seconds=0.1, seed=1)
    assert speeds(run) == near({"a/puck": 0, "b/puck": drawn(run)["b/puck"]})


def test_a_range_that_can_break_a_clone_is_blamed():
    run = rig.simulate(level(GUN, key="mass", low=-1), seed=1)
    (error,) = (found for found in run.findings if found.severity == "error")
    assert (run.steps, error.related) == (0, ("vary",))
    assert rig.simulate(level(GUN, key="mass", low=0), seconds=0.3, seed=1).ok


def test_the_place_of_a_root_is_said_not_to_be_drawn():
    run = rig.simulate(level(*COPIES, target="kit", key="position.x"), seconds=0.1, seed=1)
    assert ([found.rule for found in run.findings], run.draws) == (["not-simulated"], ())


def test_a_sweep_reports_runs_that_made_different_clones(cli, write):
    period = entity("rate", domain={"target": "gun", "propertyKey": "period", "min": 0.05, "max": 0.6})
    goal = entity(
        "goal", [0.5, 0, 0], collider=box(0.1, sensor=True), checks=[{"overlaps": "gun#2/puck", "by": 0.8}]
    )
    text = cli("simulate", write(level(GUN, period, goal)), "--runs", 6, "--seconds", 0.8, status=1).stdout
    assert "gun#2/puck.velocity.x" in text
