"""Pictures are tested by what they show."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from rig.preview import captions, drawing, palette, png
from rig.preview.drawing import Painter
from rig.preview.focus import Focus
from rig.preview.gif import VIEW_SIZE, write_gif
from rig.preview.render.renderer import Renderer
from rig.preview.render.shot import shot_of
from rig.simulation.results import CheckResult
from tests.preview.runs import COMING_AND_GOING, DROP, PENDULUM, ball, record
from tests.scenes import WEIGHTLESS, block_mesh, box, entity, floor, scene, sphere

SIZE = (320, 180)
ROOM = [
    ([-4, -0.2, -4], [4, 0, 4]),
    ([-4, 4, -4], [4, 4.2, 4]),
    ([-4.2, 0, -4], [-4, 4, 4]),
    ([4, 0, -4], [4.2, 4, 4]),
    ([-4, 0, -4.2], [4, 4, -4]),
    ([-4, 0, 4], [4, 4, 4.2]),
]


class View:
    def __init__(self, document, seconds=1.0, camera=None):
        self.recording = record(document, seconds)
        shot = shot_of(Focus(self.recording), SIZE[0] / SIZE[1])
        self.shot = replace(shot, camera=camera or shot.camera)
        self.camera = self.shot.camera
        self._renderer = Renderer(self.shot, SIZE)

    def pixels(self, frame=0, **options):
        return np.asarray(self._renderer.draw(frame, **options)).astype(int)

    def colour_at(self, point, frame=0, **options):
        column, row = self.camera.pixels(np.array(point, float), SIZE).astype(int)
        assert 0 <= column < SIZE[0] and 0 <= row < SIZE[1]
        return self.pixels(frame, **options)[row, column]


def is_orange(colours):
    red, green, blue = np.moveaxis(np.asarray(colours, int), -1, 0)
    return (red - blue > 80) & (green > 0.5 * red) & (green < red)


def is_blue(colour):
    return colour[2] - colour[0] > 70


def middle_of(mask):
    return np.argwhere(mask).mean(axis=0)[::-1] + 0.5


def kinematic(id, position, collider):
    return entity(id, position, body={"bodyType": "kinematic"}, collider=collider)


@pytest.mark.parametrize("frame", [0, 30, 60])
def test_the_pixels_of_a_ball_are_where_the_ball_is(frame):
    view = View(DROP)
    centre, mask = view.recording.positions[frame, 0], is_orange(view.pixels(frame))
    assert middle_of(mask) == pytest.approx(view.camera.pixels(centre, SIZE), abs=1)
    rim = view.camera.pixels(np.array([centre, centre + 0.5 * view.camera.axes[0]]), SIZE)
    assert mask.sum() == pytest.approx(np.pi * np.ptp(rim[:, 0]) ** 2, rel=0.08)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_shape_hides_the_farther(order):
    camera = View(scene(ball("it", [0, 0, 0], 1), gravity=WEIGHTLESS), 0).camera
    for side in (1, -1):
        shapes = [ball("it", [0, 0, 0]), kinematic("box", (side * 2 * camera.axes[2]).tolist(), box())]
        colour = View(scene(*shapes[::order], gravity=WEIGHTLESS), 0, camera).colour_at([0, 0, 0])
        assert (is_orange(colour), is_blue(colour)) == (side == 1, side == -1)


def test_shapes_that_intersect_each_show_where_they_stick_out():
    view = View(scene(ball("it", [0, 0, 0]), kinematic("slab", [0, 0, 0], box(1.5, 0.05, 1.5))), 0)
    assert is_orange(view.colour_at([0, 0.45, 0]))
    assert is_blue(view.colour_at([0, -0.48, 0]))


def test_a_floor_that_reaches_behind_the_camera_fills_the_picture():
    view = View(scene(entity("floor", [0, -1, 0], collider=box(5000, 1, 5000)), ball("it", [0, 1, 0])))
    assert not (view.pixels() == palette.SKY).all(axis=2).any()


def test_a_body_throws_a_shadow_away_from_the_sun():
    view = View(DROP)
    spot = np.array([0, 3, 0]) - view.camera.sun * 3 / view.camera.sun[1]
    assert view.colour_at(spot, 0).sum() < 0.8 * view.colour_at(spot, 60).sum()


def test_a_sensor_is_seen_through():
    zone = entity("zone", [0, 0, 0], collider=box(1, 1, 1, sensor=True))
    view = View(scene(zone, ball("it", [0, 0, 0], 0.4), gravity=WEIGHTLESS), 0)
    assert is_orange(view.colour_at([0, 0, 0]))
    red, green, _ = view.colour_at([0.7, 0, 0])
    assert green > red + 15


def test_a_trail_marks_the_way_a_body_came():
    view = View(DROP)
    assert view.colour_at([0, 2, 0], 60, trail=60)[2] < view.colour_at([0, 2, 0], 60)[2] - 40


def test_clones_are_drawn_only_while_they_exist():
    view = View(COMING_AND_GOING, 2)
    assert [is_orange(view.colour_at([3, 0.5, 0], frame)) for frame in (80, 100)] == [True, False]
    assert [is_orange(view.colour_at([0, 1.95, 0], frame)) for frame in (55, 63)] == [False, True]


@pytest.mark.parametrize("is_mesh", [False, True])
def test_the_camera_sees_into_a_closed_room(is_mesh):
    walls = [
        entity(f"wall{index}", np.mean(ends, axis=0).tolist(), collider=box(*np.ptp(ends, axis=0) / 2))
        for index, ends in enumerate(ROOM)
    ]
    room = (
        [entity("room", [0, 0, 0], mesh=block_mesh(*ROOM), collider={"kind": "mesh"})] if is_mesh else walls
    )
    view = View(scene(*room, ball("it", [-2, 3, 0], velocity=[4, 0, 1])))
    assert all(is_orange(view.colour_at(view.recording.positions[frame, 0], frame)) for frame in (0, 30, 60))


def test_the_camera_sees_a_body_behind_a_wall():
    view = View(scene(floor(), entity("wall", [0, 3, 1], collider=box(8, 3, 0.1)), ball("it", [0, 1, 0])))
    assert is_orange(view.colour_at([0, 0.5, 0], 60))


def test_a_body_that_falls_out_of_the_world_does_not_drag_the_camera():
    table = entity("table", [0, -0.1, 0], collider=box(2, 0.1, 2))
    view = View(scene(table, ball("stays", [0, 1, 0]), ball("falls", [3, 1, 0])), 5)
    assert view.camera.half_height < 5
    assert is_orange(view.colour_at([0, 0.5, 0], 300))


@pytest.mark.parametrize(("unit", "size"), [("m", 0.005), ("mm", 5), ("m", 300)])
def test_a_body_of_any_size_is_framed_alike(unit, size):
    def share(unit, size):
        ground = entity("floor", [0, -size, 0], collider=box(200 * size, size, 200 * size))
        return is_orange(View(scene(ground, ball("it", [0, size, 0], size), unit=unit), 0).pixels()).mean()

    assert share(unit, size) == pytest.approx(share("m", 1), rel=0.05)
    assert share(unit, size) > 0.03


def test_z_is_up_when_gravity_is_along_it():
    view = View(scene(ball("it", [0, 0, 0]), gravity=[0, 0, -9.81]), 0.6)
    start, end = (middle_of(is_orange(view.pixels(frame))) for frame in (0, 36))
    assert end[0] == pytest.approx(start[0], abs=2)
    assert end[1] > start[1] + 40


def test_joints_and_bodies_without_shapes_are_drawn():
    view = View(PENDULUM)
    assert is_orange(view.colour_at([1, 3, 0]))
    assert view.colour_at([0, 3, 0]).tolist() == list(palette.JOINT)


def test_a_failed_check_is_marked_at_its_time():
    recording = record(DROP, 2)

    def column_of_mark(time):
        run = replace(recording.run, checks=(CheckResult("ball", None, False, "too low", time),))
        plots = np.asarray(png.picture_of(replace(recording, run=run)))[200:600, 1000:]
        return (plots == palette.FAILURE).all(axis=2).sum(axis=0).argmax()

    start, quarter, end = map(column_of_mark, (0, 0.5, 2))
    assert (quarter - start) / (end - start) == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("document", "seconds"),
    [
        (scene(), 1),
        (scene(floor()), 1),
        (DROP, 0),
        (DROP, 0.01),
        (scene(entity("zone", [0, 0, 0], collider=sphere(sensor=True))), 0.2),
        (scene(entity("point", [0, 0, 0], body={}), gravity=WEIGHTLESS), 0.2),
        (scene(ball("\x1b[31m球\n" * 99, [1e5, 0, 0], velocity=[300, 0, 0])), 0.2),
        (scene(entity("gone", [0, 0, 0], body={}, collider=box(), actions=[{"remove": True}])), 0.2),
    ],
)
@pytest.mark.filterwarnings("error")
def test_odd_runs_still_give_pictures(document, seconds, tmp_path):
    recording = record(document, seconds)
    assert png.picture_of(recording).size == png.SIZE
    write_gif(recording, str(tmp_path / "a.gif"))
    with Image.open(tmp_path / "a.gif") as film:
        assert film.width == VIEW_SIZE[0]


def test_the_loop_plays_the_run_in_real_time(tmp_path):
    recording = record(DROP, 1.5)
    write_gif(recording, str(tmp_path / "a.gif"))
    camera = shot_of(Focus(recording), VIEW_SIZE[0] / VIEW_SIZE[1]).camera
    with Image.open(tmp_path / "a.gif") as film:
        assert film.info["loop"] == 0
        film.seek(8)
        centre = recording.positions[recording.frame_at(8 * film.info["duration"] / 1000), 0]
        mask = is_orange(np.asarray(film.convert("RGB"))[: VIEW_SIZE[1]])
    assert middle_of(mask) == pytest.approx(camera.pixels(centre, VIEW_SIZE), abs=3)
    assert (tmp_path / "a.gif").stat().st_size < 500_000


def test_a_scene_in_which_nothing_moves_is_shown_from_three_sides():
    wall = scene(entity("wall", [0, 1, 0], collider=box(2, 1, 0.1)))
    picture = np.asarray(png.picture_of(record(wall, 0.1)))
    row = picture[png.VIEW_AT[1] + png.VIEW_SIZE[1] + 45 : -70, png.MARGIN :][:, : png.VIEW_SIZE[0]]
    front, side, top = (view.max(axis=2) < 225 for view in np.array_split(row, 3, axis=1))
    assert side.any(axis=0).sum() < front.any(axis=0).sum() / 5
    assert 0 < top.any(axis=1).sum() < front.any(axis=1).sum() / 5


def test_the_verdict_counts_the_failed_checks():
    def verdict(*speeds):
        checks = [{"property": "speed", "max": speed} for speed in speeds]
        return captions.verdict_of(record(scene(entity("it", body={}, checks=checks))))[0]

    assert (verdict(1), verdict(1, 99), verdict(99)) == (
        "1 check failed",
        "1 of 2 checks failed",
        "1 check passed",
    )


@pytest.fixture
def system_fonts(monkeypatch):
    def use(*names):
        monkeypatch.setattr(drawing, "SYSTEM_FONTS", names)
        drawing._font_name.cache_clear()

    yield use
    drawing._font_name.cache_clear()


def test_what_no_font_has_is_spelt_out(system_fonts):
    system_fonts("no such font.ttf")
    assert drawing.writable("café 球\n9.8 m/s²") == r"cafe \u7403\n9.8 m/s2"
    assert drawing.width_of(drawing.fitted("long " * 50, 14, 100), 14) <= 100


def test_a_system_font_writes_what_it_has(system_fonts):
    system_fonts("DejaVuSans.ttf")
    if not drawing._installed("DejaVuSans.ttf"):
        pytest.skip("DejaVu Sans is not installed")
    assert drawing.writable("Мяч café 球\u202e") == r"Мяч café \u7403\u202e"
    painter = Painter(Image.new("RGB", (200, 30), "white"))
    width = painter.text((0, 15), "Мяч café", 14)
    assert np.flatnonzero((np.asarray(painter.image) < 128).any(axis=(0, 2)))[-1] == pytest.approx(
        width, abs=3
    )
