"""A running scene and a client's copy of it, with no socket in between."""

import pytest

from rig.lint.validation import resolve
from rig.net.protocol import unpack_update
from rig.net.remote_scene import RemoteScene
from rig.net.replication import Replicator
from rig.simulation.readings import body_state
from rig.simulation.stage import Stage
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
        self.stage = Stage(resolve(document))
        self.replicator = Replicator(self.stage)
        self.remote = self.latecomer()

    def latecomer(self):
        return RemoteScene.empty(self.stage.model.unit).after(unpack_update(self.replicator.snapshot()))

    def run(self, seconds):
        """Returns the updates that were sent, one after every other step."""
        updates = []
        for _ in range(round(seconds * 30)):
            self.replicator.after_step(self.stage.step())
            self.replicator.after_step(self.stage.step())
            if data := self.replicator.take_update():
                updates.append(unpack_update(data))
                self.remote = self.remote.after(updates[-1])
        return updates

    def assert_in_step(self):
        states, late = self.remote.states(), self.latecomer()
        assert late.states() == states
        assert list(states) == list(self.stage.bodies)
        for id, state in states.items():
            true = body_state(self.stage, id)
            for name in ("position", "rotation", "velocity", "angular_velocity_degrees"):
                assert getattr(state, name) == pytest.approx(getattr(true, name), rel=1e-6, abs=1e-6)
            assert (state.type, state.resting_since) == (true.type, true.resting_since)
        for remote in (self.remote, late):
            assert remote.colliders.keys() == self.stage.world.colliders.keys()
            for id, live in self.stage.world.colliders.items():
                assert remote.pose_of(id).position == pytest.approx(live.pose.position, abs=1e-4)
