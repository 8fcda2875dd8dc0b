"""Keeps far things from changing the order in which Rapier solves contacts, and notices when it cannot."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import rapier3d as rp

from rig.engine.collision.bodies import LiveBody

#: Constants in Rapier's `StagedIslandSolver`, which no parameter changes.
_LEAST_CONTACTS, _LEAST_JOINTS = 125, 64
#: So that a server which spawns for days does not fill its memory with them.
_MOST_PLACEHOLDERS = 20_000


class SolveOrder:
    """Rapier sorts the whole world's contacts into batches that share no body, and its joints likewise.

    It solves the large batches first, so far bodies can change the order of near contacts. It does not show
    its batches, but one can be large only if as many bodies are awake and as many constraints are solved.
    """

    def __init__(
        self, world: rp.PhysicsWorld, bodies: Mapping[int, LiveBody], is_jointed: Callable[[str], bool]
    ) -> None:
        self._world = world
        self._counters = world.physics_pipeline.counters
        self._bodies = bodies  # by handle index
        self._is_jointed = is_jointed
        self._placeholders = 0
        self.may_have_changed = False

    @contextmanager
    def removing(self) -> Iterator[None]:
        """Fills the slots that are freed. Slots order contacts, so a near clone must not get a far one."""
        world = self._world
        bodies, colliders = len(world.rigid_bodies), len(world.colliders)
        yield
        bodies, colliders = bodies - len(world.rigid_bodies), colliders - len(world.colliders)
        self._placeholders += bodies + colliders
        if self._placeholders > _MOST_PLACEHOLDERS:
            self.may_have_changed = True
            return
        for _ in range(bodies):
            world.add_body(rp.RigidBody.fixed().enabled(False))
        for _ in range(colliders):
            world.add_collider(rp.Collider.ball(1.0).enabled(False))

    def after_step(self) -> None:
        if self.may_have_changed or (constraints := self._counters.solver.nconstraints) < _LEAST_JOINTS:
            return
        awake = self._world.active_bodies()
        if min(len(awake), constraints) >= _LEAST_CONTACTS:
            self.may_have_changed = True
        elif min(len(awake), len(self._world.impulse_joints)) >= _LEAST_JOINTS:
            bodies = filter(None, (self._bodies.get(handle.index) for handle in awake))
            self.may_have_changed = sum(self._is_jointed(body.id) for body in bodies) >= _LEAST_JOINTS
