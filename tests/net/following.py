"""A running scene and a client's copy of it, with no socket in between."""

import pytest

from rig.lint.validation import resolve
from rig.net.protocol import unpack_update
from rig.net.remote_scene import RemoteScene
from rig.net.replication import Replicator
from rig.simulation.loop import StepLoop
from tests.scenes import (
    CUBE_MESH,
    HIDDEN_GROUP,
    entity,
    floor,
    scene,
)

RAIN = scene(
    floor(),
    entity("drop", extra=HIDDEN_GROUP, body={}),
    entity("rock", [0, 0.5, 0], parent="drop", mesh=CUBE_MESH, collider={"kind": "mesh"}),
    entity("cloud", [0, 30, 0], spawner={"prototype": "drop", "period": 0.5, "maxAlive": 3}),
)


class Follower:
    def __init__(self, document):
        self.loop = StepLoop(resolve(document))
        self.stage = self.loop.stage
        self.replicator = Replicator(self.loop)
        self.remote = self.latecomer()

    def latecomer(self):
        return RemoteScene.empty(self.stage.model.unit).after(unpack_update(self.replicator.snapshot()))

    def run(self, seconds):
        """Returns the updates that were sent, one after every other step."""
        updates = []
        for _ in range(round(seconds * 30)):
            self.replicator.after_step(self.loop.step())
            self.replicator.after_step(self.loop.step())
            if data := self.replicator.take_update():
                updates.append(unpack_update(data))
                self.remote = self.remote.after(updates[-1])
        return updates

    def assert_in_step(self):
        states, late = self.remote.states(), self.latecomer()
        assert late.states() == states
        assert list(states) == list(self.stage.bodies)
        for id, state in states.items():
            true = self.loop.bodies.state_of(id)
            for name in ("position", "rotation", "velocity", "angular_velocity_degrees"):
                assert getattr(state, name) == pytest.approx(getattr(true, name), rel=1e-6, abs=1e-6)
            assert (state.type, state.resting_since) == (true.type, true.resting_since)
        for remote in (self.remote, late):
            assert remote.colliders.keys() == self.stage.collision.colliders.keys()
            for id in remote.colliders:
                true = self.stage.collision.collider_pose(id)
                assert remote.pose_of(id).position == pytest.approx(true.position, abs=1e-4)
