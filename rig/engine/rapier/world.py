# mypy: ignore-errors
"""TRANSITION: the old World, on top of the engine."""

from rig.engine.collision.live import LiveWorld
from rig.engine.rapier.bodies import RapierBody
from rig.engine.rapier.engine import RapierEngine
from rig.findings import finding

RapierBody.velocity_at = lambda self, point: self.raw.velocity_at_point(point).to_tuple()
for _verb in ("apply_impulse", "apply_angular_impulse", "move_to"):
    setattr(RapierBody, _verb, lambda self, *a, _verb=_verb: getattr(self._dirty.engine, _verb)(self.id, *a))


class _OldJoints:
    def __init__(self, e):
        self.engine, self.ids = e, e._joints.by_id
        self.holds, self.state, self.separation = e.is_jointed, e.joint, e.joint_gap
        self.stored_energy, self.break_joint, self.carry_along = (
            e.spring_energy,
            e.break_joint,
            e.finish_teleports,
        )
        self.set_joint = self.set_actuator = e.update
        self.drive = lambda id: e._joints.drives[id]

    @property
    def findings(self):
        text = "gives way more than its drive should: its load dwarfs the bodies it joins"
        hint = 'give those bodies more "inertia" or a shape that reaches their joints'
        return [
            finding("not-simulated", f'joint "{j.id}" {text}', hint=hint, entity=j.id, pointer=j.pointer())
            for j in self.engine.soft_joints()
        ]


class World:
    def __init__(self, model, step_seconds):
        self._wrap(RapierEngine(model, LiveWorld(model, step_seconds)))

    @classmethod
    def of(cls, engine):
        world = cls.__new__(cls)
        world._wrap(engine)
        return world

    def _wrap(self, engine):
        self.engine = engine._dirty.engine = engine
        self.model = engine._live
        self.joints = _OldJoints(engine)
        self.solve_listeners, self.change_body = engine._live.listeners, engine.update
        for name in ("add", "remove", "teleport", "set_gravity", "kinetic_energies"):
            setattr(self, name, getattr(engine, name))

    def __getattr__(self, name):
        return self.engine.gravity if name == "gravity" else getattr(self.engine._live, name)

    def step(self):
        return self.engine.step()

    def colliders_of(self, body):
        return list(body.colliders)

    def awake(self):
        self.engine.awake()
        return self.engine._awake.bodies
