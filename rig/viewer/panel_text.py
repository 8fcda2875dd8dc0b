"""What the viewer's panel says about the files, the run and the selection."""

from collections.abc import Iterable, Iterator

from rig.document.values import shown
from rig.geometry.shapes import Box, Capsule, Cylinder, Shape, Sphere
from rig.model.bodies import Body
from rig.model.colliders import ALL_LAYERS, Collider, layer_numbers
from rig.model.units import Unit
from rig.preview import palette
from rig.preview.captions import verdict_of
from rig.preview.recording import WORLD, Recording
from rig.preview.web import markup
from rig.simulation.results import Run
from rig.text import number_text
from rig.viewer.editor import Editor
from rig.viewer.workspace import Workspace

_Row = tuple[str, str]


def status_html(workspace: Workspace, editor: Editor) -> str:
    notes: list[tuple[str | None, palette.Colour]] = [(workspace.fault, palette.FAILURE)]
    if workspace.is_broken:
        shown_instead = "This is the last version that ran." if workspace.runnable else "Waiting for a save."
        notes.append((f"The scene has errors. {shown_instead}", palette.FAILURE))
    if workspace.is_outdated:
        text = "The file has changed on disk. This is your edited version: save a copy, or discard the edits."
        notes.append((text, palette.FAILURE))
    elif workspace.has_edits and workspace.is_read_only:
        notes.append(("Unsaved edits. This file is not written to, but a copy can be.", palette.WARNING))
    elif workspace.has_edits:
        notes.append(("Unsaved edits.", palette.WARNING))
    notes += [(editor.refusal, palette.FAILURE), (editor.notice, palette.SUCCESS)]
    return markup.block(*(markup.entry(colour, markup.line(text, colour)) for text, colour in notes if text))


def file_buttons(workspace: Workspace) -> tuple[str, ...]:
    if not workspace.has_edits:
        return ()
    save = "Save a copy" if workspace.is_outdated or workspace.is_read_only else "Save"
    return save, "Undo", "Discard edits"


def results_html(workspace: Workspace, run: Run | None, recording: Recording | None) -> str:
    """`run` is None until it has ended."""
    if workspace.is_broken:
        return markup.block(markup.findings_html(workspace.findings))
    if run is not None and not run.state_hash:
        stale = " What is shown is an earlier version." if recording else ""
        refusal = markup.line(f"The scene cannot run.{stale}", palette.FAILURE, bold=True)
        return markup.block(refusal, markup.findings_html(run.findings))
    legend = markup.legend(each.kind for each in recording.colliders) if recording else ""
    if run is None:
        running = markup.line("Running…", palette.FAINT_INK)
        return markup.block(legend, running, markup.findings_html(workspace.findings))
    verdict = verdict_of(recording) if recording else None
    return markup.block(
        legend,
        markup.line(*verdict, bold=True) if verdict else "",
        markup.checks_html([check for check in run.checks if not check.passed]),
        markup.findings_html(run.findings),
        markup.checks_html([check for check in run.checks if check.passed]),
        "" if run.findings else markup.line("No findings.", palette.FAINT_INK),
    )


def selection_html(editor: Editor, recording: Recording | None, frame: int) -> str:
    id = editor.selected
    if id is None or recording is None or not (rows := readout(recording, id, frame)):
        return markup.block(markup.line("Click a shape to see and edit it.", palette.FAINT_INK))
    node, note = recording.model.nodes.get(id), ""
    if node is None:
        note = "A spawner made this clone, so the file does not hold it."
    elif node.is_copy:
        note = f"A copy of {shown(node.entity.id)}: its fields change every copy."
    return markup.block(
        markup.line(id, bold=True), _table(rows), note and markup.line(note, palette.FAINT_INK)
    )


def readout(recording: Recording, id: str, frame: int) -> list[_Row]:
    """The resolved values of a collider or a moving body, in the scene's unit. Empty if there is neither."""
    unit = recording.model.unit
    rows = [row for row, collider in enumerate(recording.colliders) if collider.id == id]
    rows.sort(key=lambda row: frame not in recording.colliders[row].frames)
    if rows:
        collider = recording.colliders[rows[0]]
        index, position = collider.mount.body, recording.collider_poses(frame)[0][rows[0]]
        body = recording.model.bodies.get(collider.model.body or "")
        own = list(_collider_rows(collider.model, unit))
    else:
        index = next((row for row, each in enumerate(recording.bodies) if each.model.id == id), WORLD)
        if index == WORLD:
            return []
        position, body, own = recording.positions[frame, index], None, [("shape", "none")]
    state = [("position", f"{unit.vector_text(tuple(position.tolist()))} {unit.name}")]
    if index != WORLD:
        body = body or recording.bodies[index].model
        state.append(("speed", unit.speed_text(round(float(recording.speeds[frame, index]), 5))))
    return [*state, *_body_rows(body, id, recording), *own]


def _body_rows(body: Body | None, id: str, recording: Recording) -> Iterator[_Row]:
    if body is None:
        yield "body", "none, so it is static"
        return
    yield "body", body.type + ("" if body.id == id else f' "{body.id}"')
    if body.type == "dynamic":
        unit = recording.model.unit
        yield "mass", f"{number_text(body.mass)} kg"
        yield "gravity", f"{unit.vector_text(body.acceleration(recording.model.gravity))} {unit.name}/s²"


def _collider_rows(collider: Collider, unit: Unit) -> Iterator[_Row]:
    surface = collider.surface
    yield "sensor" if collider.sensor else "shape", _shape_text(collider.shape, unit)
    if not collider.sensor:
        yield "material", surface.material.id if surface.material else "none"
        yield "friction", f"{number_text(surface.friction)} ({surface.friction_combine})"
        yield "restitution", f"{number_text(surface.restitution)} ({surface.restitution_combine})"
    mask = "all" if collider.mask == ALL_LAYERS else str(collider.mask)
    layers = " + ".join(map(str, layer_numbers(collider.layers))) or "none"
    yield "layer, mask", f"{layers}, {mask}"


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


def _table(rows: Iterable[_Row]) -> str:
    name_style = f"color:rgb{palette.FAINT_INK};padding:0 10px 0 0;white-space:nowrap;vertical-align:top"
    cells = (
        f'<tr><td style="{name_style}">{markup.escaped(a)}</td><td>{markup.escaped(b)}</td></tr>'
        for a, b in rows
    )
    return f'<table style="border-collapse:collapse;font-size:inherit">{"".join(cells)}</table>'
