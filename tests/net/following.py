"""A stage and its mirror, with no socket in between."""

import pytest

from rig.lint.validation import resolve
from rig.net.feed import Feed
from rig.net.mirror import Mirror
from rig.net.protocol import unpack_update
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
        self.feed = Feed(self.stage)
        self.mirror = self.latecomer()

    def latecomer(self):
        return Mirror.empty(self.stage.model.unit).after(unpack_update(self.feed.snapshot()))

    def run(self, seconds):
        """Returns the updates that were sent, one after every other step."""
        updates = []
        for _ in range(round(seconds * 30)):
            self.feed.after_step(self.stage.step())
            self.feed.after_step(self.stage.step())
            if data := self.feed.take_update():
                updates.append(unpack_update(data))
                self.mirror = self.mirror.after(updates[-1])
        return updates

    def assert_in_step(self):
        states, late = self.mirror.states(), self.latecomer()
        assert late.states() == states
        assert list(states) == list(self.stage.bodies)
        for id, state in states.items():
            true = body_state(self.stage, id)
            for name in ("position", "rotation", "velocity", "angular_velocity_degrees"):
                assert getattr(state, name) == pytest.approx(getattr(true, name), rel=1e-6, abs=1e-6)
            assert (state.type, state.resting_since) == (true.type, true.resting_since)
        for mirror in (self.mirror, late):
            assert mirror.colliders.keys() == self.stage.world.colliders.keys()
            for id, live in self.stage.world.colliders.items():
                assert mirror.pose_of(id).position == pytest.approx(live.pose.position, abs=1e-4)
