"""The resolved values of a shape and its body, in the scene's unit."""

from collections.abc import Iterator

import numpy as np

from rig.geometry.shapes import Box, Capsule, Cylinder, Shape, Sphere
from rig.geometry.vectors import scaled
from rig.model.bodies import Body
from rig.model.colliders import ALL_LAYERS, Collider
from rig.model.units import Unit
from rig.preview.recording import WORLD, Recording
from rig.text import number_text

Row = tuple[str, str]


def readout(recording: Recording, id: str, frame: int) -> list[Row]:
    """Empty if the recording has neither a collider nor a moving body with this id."""
    unit = recording.model.unit
    rows = [row for row, part in enumerate(recording.parts) if part.id == id]
    rows.sort(key=lambda row: frame not in recording.parts[row].frames)
    if rows:
        part = recording.parts[rows[0]]
        mover, position = part.mount.mover, recording.part_poses(frame)[0][rows[0]]
        body = recording.model.bodies.get(part.collider.body or "")
        own = list(_collider_rows(part.collider, unit))
    else:
        mover = next((row for row, each in enumerate(recording.movers) if each.body.id == id), WORLD)
        if mover == WORLD:
            return []
        position, body, own = recording.positions[frame, mover], None, [("shape", "none")]
    state = [("position", f"{unit.vector_text(scaled(np.asarray(position).tolist(), 1))} {unit.name}")]
    if mover != WORLD:
        body = body or recording.movers[mover].body
        state.append(("speed", unit.speed_text(round(float(recording.speeds[frame, mover]), 5))))
    return [*state, *_body_rows(body, id, recording), *own]


def _body_rows(body: Body | None, id: str, recording: Recording) -> Iterator[Row]:
    if body is None:
        yield "body", "none, so it is static"
        return
    yield "body", body.type + ("" if body.id == id else f' "{body.id}"')
    if body.type == "dynamic":
        unit = recording.model.unit
        yield "mass", f"{number_text(body.mass)} kg"
        yield "gravity", f"{unit.vector_text(body.acceleration(recording.model.gravity))} {unit.name}/s²"


def _collider_rows(collider: Collider, unit: Unit) -> Iterator[Row]:
    surface = collider.surface
    yield "sensor" if collider.sensor else "shape", _shape_text(collider.shape, unit)
    if not collider.sensor:
        yield "material", surface.material.id if surface.material else "none"
        yield "friction", f"{number_text(surface.friction)} ({surface.friction_combine})"
        yield "restitution", f"{number_text(surface.restitution)} ({surface.restitution_combine})"
    mask = "all" if collider.mask == ALL_LAYERS else str(collider.mask)
    yield "layer, mask", f"{collider.layer}, {mask}"


def _shape_text(shape: Shape, unit: Unit) -> str:
    match shape:
        case Sphere():
            size = f"radius {unit.length_text(shape.radius)}"
        case Box():
            size = f"half extents {unit.vector_text(shape.half_extents)} {unit.name}"
        case Capsule() | Cylinder():
            size = f"radius {unit.length_text(shape.radius)}, height {unit.length_text(shape.height)}"
        case _:
            size = f"{len(shape.mesh.triangles):,} triangles"
    return f"{shape.kind}, {size}"
