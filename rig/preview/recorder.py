"""Takes a `Recording` of a run."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rig.engine.bodies import LiveBody
from rig.engine.colliders import LiveCollider
from rig.model.joints import Joint
from rig.model.vectors import Pose, length
from rig.preview.palette import Kind
from rig.preview.recording import WORLD, Link, Mount, Mover, Part, Recording
from rig.simulation.results import Event, Run
from rig.simulation.stage import Stage

#: Past these, every other frame is dropped.
MOST_FRAMES = 2400
MOST_POSES = 400_000
FEWEST_FRAMES = 64

#: How many static bodies are looked at for each frame, in case they were moved.
_STATICS_PER_FRAME = 300
#: A body this far out (m) or this fast has exploded, and would overflow what is drawn from it.
_LOST = 1e15


@dataclass(slots=True)
class _Life:
    """The first and last steps at which something was seen."""

    first: int
    last: float = np.inf


class _Frame(NamedTuple):
    step: int
    time: float
    movers: NDArray[np.int64]
    states: NDArray[np.float32]  # for each of `movers`: position, rotation, speed


class _Tie(NamedTuple):
    joint: Joint
    a: LiveBody | None
    b: LiveBody | None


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
        self._lives: dict[LiveBody | LiveCollider, _Life] = {}
        self._existing: set[LiveBody | LiveCollider] = set()
        self._movers: dict[LiveBody, int] = {}
        self._starts: dict[LiveBody, Pose] = {}
        self._ties: list[tuple[_Tie, _Life]] = []
        self._holding: dict[str, _Life] = {}
        self._broken: set[str] = set()
        self._capture(stage)

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        for event in events:
            if event.kind == "break":
                self._broken.add(event.a)
                self._revision = None
        if (stage.steps - self._first_step) % self._stride == 0:
            self._capture(stage)
            if len(self._frames) > min(MOST_FRAMES, max(MOST_POSES / (len(self._movers) + 1), FEWEST_FRAMES)):
                self._frames = self._frames[::2]
                self._stride *= 2

    def finish(self, stage: Stage, run: Run) -> None:
        if self._frames[-1].step == stage.steps:
            self._frames.pop()
        self._capture(stage, is_last=True)
        self.recording = self._assembled(stage, run)
        for write in self._writers:
            write(self.recording)

    def _capture(self, stage: Stage, *, is_last: bool = False) -> None:
        if stage.revision != self._revision:
            self._revision = stage.revision
            self._take_stock(stage)
        turns = 1 if is_last else len(self._statics) // _STATICS_PER_FRAME + 1
        watched = self._statics[len(self._frames) % turns :: turns]
        if moved := [body for body in watched if body.pose != self._starts[body]]:
            self._movers.update({body: len(self._movers) + count for count, body in enumerate(moved)})
            self._take_stock(stage)
        states = [(*(pose := body.pose)[0], *pose[1], length(body.velocity)) for body in self._moving]
        rows = np.nan_to_num(np.array(states).reshape(-1, 8), nan=_LOST).clip(-_LOST, _LOST)
        self._frames.append(_Frame(stage.steps, stage.time, self._columns, rows.astype(np.float32)))

    def _take_stock(self, stage: Stage) -> None:
        bodies = stage.world.bodies
        existing: list[LiveBody | LiveCollider] = [*bodies.values(), *stage.world.colliders.values()]
        for gone in self._existing.difference(existing):
            self._lives[gone].last = stage.steps - 1
        self._existing = set(existing)
        for new in existing:
            if new not in self._lives:
                self._lives[new] = _Life(stage.steps)
                if isinstance(new, LiveBody):
                    self._starts[new] = new.pose
                    if new.model.type != "static":
                        self._movers[new] = len(self._movers)
        self._moving = [body for body in bodies.values() if body in self._movers]
        self._statics = [body for body in bodies.values() if body not in self._movers]
        self._columns = np.array([self._movers[body] for body in self._moving], np.int64)
        self._take_stock_of_joints(stage)

    def _take_stock_of_joints(self, stage: Stage) -> None:
        self._broken &= stage.joints.keys()
        holding = {id: joint for id, joint in stage.joints.items() if id not in self._broken}
        for id in self._holding.keys() - holding.keys():
            self._holding.pop(id).last = stage.steps - 1
        for id, joint in holding.items():
            if id not in self._holding:
                self._holding[id] = _Life(stage.steps)
                a, b = (None if end is None else stage.world.bodies.get(end) for end in (joint.a, joint.b))
                self._ties.append((_Tie(joint, a, b), self._holding[id]))

    def _assembled(self, stage: Stage, run: Run) -> Recording:
        steps = [frame.step for frame in self._frames]

        def span(life: _Life) -> range:
            return range(bisect_left(steps, life.first), bisect_right(steps, life.last))

        movers = [Mover(body.model, span(self._lives[body])) for body in self._movers]
        parts = [
            Part(live.model, _kind_of(live), self._mount(live.body, live.local), span(life))
            for live, life in self._lives.items()
            if isinstance(live, LiveCollider) and span(life)
        ]
        links = [
            Link(joint, self._mount(a, joint.frame_a), self._mount(b, joint.frame_b), span(life))
            for (joint, a, b), life in self._ties
            if span(life)
        ]
        states = self._states()
        times = np.array([frame.time for frame in self._frames])
        positions, rotations, speeds = states[..., :3], states[..., 3:7], states[..., 7]
        return Recording(stage.model, run, times, movers, positions, rotations, speeds, parts, links)

    def _mount(self, body: LiveBody | None, local: Pose) -> Mount:
        if body in self._movers:
            return Mount(self._movers[body], local)
        return Mount(WORLD, local if body is None else self._starts[body].compose(local))

    def _states(self) -> NDArray[np.float32]:
        starts = [self._starts[body] for body in self._movers]
        latest = np.array([(*position, *rotation, 0) for position, rotation in starts], np.float32)
        latest = latest.reshape(-1, 8)
        states = np.empty((len(self._frames), *latest.shape), np.float32)
        for index, frame in enumerate(self._frames):
            sound = (np.abs(frame.states) < _LOST / 2).all(axis=1)
            latest[frame.movers[sound]] = frame.states[sound]
            states[index] = latest
        return states


def _kind_of(collider: LiveCollider) -> Kind:
    return "sensor" if collider.model.sensor else collider.body.model.type
