"""What the viewer's panel says about the files, the run and the selection."""

from rig.document.values import shown
from rig.preview import palette
from rig.preview.captions import verdict_of
from rig.preview.recording import Recording
from rig.preview.web import markup
from rig.simulation.results import Run
from rig.viewer.editor import Editor
from rig.viewer.readout import readout
from rig.viewer.workbench import Workbench


def status_html(bench: Workbench, editor: Editor) -> str:
    notes: list[tuple[str | None, palette.Colour]] = [(bench.fault, palette.FAILURE)]
    if bench.is_broken:
        shown_instead = "This is the last version that ran." if bench.good else "Waiting for a save."
        notes.append((f"The scene has errors. {shown_instead}", palette.FAILURE))
    if bench.is_outdated:
        text = "The file has changed on disk. This is your edited version: save a copy, or discard the edits."
        notes.append((text, palette.FAILURE))
    elif bench.has_edits and bench.is_scenario:
        notes.append(("Unsaved edits. A scenario is not written to, but a copy can be.", markup.WARNING))
    elif bench.has_edits:
        notes.append(("Unsaved edits.", markup.WARNING))
    notes += [(editor.refusal, palette.FAILURE), (editor.notice, palette.SUCCESS)]
    return markup.block(*(markup.entry(colour, markup.line(text, colour)) for text, colour in notes if text))


def file_buttons(bench: Workbench) -> tuple[str, ...]:
    if not bench.has_edits:
        return ()
    return "Save a copy" if bench.is_outdated or bench.is_scenario else "Save", "Undo", "Discard edits"


def results_html(bench: Workbench, run: Run | None, recording: Recording | None) -> str:
    """`run` is None until it has ended."""
    if bench.is_broken:
        return markup.block(markup.findings_html(bench.findings))
    if run is not None and not run.state_hash:
        stale = " What is shown is an earlier version." if recording else ""
        refusal = markup.line(f"The scene cannot run.{stale}", palette.FAILURE, bold=True)
        return markup.block(refusal, markup.findings_html(run.findings))
    legend = markup.legend(part.kind for part in recording.parts) if recording else ""
    if run is None:
        running = markup.line("Running…", palette.FAINT_INK)
        return markup.block(legend, running, markup.findings_html(bench.findings))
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
        markup.line(id, bold=True), markup.table(rows), note and markup.line(note, palette.FAINT_INK)
    )
