"""What a run may cost in memory and in threads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import rig
from tests.scenes import WEIGHTLESS, capsule, entity, floor, scene, sphere, turn

THREADS = Path("/proc/self/task")


def balls(count, spacing, **fields):
    return scene(
        *(entity(f"b{n}", [spacing * n, 0, 0], body={}, collider=sphere(**fields)) for n in range(count)),
        gravity=WEIGHTLESS,
    )


def test_too_many_bodies_at_one_point_are_refused_before_the_first_step():
    run = rig.simulate(balls(600, 0), seconds=1)
    (refusal,) = (found for found in run.findings if found.rule == "limit-exceeded")
    assert (run.steps, refusal.entity, refusal.severity) == (0, "b0", "error")
    assert "112,000" in refusal.message


def test_bodies_that_pass_through_each_other_do_not_count():
    assert rig.simulate(balls(600, 0, mask=0), seconds=0.05).ok


def test_bodies_that_are_teleported_to_one_point_are_refused():
    simulation = rig.Simulation(balls(600, 2))
    simulation.step()
    for number in range(600):
        simulation.teleport(f"b{number}", [0, 0, 0])
    with pytest.raises(rig.RigError, match="pairs of colliders overlap"):
        simulation.step()


@pytest.mark.skipif(not THREADS.is_dir(), reason="counts threads as Linux lists them")
def test_a_character_costs_no_thread():
    heroes = [entity(f"hero{n}", [n - 20, 1, 0], character={"radius": 0.3, "height": 1.8}) for n in range(40)]
    before = len(list(THREADS.iterdir()))
    simulation = rig.Simulation(scene(floor(), *heroes))
    simulation.step(3)
    assert len(list(THREADS.iterdir())) - before < 10


FORKING = """
import os, sys, rig
rig.simulate(sys.argv[1], seconds=0.1)
assert "RAYON_NUM_THREADS" not in os.environ
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
import signal
signal.alarm(60)
os._exit(rig.simulate(sys.argv[1], seconds=0.1).steps != 6)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_fork_can_measure_overlaps_and_run_a_scene_that_needs_a_thread(write, monkeypatch):
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    content = balls(200, 0.999, radius=0.5)
    content["entities"].append(
        entity("rod", [0, 0.5, 0], rotation=turn("z", 30), body={}, collider=capsule())
    )
    done = subprocess.run([sys.executable, "-c", FORKING, write(content)], check=False)
    assert done.returncode == 0
