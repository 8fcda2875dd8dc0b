"""Takes a `Recording` of a run."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.engine.rapier.bodies import LiveBody
from rig.engine.rapier.colliders import LiveCollider
from rig.geometry.vectors import IDENTITY, Pose, length
from rig.model.bodies import Body
from rig.model.joints import Joint
from rig.preview.palette import Kind
from rig.preview.recording import WORLD, Mount, RecordedBody, RecordedCollider, RecordedJoint, Recording
from rig.simulation.results import Event, Run
from rig.simulation.stage import Stage

#: Past these, every other frame is dropped.
MOST_FRAMES = 2400
MOST_POSES = 400_000
FEWEST_FRAMES = 64

#: A body this far out (m) or this fast has exploded, and would overflow what is drawn from it.
_LOST = 1e12

#: What a pose is taken from: a body, or a collider that is animated inside one.
_Holder = LiveBody | LiveCollider


@dataclass(slots=True)
class _Life:
    """The first and last steps at which something existed."""

    first: int
    last: float = np.inf


class _Frame(NamedTuple):
    step: int
    time: float
    movers: NDArray[np.int64]
    states: NDArray[np.float32]  # for each of `movers`: position, rotation, speed


class _Piece(NamedTuple):
    collider: LiveCollider
    holder: _Holder
    local: Pose
    life: _Life


class _Tie(NamedTuple):
    joint: Joint
    a: LiveBody | None
    b: LiveBody | None
    life: _Life


class Recorder:
    """An observer. After the run it has a `recording`, and has handed that to each of `writers`."""

    recording: Recording

    def __init__(self, writers: Sequence[Callable[[Recording], None]] = ()) -> None:
        self._writers = writers

    def start(self, stage: Stage, steps: int) -> None:
        self._first_step = stage.steps
        self._stride = 1
        self._revision: int | None = None
        self._frames: list[_Frame] = []
        self._lives: dict[_Holder, _Life] = {}
        self._starts: dict[_Holder, Pose] = {}
        self._movers: dict[_Holder, int] = {}
        self._pieces: list[_Piece] = []
        self._ties: list[_Tie] = []
        # What exists now:
        self._holders: list[_Holder] = []
        self._piece_of: dict[LiveCollider, _Piece] = {}
        self._tie_of: dict[str, _Tie] = {}
        self._displaced: set[str] = set()  # since the last frame
        self._capture(stage)

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        self._displaced |= stage.displaced
        if any(event.kind == "break" for event in events):
            self._revision = None
        if (stage.steps - self._first_step) % self._stride == 0:
            self._capture(stage)
            if len(self._frames) > min(MOST_FRAMES, max(MOST_POSES / (len(self._movers) + 1), FEWEST_FRAMES)):
                self._frames = self._frames[::2]
                self._stride *= 2

    def finish(self, stage: Stage, run: Run) -> None:
        if self._frames[-1].step != stage.steps:
            self._capture(stage)
        self.recording = self._assembled(stage, run)
        for write in self._writers:
            write(self.recording)

    def _capture(self, stage: Stage) -> None:
        if self._follow_displaced(stage) or stage.revision != self._revision:
            self._revision = stage.revision
            self._take_stock(stage)
            self._take_stock_of_joints(stage)
        states = [(*(pose := each.pose)[0], *pose[1], length(body.velocity)) for each, body in self._moving]
        rows = np.nan_to_num(np.array(states).reshape(-1, 8), nan=_LOST).clip(-_LOST, _LOST)
        self._frames.append(_Frame(stage.steps, stage.time, self._columns, rows.astype(np.float32)))

    def _follow_displaced(self, stage: Stage) -> bool:
        """Makes movers of what was moved other than by the solver, and tells whether any are new."""
        count = len(self._movers)
        for id in sorted(self._displaced):
            body, collider = stage.world.bodies.get(id), stage.world.colliders.get(id)
            if body is not None and body in self._lives:
                self._movers.setdefault(body, len(self._movers))
            piece = self._piece_of.get(collider) if collider else None
            if piece and piece.holder is not piece.collider and piece.collider.local != piece.local:
                piece.life.last = stage.steps - 1
                self._add_piece(_Piece(piece.collider, piece.collider, IDENTITY, _Life(stage.steps)))
                self._movers[piece.collider] = len(self._movers)
        self._displaced.clear()
        return len(self._movers) > count

    def _take_stock(self, stage: Stage) -> None:
        colliders = stage.world.colliders.values()
        for gone in self._piece_of.keys() - colliders:
            self._piece_of.pop(gone).life.last = stage.steps - 1
        for collider in colliders:
            if collider not in self._piece_of:
                self._add_piece(_Piece(collider, collider.body, collider.local, _Life(stage.steps)))
        holders: list[_Holder] = [*stage.world.bodies.values(), *filter(self._movers.__contains__, colliders)]
        for holder in set(self._holders).difference(holders):
            self._lives[holder].last = stage.steps - 1
        for holder in holders:
            if holder not in self._lives:
                self._lives[holder], self._starts[holder] = _Life(stage.steps), holder.pose
                if _body_of(holder).model.type != "static":
                    self._movers.setdefault(holder, len(self._movers))
        self._holders = holders
        self._moving = [(holder, _body_of(holder)) for holder in holders if holder in self._movers]
        self._columns = np.array([self._movers[holder] for holder, _ in self._moving], np.int64)

    def _add_piece(self, piece: _Piece) -> None:
        self._piece_of[piece.collider] = piece
        self._pieces.append(piece)

    def _take_stock_of_joints(self, stage: Stage) -> None:
        world = stage.world
        holding = {id: joint for id, joint in stage.joints.items() if not world.joints.state(id).broken}
        for id in self._tie_of.keys() - holding.keys():
            self._tie_of.pop(id).life.last = stage.steps - 1
        for id, joint in holding.items():
            if id not in self._tie_of:
                a, b = (None if end is None else world.bodies.get(end) for end in (joint.a, joint.b))
                self._tie_of[id] = _Tie(joint, a, b, _Life(stage.steps))
                self._ties.append(self._tie_of[id])

    def _assembled(self, stage: Stage, run: Run) -> Recording:
        steps = [frame.step for frame in self._frames]

        def span(life: _Life) -> range:
            return range(bisect_left(steps, life.first), bisect_right(steps, life.last))

        movers = [RecordedBody(_model_of(holder), span(self._lives[holder])) for holder in self._movers]
        parts = [
            RecordedCollider(collider.model, _kind_of(collider), self._mount(holder, local), span(life))
            for collider, holder, local, life in self._pieces
            if span(life)
        ]
        links = [
            RecordedJoint(joint, self._mount(a, joint.frame_a), self._mount(b, joint.frame_b), span(life))
            for joint, a, b, life in self._ties
            if span(life)
        ]
        states = self._states()
        times = np.array([frame.time for frame in self._frames])
        positions, rotations, speeds = states[..., :3], states[..., 3:7], states[..., 7]
        return Recording(stage.model, run, times, movers, positions, rotations, speeds, parts, links)

    def _mount(self, holder: _Holder | None, local: Pose) -> Mount:
        if holder in self._movers:
            return Mount(self._movers[holder], local)
        return Mount(WORLD, local if holder is None else self._starts[holder].compose(local))

    def _states(self) -> NDArray[np.float32]:
        starts = [self._starts[holder] for holder in self._movers]
        latest = np.array([(*position, *rotation, 0) for position, rotation in starts], np.float32)
        latest = latest.reshape(-1, 8)
        states = np.empty((len(self._frames), *latest.shape), np.float32)
        for index, frame in enumerate(self._frames):
            sound = (np.abs(frame.states) < _LOST / 2).all(axis=1)
            latest[frame.movers[sound]] = frame.states[sound]
            states[index] = latest
        return states


def _body_of(holder: _Holder) -> LiveBody:
    return holder if isinstance(holder, LiveBody) else holder.body


def _model_of(holder: _Holder) -> Body:
    if isinstance(holder, LiveBody):
        return holder.model
    return holder.body.model._replace(id=holder.id, node=holder.model.node, colliders=(holder.id,))


def _kind_of(collider: LiveCollider) -> Kind:
    return "sensor" if collider.model.sensor else collider.body.model.type
