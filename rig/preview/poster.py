"""The `.png` preview: one picture that tells a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from rig.document.writing import replacing
from rig.preview import captions, palette
from rig.preview.camera import camera_fitting
from rig.preview.chart import Chart, draw_badge
from rig.preview.lettering import fitted, width_of, wrapped
from rig.preview.recording import Recording
from rig.preview.renderer import Renderer
from rig.preview.sheet import Sheet
from rig.preview.shot import Shot, shot_of
from rig.preview.survey import Survey
from rig.simulation.results import CheckResult

SIZE = (1440, 856)
MARGIN = 24
#: The top left corner and the size of the main view.
VIEW_AT, VIEW_SIZE = (MARGIN, 76), (936, 540)

_MOMENTS = 3
#: In place of moments when nothing moves: the azimuth and elevation of each view, in degrees.
_SIDES = {"front": (0, 8), "side": (90, 8), "top": (0, 89)}
_SMALL_SIZE, _GAP = (306, 177), 9
_COLUMN = VIEW_AT[0] + VIEW_SIZE[0] + 28  # where the plots begin
_MOST_CHECKS = 6
_CHECK_SIZE, _CHECK_LINE = 14, 19
_MOST_GHOSTS = 7


def write_poster(recording: Recording, path: str) -> None:
    image = poster_of(recording)
    with replacing(path) as file:
        image.save(file, "PNG", compress_level=3)


def poster_of(recording: Recording) -> Image.Image:
    survey = Survey(recording)
    shot = shot_of(survey, VIEW_SIZE[0] / VIEW_SIZE[1])
    sheet = Sheet(Image.new("RGB", SIZE, palette.PAPER))
    _draw_heading(sheet, recording)
    sheet.image.paste(_main_view(shot), VIEW_AT)
    changes = recording.movers or not survey.is_still.all()
    for index, (tag, image) in enumerate(_moments(shot) if changes else _sides(shot)):
        captions.draw_tag(Sheet(image), (6, 6), tag, 13)
        sheet.image.paste(image, (MARGIN + index * (_SMALL_SIZE[0] + _GAP), VIEW_AT[1] + VIEW_SIZE[1] + _GAP))
    captions.draw_legend(sheet, shot, (MARGIN, SIZE[1] - 27), 15)
    checks = sorted(recording.run.checks, key=lambda check: check.passed)
    bottom = _draw_checks(sheet, checks)
    failures = [check for check in checks[:_MOST_CHECKS] if not check.passed]
    chart = Chart(sheet, survey, (_COLUMN, VIEW_AT[1], SIZE[0] - MARGIN, bottom))
    chart.draw(failures)
    return sheet.image


def _draw_heading(sheet: Sheet, recording: Recording) -> None:
    run, y = recording.run, 40
    moving = sum(mover.body.type != "static" for mover in recording.movers)
    counts = [(moving, "moving body", "moving bodies"), (len(recording.parts), "collider", "colliders")]
    counts += [(len(recording.links), "joint", "joints"), (len(run.events), "event", "events")]
    facts = [f"{run.seconds:.4g} s"]
    facts += [f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count]
    facts += [] if run.host == "reference" else [f"host {run.host}"]
    facts += [] if run.seed is None else [f"seed {run.seed}"]
    width = sheet.text((MARGIN, y + 9), fitted(captions.title_of(recording), 26, 480), 26, anchor="ls")
    sheet.text((MARGIN + width + 20, y + 9), " · ".join(facts), 16, palette.FAINT_INK, "ls")
    if verdict := captions.verdict_of(recording):
        text, colour = verdict
        left, right = SIZE[0] - MARGIN - width_of(text, 16) - 28, SIZE[0] - MARGIN
        sheet.pill((left, y - 15, right, y + 15), colour, 15)
        sheet.text(((left + right) / 2, y), text, 16, palette.PAPER, "mm")


def _main_view(shot: Shot) -> Image.Image:
    """The end of the run, with the way there."""
    recording = shot.survey.recording
    last = len(recording.times) - 1
    sheet = Sheet(Renderer(shot, VIEW_SIZE).draw(last, last, _ghosts(shot.survey)))
    captions.draw_tag(sheet, (10, 10), captions.time_text(recording, last), 15)
    if recording.parts or recording.movers:
        captions.draw_scale(sheet, shot, VIEW_SIZE)
        captions.draw_names(sheet, shot, last)
    else:
        middle = (VIEW_SIZE[0] / 2, VIEW_SIZE[1] / 2)
        sheet.text(middle, "This scene has no colliders and no bodies.", 20, palette.FAINT_INK, "mm")
    return sheet.image


def _ghosts(survey: Survey) -> list[tuple[int, int]]:
    """Earlier places of the featured bodies, from the first on, spread out so that none overlaps another."""
    ghosts = []
    for mover in survey.featured:
        frames = np.flatnonzero(survey.followed[:, mover])
        path = survey.centres[:, mover]
        extent = float(np.linalg.norm(np.ptp(path[frames], axis=0))) if len(frames) else 0.0
        room = max(2.6 * survey.radii[mover], extent / max(_MOST_GHOSTS - len(survey.featured), 2))
        frames = frames[np.linalg.norm(path[frames] - path[-1], axis=1) > 1.5 * survey.radii[mover]]
        for _ in range(_MOST_GHOSTS):
            if len(frames):
                ghosts.append((mover, int(frames[0])))
                others = np.linalg.norm(path[frames, None] - path[[frames[0], -1]], axis=2).min(axis=1)
                frames = frames[others > room]
    return ghosts


def _moments(shot: Shot) -> Iterator[tuple[str, Image.Image]]:
    renderer, frames = Renderer(shot, _SMALL_SIZE), shot.survey.moments(_MOMENTS + 1)[:-1]
    for earlier, frame in zip([frames[0], *frames], frames, strict=False):
        yield captions.time_text(shot.survey.recording, frame), renderer.draw(frame, frame - earlier)


def _sides(shot: Shot) -> Iterator[tuple[str, Image.Image]]:
    for name, angles in _SIDES.items():
        camera = camera_fitting(shot.survey.subject, shot.survey.up, *angles, _SMALL_SIZE[0] / _SMALL_SIZE[1])
        yield name, Renderer(replace(shot, camera=camera), _SMALL_SIZE).draw(0)


def _draw_checks(sheet: Sheet, checks: Sequence[CheckResult]) -> float:
    """Lists them at the foot of the right column, and returns where the room above them ends."""
    width = SIZE[0] - MARGIN - _COLUMN - 28
    entries = [(check, _lines_of(check, width)) for check in checks[:_MOST_CHECKS]]
    more = len(checks) - len(entries)
    bottom = SIZE[1] - 16
    top = y = bottom - sum(len(lines) * _CHECK_LINE + 5 for _, lines in entries) - _CHECK_LINE * bool(more)
    for number, (check, lines) in enumerate(entries, 1):
        x, y = _COLUMN + 10, y + _CHECK_LINE // 2
        if check.passed:
            sheet.lines([[(x - 6, y), (x - 2, y + 4), (x + 6, y - 5)]], palette.SUCCESS, 2.2)
        else:
            draw_badge(sheet, (x, y), number)
        for row, line in enumerate(lines):
            colour = palette.FAINT_INK if check.passed else palette.INK
            sheet.text((x + 18, y + row * _CHECK_LINE), line, _CHECK_SIZE, colour)
        y += len(lines) * _CHECK_LINE + 5 - _CHECK_LINE // 2
    if more:
        sheet.text((_COLUMN + 28, y + 9), f"and {more:,} more", _CHECK_SIZE, palette.FAINT_INK)
    return top - (14 if checks else 0)


def _lines_of(check: CheckResult, width: float) -> list[str]:
    if check.passed:
        return wrapped(check.name or check.statement, _CHECK_SIZE, width, 1)
    title = [fitted(check.name, _CHECK_SIZE, width)] if check.name else []
    return title + wrapped(check.message, _CHECK_SIZE, width, 2)
