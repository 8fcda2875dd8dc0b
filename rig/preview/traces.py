"""Every step of a run as numbers, in the scene's units. Memory stays flat however long the run is."""

import re
import tempfile
import zipfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from rig.document.atomic_writing import replacing
from rig.errors import RigError
from rig.preview.recording import Floats
from rig.simulation.results import Event, Run
from rig.simulation.stage import Stage

NPZ_VERSION = 1

_BODY_HEADER = "time,entity,x,y,z,qx,qy,qz,qw,vx,vy,vz"
_JOINT_HEADER = "time,entity,position,velocity,effort"
_BODY_ARRAYS: dict[str, slice | int] = {
    "position": slice(0, 3),
    "rotation": slice(3, 7),
    "velocity": slice(7, 10),
}
_JOINT_ARRAYS: dict[str, slice | int] = {"joint_position": 0, "joint_velocity": 1, "joint_effort": 2}

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Rows = dict[str, tuple[float, ...]]


def joints_path(path: str) -> Path:
    """Where the joints of a CSV trace go."""
    return Path(path).with_suffix(".joints" + Path(path).suffix)


class CsvTrace:
    def __init__(self, path: str) -> None:
        self._path = path

    def start(self, stage: Stage, steps: int) -> None:
        self._bodies = _CsvFile(Path(self._path), _BODY_HEADER)
        self._joints: _CsvFile | None = None
        self.after_step(stage, ())

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        self._bodies.add(stage.time, _body_rows(stage))
        if self._joints is None and (stage.joints or stage.welds):
            self._joints = _CsvFile(joints_path(self._path), _JOINT_HEADER)
        if self._joints:
            self._joints.add(stage.time, _joint_rows(stage))

    def finish(self, stage: Stage, run: Run) -> None:
        self._bodies.close()
        if self._joints is None and _is_joint_trace(joints_path(self._path)):
            # The rows of an earlier run would pass for this one's.
            self._joints = _CsvFile(joints_path(self._path), _JOINT_HEADER)
        if self._joints:
            self._joints.close()


class NpzTrace:
    def __init__(self, path: str) -> None:
        self._path = path

    def start(self, stage: Stage, steps: int) -> None:
        self._first_step = stage.steps
        self._bodies, self._joints = _Spool(10), _Spool(3)
        self.after_step(stage, ())

    def after_step(self, stage: Stage, events: Sequence[Event]) -> None:
        try:
            self._bodies.add(_body_rows(stage))
            self._joints.add(_joint_rows(stage))
        except OSError as error:
            raise RigError(f"cannot keep the rows for {self._path}: {error.strerror}") from error

    def finish(self, stage: Stage, run: Run) -> None:
        times = map(stage.time_after, range(self._first_step, stage.steps + 1))
        small = {
            "version": np.array(NPZ_VERSION),
            "unit": np.array(stage.model.unit.name),
            "time": np.fromiter(times, np.float64),
            "entity": np.array(list(self._bodies.columns), str),
            "joint": np.array(list(self._joints.columns), str),
        }
        with (
            replacing(self._path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, array in small.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
            self._bodies.move_into(archive, _BODY_ARRAYS)
            self._joints.move_into(archive, _JOINT_ARRAYS)


def _body_rows(stage: Stage) -> Rows:
    unit = stage.model.unit
    rows: Rows = {}
    for id, body in stage.written_bodies().items():
        if body.type != "static":
            position, rotation = stage.pose_of(id)
            rows[id] = (*unit.vector(position), *rotation, *unit.vector(stage.velocities_of(id)[0]))
    return rows


def _joint_rows(stage: Stage) -> Rows:
    states = ((id, stage.joint_state(id)) for id in stage.written_joints())
    return {id: (state.position, state.velocity, state.effort) for id, state in states}


def _is_joint_trace(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_JOINT_HEADER)) == _JOINT_HEADER.encode()
    except OSError:
        return False


def _cell(id: str) -> str:
    """`id` as one CSV cell that neither a spreadsheet nor a terminal acts on."""
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), id)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"') else text


class _CsvFile:
    """Takes the place of `path` when it is closed, and leaves nothing behind if it never is."""

    def __init__(self, path: Path, header: str) -> None:
        self._numbers = ",%.9g" * (header.count(",") - 1) + "\n"
        self._cells: dict[str, str] = {}
        self._sink = self._writing(path)
        next(self._sink)
        self._sink.send(header + "\n")

    def add(self, time: float, rows: Rows) -> None:
        if self._cells.keys() != rows.keys():
            self._cells = {id: _cell(id) for id in rows}
        start = f"{time:.12g},"
        self._sink.send("".join([start + self._cells[id] + self._numbers % row for id, row in rows.items()]))

    def close(self) -> None:
        next(self._sink, None)

    @staticmethod
    def _writing(path: Path) -> Generator[None, str | None, None]:
        with replacing(path) as file:
            while (text := (yield)) is not None:
                file.write(text.encode())


class _Spool:
    """Rows by step, kept on disk until it is known how many entities there were."""

    def __init__(self, width: int) -> None:
        self.columns: dict[str, int] = {}
        self._width = width
        self._steps = 0
        self._file: IO[bytes] = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115  # lives for the run

    def add(self, rows: Rows) -> None:
        table = [(self.columns.setdefault(id, len(self.columns)), *row) for id, row in rows.items()]
        self._file.write(len(rows).to_bytes(4) + np.array(table, np.float64).tobytes())
        self._steps += 1

    def move_into(self, archive: zipfile.ZipFile, arrays: dict[str, slice | int]) -> None:
        with self._file:
            for name, fields in arrays.items():
                shape = (self._steps, len(self.columns), *np.empty(self._width)[fields].shape)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(member, header)
                    for table in self._tables():
                        member.write(table[:, fields].astype("<f8").tobytes())

    def _tables(self) -> Iterator[Floats]:
        """For each step, a row for every entity: NaN for those that did not exist."""
        self._file.seek(0)
        for _ in range(self._steps):
            size = int.from_bytes(self._file.read(4)) * (self._width + 1) * 8
            rows = np.frombuffer(self._file.read(size)).reshape(-1, self._width + 1)
            table = np.full((len(self.columns), self._width), np.nan)
            table[rows[:, 0].astype(int)] = rows[:, 1:]
            yield table
