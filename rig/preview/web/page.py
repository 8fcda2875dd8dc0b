"""The `.html` preview: one file that plays a run, with orbit and a timeline, and needs no network."""

import re

import numpy as np

from rig.document.atomic_writing import write_file
from rig.preview import palette
from rig.preview.captions import title_of, verdict_of
from rig.preview.recording import Recording
from rig.preview.web import markup
from rig.preview.web.player import Player
from rig.preview.web.server import CONTENT_POLICY
from rig.preview.web.window import open_window

_FRAME_RATE = 60
_FEWEST_FRAMES = 120
_CAPTION_STYLE = (
    "position:fixed;top:12px;left:12px;z-index:5;max-width:320px;max-height:60vh;overflow:auto;"
    "padding-top:6px;border-radius:6px;background:#fffd;font-family:Inter,system-ui,sans-serif"
)


def write_page(recording: Recording, path: str) -> None:
    with open_window() as window:
        player = Player(window, recording)
        window.aim(player.camera)
        player.show(0)
        serializer = window.server.get_scene_serializer()
        frames = _frames_of(recording)
        for frame, wait in zip(frames[1:], np.diff(recording.times[frames]).tolist(), strict=True):
            serializer.insert_sleep(wait)
            player.draw(frame)
        page = serializer.as_html()
    write_file(path, _with_caption(page, recording).encode())


def _frames_of(recording: Recording) -> list[int]:
    """The frames to play: no more in a second than a screen can show."""
    times = recording.times
    count = min(len(times), max(round((times[-1] - times[0]) * _FRAME_RATE) + 1, _FEWEST_FRAMES))
    frames: list[int] = np.linspace(0, len(times) - 1, count).round().astype(int).tolist()
    return frames


def _with_caption(page: str, recording: Recording) -> str:
    head = (
        f"<title>{markup.escaped(title_of(recording))}</title>"
        f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">'
    )
    page = re.sub("<title>.*?</title>", lambda _: head, page, count=1)
    before, end, after = page.rpartition("</body>")
    return f'{before}<div style="{_CAPTION_STYLE}">{_caption(recording)}</div>{end}{after}'


def _caption(recording: Recording) -> str:
    run, verdict = recording.run, verdict_of(recording)
    details = markup.checks_html(run.checks) + markup.findings_html(run.findings)
    if details:
        text, colour = verdict or ("findings of the run", palette.INK)
        summary = f'<summary style="color:rgb{colour};cursor:pointer">{markup.escaped(text)}</summary>'
        details = f"<details{'' if run.ok else ' open'}>{summary}{details}</details>"
    kinds = [collider.kind for collider in recording.colliders]
    return markup.block(markup.line(title_of(recording), bold=True), markup.legend(kinds), details)
