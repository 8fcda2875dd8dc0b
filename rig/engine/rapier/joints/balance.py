"""The impulse through each joint over whole solver steps, from the momentum that its bodies gained.

Rapier reports a joint's impulse for a step's last substep only. That misses a blow, and the effort with which
a stiff drive changes its speed. The report is taken as a first guess, and then changed as little as will
explain the motion of every body. A wrench is a force followed by a torque, or their impulses.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.engine.collision.bodies import LiveBody
from rig.engine.rapier.joints.joint import JointSample, LiveJoint
from rig.engine.rapier.joints.masses import cross_matrix, directions, inverse_inertia
from rig.engine.rapier.joints.reactions import reported_impulses
from rig.engine.rapier.joints.records import StepRecord, numbers_of
from rig.geometry.arrays import Floats
from rig.geometry.bounds import rotation_matrices
from rig.geometry.inertia import to_matrix
from rig.geometry.shapes import Capsule, Cylinder, Sphere
from rig.model.joints import DISTANCE_KINDS, locking_kind

# How readily a guess is changed. That matters only where several changes would explain the same motion.
_UNKNOWN = 1.0  # where there is no guess
_REACTION = 1e-3
_MOTOR = 1e-6
_SPARE_CONTACT = 1e-6  # a contact that is to do only what joints cannot
_CUT_FRICTION = 1e-7  # friction at its bound, whose direction may still be wrong
_IDLE_LIMIT = 1e-9  # a limit that may have acted in an earlier substep
_IDLE_CONTACT = 1e-9  # what only a contact can have done, such as a correction of a bounce
_NOTHING = 1e-12  # rounding errors go here
#: How often friction that came out stronger than a contact allows is cut back.
_FRICTION_PASSES = 3
#: An excess of friction below this fraction of the push is left as it is.
_NEGLIGIBLE = 1e-6
#: A contact slides if its friction is this near the most that it can be, and it slips this far in a step (m).
_SLIDING, _LEAST_SLIP = 0.9, 1e-5
#: Up to this many bodies, a dense solve is as quick as a sparse one, and needs no import of SciPy.
_MOST_DENSE_BODIES = 20

Rows = NDArray[np.intp]


class Motions(NamedTuple):
    """One row for each body in each step, and a last one for the world. Pairs are of before and after."""

    origins: Floats  # (2, n, 3)
    axes: Floats  # (2, n, 3, 3)
    centres: Floats  # (2, n, 3), of mass
    inverse_masses: Floats  # (n, 6, 6), in the world's axes after the step; 0 if forces do not move it
    twists: Floats  # (2, n, 6)
    pulls: Floats  # (n, 3): its weight and any other force
    gains: Floats  # (n, 6): the momentum that joints and contacts gave it
    sizes: Sequence[int]  # how many rows each step has


class Couplings(NamedTuple):
    """Wrenches that act on one body, and against another."""

    bodies: Rows  # (n, 2)
    arms: Floats  # (n, 2, 3), from each centre of mass to where it acts
    guesses: Floats  # (n, 6)
    freedoms: Floats  # (n, 6, 6): how readily each guess changes in each direction


class Gears(NamedTuple):
    """Unknown efforts that act on a follower, and in proportion against its leader."""

    couplings: Rows  # (n, 2): the follower's and the leader's
    wrenches: Floats  # (n, 2, 6), of a unit effort
    freedoms: Floats  # (n,)


class Balance:
    """Explains some solver steps of the same joints. `links` are the bodies in multibodies."""

    def __init__(
        self,
        joints: Sequence[LiveJoint],
        records: Sequence[StepRecord],
        links: Collection[LiveBody],
        dt: float,
    ) -> None:
        self._shape = len(records), len(joints)
        self._dt = dt
        self._samples = [sample for record in records for sample in record.samples]
        self._touches = [touch for record in records for touch in record.touches]
        self._motions = motions = _motions(records, links, dt)
        starts = np.cumsum([0, *motions.sizes])
        rows = [
            {body: start + n for n, body in enumerate(each.bodies)}
            for each, start in zip(records, starts[:-1], strict=True)
        ]
        ends = [[row[end.body] if end.body else -1 for j in joints for end in j.ends[1:]] for row in rows]
        held, self._along = _joint_couplings(
            joints, records, motions, np.array(ends, np.intp).reshape(-1, 2), dt
        )
        pressed, self._bounds = _contact_couplings(records, rows, motions)
        self._held, self._pressed = (
            slice(len(held.bodies)),
            slice(len(held.bodies), len(held.bodies) + len(pressed.bodies)),
        )
        self._normals = directions(pressed.guesses[:, :3])
        sized = held if joints else pressed
        size = float(np.abs(sized.arms[motions.inverse_masses[sized.bodies, 0, 0] > 0]).max(initial=0.01))
        self._scales = np.diag(np.repeat([1, size**2], 3))
        parts = zip(held, pressed, _rotation_locks(rows), strict=True)
        self._couplings = couplings = Couplings._make(map(np.concatenate, parts))
        couplings.freedoms[:, 3:, 3:] *= size**2
        guesses, freedoms = couplings.guesses[self._pressed], couplings.freedoms[self._pressed]
        self._contact_freedoms = freedoms.copy()
        self._gears = _gears(joints, self._samples, self._along, self._scales)
        for _ in range(_FRICTION_PASSES):
            freedoms += _IDLE_CONTACT * self._scales
            self._changes, self._geared = _least_changes(couplings, self._gears, motions)
            self._wrenches = couplings.guesses + self._changes
            if not _cut_friction(
                guesses, freedoms, self._friction(self._changes[self._pressed]), self._bounds
            ):
                break
        np.add.at(self._wrenches, self._gears.couplings, self._gears.wrenches * self._geared[:, None, None])

    def efforts(self) -> Floats:
        """By step and joint, the impulse of the motor that `effort` reports."""
        efforts, caps = (
            np.array([(each.effort, each.cap) for each in self._samples]).reshape(-1, 2).T * self._dt
        )
        is_free = np.array([not each.is_at_limit for each in self._samples])
        efforts += is_free * np.einsum("nk,nk->n", self._along, self._changes[self._held])
        efforts[self._gears.couplings[:, 0]] += self._geared
        efforts = np.clip(efforts, -caps, caps)
        return np.asarray(np.nan_to_num(efforts)).reshape(self._shape)

    def contacts(self) -> Floats:
        """For each touch, the wrench on the pushed body and where it acts."""
        bodies, arms = self._couplings.bodies[self._pressed], self._couplings.arms[self._pressed]
        places = arms[:, 0] + self._motions.centres[0, bodies[:, 0]]
        return np.nan_to_num(np.hstack([self._wrenches[self._pressed], places]))

    def loads(self) -> Floats:
        """By step and joint, the linear impulse. It is of use only if the samples have reactions."""
        return np.nan_to_num(self._wrenches[self._held, :3]).reshape(*self._shape, 3)

    def least_loads(self) -> Floats:
        """The same, without what the solver's contacts add for no reason in mechanics.

        Friction that sticks can strain against a joint, and so can shapes that began inside each other.
        Here they do only what the joints cannot.
        """
        guesses, freedoms = self._wrenches.copy(), self._couplings.freedoms.copy()
        is_free = np.array([not each.is_at_limit for each in self._samples])
        across = np.eye(6) - _outer(self._along * is_free[:, None])
        freedoms[self._held] = across @ freedoms[self._held] @ across  # the motors did what they did
        wrenches = guesses[self._pressed]
        friction = self._friction(wrenches)
        is_stuck = (self._slips() < _LEAST_SLIP) | (_sizes(friction)[:, 0] <= _SLIDING * self._bounds[:, 0])
        wrenches -= friction * is_stuck[:, None]
        spare = self._contact_freedoms.copy()
        for row, touch in enumerate(self._touches):
            if touch.is_overlap and (is_stuck[row] or not touch.friction):
                wrenches[row] = 0.0
                spare[row] += self._scales * np.repeat([1, len(touch.points) > 1], 3)
        freedoms[self._pressed] = _SPARE_CONTACT * spare
        motions = self._motions._replace(gains=self._without_sag(wrenches))
        couplings = self._couplings._replace(guesses=guesses, freedoms=freedoms)
        no_gears = Gears._make(each[:0] for each in self._gears)
        for _ in range(2):  # each pass leaves a thousandth of the strain
            guesses[self._held] += _least_changes(couplings, no_gears, motions)[0][self._held]
        both = self.loads(), np.nan_to_num(guesses[self._held, :3]).reshape(*self._shape, 3)
        sizes = np.linalg.norm(both, axis=3, keepdims=True)
        return np.where(sizes[0] < sizes[1], *both)

    def _friction(self, wrenches: Floats) -> Floats:
        """The part of the contacts' wrenches that takes friction."""
        force, torque = np.hsplit(wrenches, 2)
        pushes, twists = (np.einsum("nij,nj->ni", _outer(self._normals), each) for each in (force, torque))
        return np.hstack([force - pushes, twists])

    def _slips(self) -> Floats:
        """How far each contact slid. Velocities will not do: strain shows in them."""
        bodies, arms = self._couplings.bodies[self._pressed], self._couplings.arms[self._pressed]
        axes, centres = self._motions.axes[:, bodies], self._motions.centres[:, bodies]
        moves = centres[1] - centres[0] + np.einsum("neij,nekj,nek->nei", axes[1], axes[0], arms) - arms
        slips: Floats = np.linalg.norm(np.cross(moves[:, 0] - moves[:, 1], self._normals), axis=1)
        return slips

    def _without_sag(self, wrenches: Floats) -> Floats:
        """Takes the catching of rolling bodies out of the contacts' wrenches, and gives the gains to match.

        Within a solver step a contact point turns with its body, and so lifts off. The body falls that far.
        """
        motions, gains = self._motions, self._motions.gains.copy()
        touches = zip(
            self._touches, self._couplings.bodies[self._pressed], self._normals, wrenches, strict=True
        )
        for touch, rows, normal, wrench in touches:
            slowed = float(np.dot([1, -1], (motions.twists[1] - motions.twists[0])[rows, :3] @ normal))
            for collider, row, sign in zip((touch.own, touch.other), rows, (1, -1), strict=True):
                shape, mass = collider.model.shape, collider.body.model.mass
                if isinstance(shape, Sphere | Capsule | Cylinder) and motions.inverse_masses[row, 0, 0]:
                    turn = math.hypot(*motions.twists[0, row, 3:]) * self._dt
                    fastest = turn * math.sqrt(shape.radius * math.hypot(*motions.pulls[row]) / mass)
                    caught = normal * max(min(mass * slowed, mass * fastest, wrench[:3] @ normal), 0.0)
                    wrench[:3] -= caught
                    gains[row, :3] -= sign * caught
        return gains


def _motions(records: Sequence[StepRecord], links: Collection[LiveBody], dt: float) -> Motions:
    bodies = [body for record in records for body in record.bodies]
    world = [0.0] * 6 + [1.0] + [0.0] * 6
    before = [*(numbers_of(each) for record in records for each in record.before), world]
    after = [*(numbers_of(each) for record in records for each in record.after), world]
    loads = np.array([*(each for record in records for each in record.wrenches()), [0.0] * 6])
    states = np.nan_to_num(np.array([before, after]), posinf=0.0, neginf=0.0)
    known = {body: _constants(body, body in links) for body in dict.fromkeys(bodies)}
    constants = np.array([*(known[body] for body in bodies), [0.0] * 24])
    masses, inertias = constants[:, 0], constants[:, 6:15].reshape(-1, 3, 3)
    axes = rotation_matrices(states[..., 3:7].reshape(-1, 4)).reshape(2, -1, 3, 3)
    centres = states[..., :3] + np.einsum("tnij,nj->tni", axes, constants[:, 1:4])
    twists = states[..., 7:]
    twists[1] *= 1 + dt * np.repeat(constants[:, 4:6], 3, axis=1)  # the solver damps last of all
    matrices = np.zeros((2, len(masses), 6, 6))
    matrices[..., :3, :3] = np.eye(3) * masses[:, None, None]
    matrices[..., 3:, 3:] = axes @ inertias @ axes.swapaxes(2, 3)
    momenta = np.einsum("tnij,tnj->tni", matrices, twists)
    gains = np.nan_to_num(momenta[1] - momenta[0] - loads * dt, posinf=0.0, neginf=0.0)
    inverses = np.zeros((len(masses), 6, 6))
    inverses[:, :3, :3] = (
        np.eye(3) * np.divide(1, masses, out=np.zeros(len(masses)), where=masses > 0)[:, None, None]
    )
    inverses[:, 3:, 3:] = axes[1] @ constants[:, 15:].reshape(-1, 3, 3) @ axes[1].swapaxes(1, 2)
    gains, sizes = gains * (masses > 0)[:, None], [len(record.bodies) for record in records]
    return Motions(states[..., :3], axes, centres, inverses, twists, loads[:, :3], gains, sizes)


def _constants(body: LiveBody, is_link: bool) -> list[float]:
    """Mass, centre of mass, the two dampings, the inertia and its inverse."""
    model, raw = body.model, body.raw
    if not raw.is_dynamic:
        return [0.0] * 24
    dampings = (0.0, 0.0) if is_link else (raw.linear_damping, raw.angular_damping)
    inertias = (*to_matrix(model.inertia).flat, *inverse_inertia(body).flat)
    return [model.mass, *model.center_of_mass, *dampings, *inertias]


def _joint_couplings(
    joints: Sequence[LiveJoint], records: Sequence[StepRecord], motions: Motions, ends: Rows, dt: float
) -> tuple[Couplings, Floats]:
    """Also gives the wrench of a unit effort along each joint."""
    if not joints:
        return Couplings(ends, np.zeros((0, 2, 3)), np.zeros((0, 6)), np.zeros((0, 6, 6))), np.zeros((0, 6))
    samples = [sample for record in records for sample in record.samples]
    models = [joint.model for joint in joints] * len(records)
    kinds = np.array([locking_kind(model) for model in models])
    local = np.array([(model.frame_a.position, model.frame_b.position) for model in models])
    turns = np.array([(model.frame_a.rotation, model.frame_b.rotation) for model in models])
    frames = motions.axes[:, ends] @ rotation_matrices(turns.reshape(-1, 4)).reshape(-1, 2, 3, 3)
    anchors = motions.origins[:, ends] + np.einsum("tneij,nej->tnei", motions.axes[:, ends], local)
    arms = anchors[:, :, :1] - motions.centres[:, ends]
    is_line, is_hinge, is_ball = np.isin(kinds, DISTANCE_KINDS), kinds == "hinge", kinds == "ball"
    lines = np.where(is_line[:, None], anchors[:, :, 0] - anchors[:, :, 1], frames[:, :, 1, :, 0])
    axis = directions(lines.sum(axis=0))
    along = np.concatenate(
        [axis * (is_line | (kinds == "slider"))[:, None], axis * is_hinge[:, None]], axis=1
    )
    guesses = along * np.array([sample.total * dt for sample in samples])[:, None]
    told = np.array([bool(sample.reactions) for sample in samples])
    force = np.where(told, _REACTION, _UNKNOWN)
    if told.any():
        reported = np.array([sample.reactions for sample in samples if sample.reactions]) * dt
        state = (each[told] for each in (lines[1], frames[1], arms[1], motions.inverse_masses[ends]))
        guesses[told, :3] += reported_impulses(kinds[told], reported, *state)

    is_at_limit = np.array([sample.is_at_limit for sample in samples])
    has_motor = np.array([joint.has_motor for joint in joints] * len(records))
    has_motor &= [sample.coupled_to is None for sample in samples]  # its gear explains the rest
    has_limit = np.array([(model.min, model.max, model.swing) != (None, None, None) for model in models])
    limit = np.where(is_at_limit, np.where(is_hinge | is_ball, _UNKNOWN, force), has_limit * _IDLE_LIMIT)
    locks = np.stack([force * ~is_line, np.where(is_ball, has_motor + limit, _UNKNOWN * ~is_line)], axis=1)
    across = np.eye(6) - _outer(along)
    freedoms = across * np.repeat(locks, 3, axis=1)[:, :, None]
    freedoms += _outer(along) * (limit + has_motor * _MOTOR)[:, None, None]
    return Couplings(ends, arms.mean(axis=0), guesses, freedoms), along


def _contact_couplings(
    records: Sequence[StepRecord], rows: Sequence[dict[LiveBody, int]], motions: Motions
) -> tuple[Couplings, Floats]:
    """Also gives the most that friction can add to each: as a force, and as a torque about the normal."""
    touches = [(touch, row) for record, row in zip(records, rows, strict=True) for touch in record.touches]
    bodies = np.array(
        [(row[each.pushed], row.get(each.pusher, -1) if each.pusher else -1) for each, row in touches],
        np.intp,
    )
    bodies = bodies.reshape(-1, 2)
    normals = np.array([touch.normal for touch, _ in touches]).reshape(-1, 3)
    frictions = np.array([touch.friction for touch, _ in touches])
    owners = np.array([n for n, (touch, _) in enumerate(touches) for _ in touch.points], np.intp)
    points = np.array([point for touch, _ in touches for point in touch.points]).reshape(-1, 4)
    places, impulses = np.nan_to_num(points[:, :3], posinf=0.0, neginf=0.0), points[:, 3]
    totals = np.bincount(owners, impulses)
    middles = np.stack([np.bincount(owners, impulses * each) / totals for each in places.T], axis=1)
    spreads = np.bincount(owners, impulses * np.linalg.norm(places - middles[owners], axis=1))
    # The solver keeps the levers with which it began the step.
    first, (old_axes, new_axes), (old_centres, new_centres) = bodies[:, 0], motions.axes, motions.centres
    undone = old_axes[first] @ new_axes[first].swapaxes(1, 2)
    middles = old_centres[first] + np.einsum("nij,nj->ni", undone, middles - new_centres[first])
    guesses, freedoms = np.zeros((len(touches), 6)), np.zeros((len(touches), 6, 6))
    bounds = np.stack([totals, spreads], axis=1) * frictions[:, None]
    guesses[:, :3] = normals * totals[:, None]
    freedoms[:, :3, :3] = (np.eye(3) - _outer(normals)) * (frictions > 0)[:, None, None]
    freedoms[:, 3:, 3:] = _outer(normals) * (bounds[:, 1] > 1e-6 * totals)[:, None, None]
    is_lumped = np.array([touch.is_lumped and len(touch.points) > 1 for touch, _ in touches], bool)
    freedoms[is_lumped, 3:, 3:] += np.eye(3) - _outer(normals[is_lumped])
    return Couplings(bodies, middles[:, None] - old_centres[bodies], guesses, freedoms * _UNKNOWN), bounds


def _rotation_locks(rows: Sequence[dict[LiveBody, int]]) -> Couplings:
    locked = [(n, -1) for row in rows for body, n in row.items() if body.model.lock_rotation]
    freedoms = np.tile(np.diag([0.0] * 3 + [_UNKNOWN] * 3), (len(locked), 1, 1))
    bodies = np.array(locked, np.intp).reshape(-1, 2)
    return Couplings(bodies, np.zeros((len(locked), 2, 3)), np.zeros((len(locked), 6)), freedoms)


def _gears(
    joints: Sequence[LiveJoint], samples: Sequence[JointSample], along: Floats, scales: Floats
) -> Gears:
    columns = {joint: column for column, joint in enumerate(joints)}
    pairs, ratios = [], []
    for row, sample in enumerate(samples):
        if sample.coupled_to:
            column = row % len(joints)
            pairs.append((row, row - column + columns.get(sample.coupled_to, column)))
            ratios.append((1, -joints[column].model.mimic_multiplier * (sample.coupled_to in columns)))
    rows = np.array(pairs, np.intp).reshape(-1, 2)
    wrenches = along[rows] * np.reshape(ratios, (-1, 2, 1))
    return Gears(rows, wrenches, _UNKNOWN * np.einsum("ni,ij,nj->n", wrenches[:, 0], scales, wrenches[:, 0]))


def _least_changes(couplings: Couplings, gears: Gears, motions: Motions) -> tuple[Floats, Floats]:
    """The least changes to the couplings' guesses that explain the motions, and the gears' efforts."""
    # From a coupling's wrench to what each of its two bodies gains by it.
    effects = np.tile(np.eye(6), (len(couplings.bodies), 2, 1, 1))
    effects[..., 3:, :3] = cross_matrix(couplings.arms)
    can_move = motions.inverse_masses[couplings.bodies, 0, 0] > 0
    effects = (effects * (can_move * [1, -1])[..., None, None]).reshape(-1, 12, 6)
    places = (couplings.bodies[..., None] % len(motions.gains) * 6 + np.arange(6)).reshape(-1, 12)
    count = motions.gains.size
    explained = np.bincount(places.ravel(), (effects @ couplings.guesses[..., None]).ravel(), count)
    freed = couplings.freedoms @ effects.swapaxes(1, 2)
    geared = np.einsum("neij,nej->nei", effects[gears.couplings], gears.wrenches).reshape(-1, 24)
    gear_places = places[gears.couplings].reshape(-1, 24)
    parts = [(effects @ freed, places), (_outer(geared) * gears.freedoms[:, None, None], gear_places)]
    values = np.concatenate([blocks.ravel() for blocks, _ in parts])
    rows = np.concatenate([np.repeat(each, each.shape[1], axis=1).ravel() for _, each in parts])
    columns = np.concatenate([np.tile(each, each.shape[1]).ravel() for _, each in parts])
    diagonal = np.bincount(rows, values * (rows == columns), count)
    values = np.concatenate([values, _NOTHING * diagonal + _NOTHING**1.5])
    rows, columns = (np.concatenate([each, np.arange(count)]) for each in (rows, columns))
    solved = _solved(values, rows, columns, motions.gains.ravel() - explained, motions.sizes)
    efforts = gears.freedoms * np.einsum("ni,ni->n", geared, solved[gear_places])
    return np.einsum("nij,nj->ni", freed, solved[places]), efforts


def _solved(values: Floats, rows: Rows, columns: Rows, wanted: Floats, sizes: Sequence[int]) -> Floats:
    """For a matrix of these entries. It has one block for each step, of the bodies that `sizes` counts."""
    size = 6 * sizes[0]
    if sizes[0] > _MOST_DENSE_BODIES or len(set(sizes)) > 1:
        from scipy.sparse import coo_array
        from scipy.sparse.linalg import splu

        return np.asarray(splu(coo_array((values, (rows, columns))).tocsc()).solve(wanted))
    count = size * len(sizes)  # without the world, which nothing moves
    blocks = np.bincount(rows * size + columns % size, values)[: count * size].reshape(-1, size, size)
    return np.append(np.linalg.solve(blocks, wanted[:count].reshape(-1, size, 1)), np.zeros(6))


def _cut_friction(guesses: Floats, freedoms: Floats, changes: Floats, bounds: Floats) -> bool:
    """Fixes friction that is too strong at its bound. Returns whether there was any."""
    sizes = _sizes(changes)
    is_over = sizes > 1.01 * bounds + _NEGLIGIBLE * np.linalg.norm(guesses[:, :3], axis=1, keepdims=True)
    fractions = np.divide(bounds, sizes, out=np.zeros_like(sizes), where=is_over)
    guesses += changes * np.repeat(fractions, 3, axis=1)
    freedoms *= np.repeat(np.where(is_over, _CUT_FRICTION, 1.0), 3, axis=1)[:, :, None]
    return bool(is_over.any())


def _sizes(wrenches: Floats) -> Floats:
    """Of the force and of the torque."""
    sizes: Floats = np.linalg.norm(wrenches.reshape(-1, 2, 3), axis=2)
    return sizes


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]
