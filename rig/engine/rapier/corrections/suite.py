"""Applies the corrections to bodies and contacts at the points where the engine calls for them."""

from collections.abc import Sequence

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody, LiveCollider
from rig.engine.collision.world import CollisionWorld
from rig.engine.rapier.corrections.bounce import Bounces
from rig.engine.rapier.corrections.rolling import Rolling
from rig.engine.rapier.corrections.seams import Seams
from rig.engine.rapier.corrections.tuning import TUNINGS, settings_of, tune, tune_body
from rig.model.model import Model


class Corrections:
    def __init__(self, collision: CollisionWorld, model: Model) -> None:
        self._world = collision.raw
        #: How many solver steps make one step of the scene.
        self.solver_steps = tune(collision.raw.integration_parameters, collision.step_seconds, model)
        self.settings = settings_of(collision.raw.integration_parameters, self.solver_steps)
        self._smooths = TUNINGS[model.quality].smooths_contacts
        self._bounces = Bounces(collision.collider_at, model.host, merges_faces=self._smooths)
        self._seams = Seams(collision.collider_at, model.host)
        self._rolling = Rolling(collision.step_seconds / self.solver_steps)

    @property
    def needs_hook(self) -> bool:
        return self._bounces.is_needed or self._seams.is_needed

    def update(self, body: LiveBody) -> None:
        """For a body that has just been given its settings."""
        if body.model.type == "dynamic":
            tune_body(body.raw, body.model, self._world.gravity.to_tuple())
        self._rolling.watch(body)

    def remove(self, body: LiveBody) -> None:
        """For a body that has lost all its colliders."""
        self._rolling.watch(body)

    def watch(self, colliders: list[LiveCollider]) -> None:
        """Takes in new, changed or moved colliders."""
        self._bounces.watch(colliders)
        if self._smooths:
            self._seams.watch(colliders)

    def forget(self, collider: LiveCollider) -> None:
        """For a collider that has left its body."""
        self._seams.forget(collider)
        self._bounces.forget(collider)
        self._rolling.watch(collider.body)

    def before_step(self, awake: Sequence[LiveBody]) -> None:
        self._rolling.before_step(awake)

    def after_step(self) -> None:
        self._bounces.after_step()

    def modify_solver_contacts(self, context: rp.ContactModificationContext) -> None:
        if self._seams.is_needed:
            self._seams.modify_solver_contacts(context)
        self._bounces.modify_solver_contacts(context)
