"""The step loop by itself, and the seams between its parts."""

import json

from rig import resolve, simulate
from rig.engine.engines import ENGINES
from rig.runner.stepping import Simulation
from rig.simulation.loop import StepLoop
from rig.simulation.results import Run
from tests.scenes import entity, floor, scene, sphere
from tests.simulation.parts import ball
from tests.simulation.samples import drop

LANDS = {"by": 2, "touches": "floor"}


def full_loop(document):
    return StepLoop(resolve(document), checks=True, monitors=True, keep_events=True)


def test_a_result_taken_midway_changes_nothing():
    whole, paused = full_loop(drop(LANDS)), full_loop(drop(LANDS))
    whole.run(120)
    early = []
    for _ in range(120):
        paused.step()
        early.append(paused.result(Run("", "reference")))
    assert [early[0].checks[0].passed, early[-1].checks[0].passed] == [False, True]
    assert early[-1] == whole.result(Run("", "reference"))


def test_a_bare_loop_moves_alike_but_decides_and_keeps_nothing():
    document = scene(floor(), entity("lost", [900, 0, 0], body={}, collider=sphere()))
    document["entities"] += [each for each in drop(LANDS)["entities"] if each["id"] == "it"]
    bare, full = StepLoop(resolve(document)), full_loop(document)
    for loop in (bare, full):
        loop.run(120)
    plain, checked = (loop.result(Run("", "reference")) for loop in (bare, full))
    assert plain.state_hash == checked.state_hash
    assert [found.rule for found in checked.findings] == ["left-world"]
    assert checked.checks
    assert checked.events
    assert plain.findings == plain.checks == plain.events == ()


def test_an_engine_can_be_given_as_a_factory():
    started = []

    def factory(model, step_seconds):
        started.append(ENGINES["reference"](model, step_seconds))
        return started[-1]

    stage = StepLoop(resolve(drop(LANDS)), engine=factory).stage
    assert started == [(stage.engine, stage.collision)]


def test_a_teleport_between_steps_shows_in_the_next_step_only():
    loop = StepLoop(resolve(scene(ball())))
    loop.actions.act("ball", {"teleport": [0, 9, 0]})
    seen = []
    for _ in range(2):
        loop.step()
        seen.append(set(loop.stage.displaced))
    assert seen == [{"ball"}, set()]


def test_a_loop_that_decides_no_checks_hands_their_verdicts_on(tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    simulate(drop(LANDS), seconds=2, save=first)
    continued = Simulation(first)
    continued.step()
    continued.save(second)
    before, after = (
        json.loads(path.read_text())["entities"][-1]["components"]["x.rigsim.state"]["checks"]
        for path in (first, second)
    )
    assert before[0]["passed"]
    assert after == before
