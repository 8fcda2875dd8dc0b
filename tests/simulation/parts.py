"""Pieces that the tests of motion share."""

import pytest

from rig.lint.validation import validate
from rig.runner.stepping import Simulation
from tests.scenes import box, entity, scene, sphere

KINEMATIC = {"bodyType": "kinematic"}


def near(expected, tolerance=1e-4):
    return pytest.approx(expected, abs=tolerance)


def start(*entities, **options):
    return Simulation(scene(*entities, **options))


def run(simulation, seconds):
    return simulation.step(round(seconds / simulation.step_seconds))


def pairs(events, kind):
    return [(event.a, event.b) for event in events if event.kind == kind]


def findings(*entities, rule=None):
    found = validate(scene(*entities)).findings
    return [each for each in found if each.rule == rule or (rule is None and each.severity != "note")]


def ball(id="ball", position=(0, 0, 0), *, body=None, **parts):
    """2 kg, with a radius of 0.5 and so a moment of inertia of 0.2."""
    return entity(id, position, body={"mass": 2, **(body or {})}, **{"collider": sphere(), **parts})


def platform(id="platform", position=(0, 0, 0), *, body=None, **parts):
    return entity(id, position, body={**KINEMATIC, **(body or {})}, **{"collider": box(2, 0.1, 2), **parts})


def animation(target, key, times, values, *, wrap="once", id="clip", **parts):
    """A clip and its one track, on one entity."""
    track = {"clip": id, "target": target, "propertyKey": key, "times": times, "values": values}
    clip = {"duration": times[-1], "wrap": wrap}
    return entity(id, clip=clip, track={**track, "stride": len(values) // len(times)}, **parts)


def tween(target, key, start, end, duration, id="tween", **fields):
    ends = {"from": start, "to": end, "duration": duration}
    return entity(id, tween={"target": target, "propertyKey": key, **ends, **fields})
