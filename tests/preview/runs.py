"""Runs scenes with a recorder or a trace looking on."""

from rig.lint.linter import Linter, as_document
from rig.preview.recorder import Recorder
from rig.runner.simulating import Clock, Job, run_job
from tests.scenes import HIDDEN_GROUP, entity, floor, scene, sphere


def observed(document, seconds, *observers):
    linter, job = Linter(), Job(as_document(document), clock=Clock(seconds))
    run = run_job(linter, job, linter.lint(job.document), observers)
    assert run.state_hash, run.findings
    return run


def record(document, seconds=1.0):
    recorder = Recorder()
    observed(document, seconds, recorder)
    return recorder.recording


def ball(id, position, radius=0.5, **body):
    return entity(id, position, body=body, collider=sphere(radius))


DROP = scene(floor(), ball("ball", [0, 3, 0]))

#: A clone appears each second, and "brief" is removed at 1.5 s.
COMING_AND_GOING = scene(
    floor(),
    entity("template", [0, 0, 0], extra=HIDDEN_GROUP, body={}, collider=sphere(0.2)),
    entity("spout", [0, 2, 0], spawner={"prototype": "template", "period": 1, "maxAlive": 5}),
    entity("brief", [3, 0.5, 0], body={}, collider=sphere(), actions=[{"at": 1.5, "remove": True}]),
)

PENDULUM = scene(
    entity("post", [0, 3, 0], body={"bodyType": "static"}),
    entity("bob", [1, 3, 0], body={}),
    entity(
        "pivot", joint={"kind": "hinge", "a": "bob", "b": "post", "anchorA": [-1, 0, 0], "axis": [0, 0, 1]}
    ),
)
