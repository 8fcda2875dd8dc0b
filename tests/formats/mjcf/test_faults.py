"""Findings stand at their place in an MJCF file, in its words."""

import os
import subprocess
import sys

import mujoco
import pytest

import rig
from tests.formats.mjcf.models import BALL, FLOOR, model
from tests.formats.models import mesh_file
from tests.scenes import CUBE_MESH


def only_finding(path):
    (found,) = rig.validate(path).findings
    return found


def marked(found):
    return found.excerpt.text[found.excerpt.start : found.excerpt.end]


@pytest.mark.parametrize(
    ("body", "mark", "words"),
    [
        ('<geom sze="1"/>', '"1"', "unrecognized attribute"),
        ('<geom size="1,5"/>', '"1,5"', "decimal points"),
        ('<geom size="-1"/>', '"-1"', "must be positive"),
        ('<geom size="1" pos="0 nan 0"/>', '"0 nan 0"', "holds nan"),
        ('<geom type="plane" size="inf 1 1"/>', '"inf 1 1"', "holds inf"),
        ('<geom size="1" type="cube"/>', '"cube"', "invalid keyword"),
        ("<body><joint/></body>", "<body>", "<inertial>"),
        ("<gem/>", "<gem/>", "<gem>"),
        ('<geom name="rock" size="1"/><camera target="rocks"/>', '"rocks"', "rock"),
        ('<include file="gone.xml"/>', '"gone.xml"', "no file"),
        ('<include file="m.xml"/>', '"m.xml"', "including itself"),
        ('<include file="../../../x.xml"/>', '"../../../x.xml"', "outside the project"),
        ('<include file="https://example.invalid/x.xml"/>', '"https://example.invalid/x.xml"', "URL"),
        ('<replicate count="999999999"><site/></replicate>', '"999999999"', "100,000"),
    ],
)
def test_a_fault_is_at_its_place(write, body, mark, words):
    found = only_finding(write(model(f"\n{body}"), "m.xml"))
    assert (found.severity, found.line, marked(found)) == ("error", 4, mark)
    assert words in f"{found.message} {found.hint}"


def test_findings_point_into_included_and_attached_files(write):
    write(model(FLOOR + '<include file="parts/ball.xml"/>'), "m.xml")
    part = write(f"<mujoco>\n\n{BALL.replace('0 0 1', '0 0 0.05')}</mujoco>", "parts/ball.xml")
    found = only_finding(part.parent.parent / "m.xml")
    assert (found.rule, found.path, found.line, marked(found)) == (
        "initial-overlap",
        str(part),
        3,
        '"0 0 0.05"',
    )
    assets = '<asset><model name="toy" file="parts/toy.xml"/></asset>'
    path = write(model('<attach model="toy" body="ball" prefix="a-"/>', assets), "m.xml")
    write(model(BALL), "parts/toy.xml")
    assert "a-ball" in rig.resolve(path).bodies
    for fault in ('size="0"', 'sise="1"'):
        toy = write(model(BALL.replace('size="0.1"', fault)), "parts/toy.xml")
        assert (only_finding(path).path, only_finding(path).line) == (str(toy), 3)


def test_a_value_of_a_default_class_is_reported_there_once(write):
    links = '<body><joint/><geom size="0.1"/></body><body pos="1 0 0"><joint/><geom size="0.1"/></body>'
    found = only_finding(write(model(links, '<default><joint range="-1.57 1.57"/></default>'), "m.xml"))
    assert (found.rule, found.line, found.count) == ("limits-in-radians", 5, 2)
    assert 'angle="radian"' in found.hint


def test_angles_are_in_the_compilers_unit(write):
    link = '<body><joint name="j" range="-0.5 0.5"/><geom size="0.1"/></body>'
    rest = '<compiler angle="radian"/><actuator><position joint="j" ctrlrange="1 2"/></actuator>'
    assert 'to 1, outside its range of "-0.5 0.5"' in only_finding(write(model(link, rest), "m.xml")).message


def test_meshes_are_found_under_meshdir_and_a_bad_one_is_named(write):
    assets = '<compiler meshdir="shapes"/>\n<asset><mesh file="cube.stl"/></asset>'
    path = write(model('<geom type="mesh" mesh="cube"/>', assets), "m.xml")
    assert "no file" in only_finding(path).message
    write(mesh_file(CUBE_MESH, "stl"), "shapes/cube.stl")
    assert not rig.validate(path).findings
    write(b"\0" * 90, "shapes/cube.stl")
    assert "cube.stl" in only_finding(path).message and only_finding(path).line == 6


@pytest.mark.parametrize("text", ["secret", "<project><secret/></project>", "<project><secret></project>"])
def test_no_line_of_a_foreign_file_is_shown(write, text):
    write(text, "other.xml")
    assert only_finding(write(model('<include file="other.xml"/>'), "m.xml")).excerpt is None


def test_a_folder_passes_over_other_xml_and_over_parts(write, cli):
    write("<project/>", "pom.xml")
    write(f"<mujoco>{FLOOR}</mujoco>", "floor.xml")
    write(model('<include file="floor.xml"/>'), "m.xml")
    assert "1 file" in cli("validate", ".", "--formats", "mjcf").output
    assert "<mujoco>" in cli("validate", "pom.xml", status=1).output


@pytest.mark.parametrize(
    ("corner", "encoding", "cause"), [("1,5", "utf-8", "decimal commas"), ("1.5", "utf-16", "UTF-8")]
)
def test_a_mesh_that_mujoco_misreads_gets_its_cause(write, tmp_path, corner, encoding, cause):
    mesh = f"v 0 0 0\nv {corner} 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"
    (tmp_path / "m.obj").write_text(mesh, encoding=encoding)
    path = write(model('<geom type="mesh" mesh="m"/>', '<asset><mesh file="m.obj"/></asset>'), "m.xml")
    (found,) = rig.validate(path).findings
    assert found.line == 5 and cause in f"{found.message} {found.hint}"


@pytest.mark.parametrize(("value", "rules"), [("true", []), ("yes", ["invalid-file"])])
def test_a_setting_that_rig_switches_off_must_still_be_valid(write, value, rules):
    path = write(model(BALL, f'<compiler fusestatic="{value}"/>'), "m.xml")
    assert [each.rule for each in rig.validate(path).findings] == rules


def test_what_the_program_prints_while_a_model_compiles_is_kept(write, capfd, monkeypatch):
    compile = mujoco.MjSpec.compile

    def printing(spec, **options):
        os.write(2, b"from another thread")
        return compile(spec, **options)

    monkeypatch.setattr(mujoco.MjSpec, "compile", printing)
    rig.validate(write(model(BALL), "m.xml"))
    assert capfd.readouterr().err == "from another thread"


def test_mujoco_prints_and_writes_nothing_and_runs_no_plugin(write, tmp_path):
    rest = """<extension><plugin plugin="not.installed"/></extension>
      <custom><numeric name="n" data="nan"/></custom>"""
    write(model(BALL.replace("<freejoint/>", '<freejoint/><plugin plugin="not.installed"/>'), rest), "m.xml")
    code = "import rig; assert [each.rule for each in rig.validate('m.xml').findings] == ['not-read']"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [each.name for each in tmp_path.iterdir()] == ["m.xml"]
