import json
import subprocess
import zipfile

import pytest

from tests.lint.samples import scenario, with_unused_field
from tests.scenes import box, entity, scene, sphere

BEFORE = scene(*(with_unused_field(f"é{n}") for n in range(30)))
AFTER = scene(*(entity(f"é{n}", collider=sphere()) for n in range(30)))


def saved(document):
    text = json.dumps(document, indent="\t", ensure_ascii=False)
    return text.replace("0.5", "0.500").replace("\n", "\r\n")


def hinged(**limits):
    joint = {"kind": "hinge", "a": "door", "b": None, "anchorA": [0, 0, 0], "anchorB": [0, 0, 0], **limits}
    return scene(entity("door", body={}, collider=box()), entity("hinge", joint=joint))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_repeat_is_fixed_and_no_other_byte_changes(write, files, encoding):
    path = write(saved(BEFORE).encode(encoding))
    (file,) = files(path, "--fix", "--fail-on", "warning")
    assert file["fixed"] and path.read_bytes() == saved(AFTER).encode()
    assert not files(path, "--fix")[0]["fixed"]


def test_an_unsafe_fix_must_be_asked_for(write, cli):
    path = write(hinged(min=30, max=-30))
    assert "--unsafe-fixes" in cli("validate", path, "--fix", status=1).stdout
    assert json.loads(path.read_text()) == hinged(min=30, max=-30)
    cli("validate", path, "--fix", "--unsafe-fixes")
    assert json.loads(path.read_text()) == hinged(min=-30, max=30)


def test_a_silenced_finding_is_not_fixed(write, files):
    assert not files(write(BEFORE), "--fix", "--ignore", "unused-shape-field")[0]["fixed"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_diff_changes_nothing_and_applies(write, cli, encoding):
    path = write(saved(BEFORE).encode(encoding))
    diff = cli("validate", path, "--fix", "--diff").stdout_bytes
    assert path.read_bytes() == saved(BEFORE).encode(encoding)
    subprocess.run(["git", "apply"], input=diff, cwd=path.parent, check=True, capture_output=True)
    assert path.read_bytes() == saved(AFTER).encode()


def test_a_package_keeps_its_assets(tmp_path, cli):
    with zipfile.ZipFile(tmp_path / "a.rigz", "w") as package:
        package.writestr("a.rig", saved(BEFORE))
        package.writestr("data/a.bin", b"\0\1")
    cli("validate", "a.rigz", "--fix")
    with zipfile.ZipFile(tmp_path / "a.rigz") as package:
        assert (package.read("a.rig").decode(), package.read("data/a.bin")) == (saved(AFTER), b"\0\1")


def test_a_scenario_is_fixed_and_its_scene_is_not(write, cli):
    level = write(scene(with_unused_field()), "level.json")
    test = write(scenario("level.json", new={"rig.sim.collider": sphere(height=1)}), "test.json")
    cli("validate", test, "--fix")
    assert "height" in level.read_text() and "height" not in test.read_text()


def test_a_failed_write_keeps_the_file_and_its_findings(write, files, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = write(BEFORE)
    monkeypatch.setattr("os.fsync", full)
    (file,) = files(path, "--fix", status=2)
    assert "No space" in file["error"] and file["findings"] and not file["fixed"]
    assert json.loads(path.read_text()) == BEFORE and list(path.parent.iterdir()) == [path]


def test_a_scenario_does_not_report_what_was_just_fixed_in_its_scene(cli, write, tmp_path):
    write(scene(entity("it", collider=sphere(height=1))), "levels/one.json")
    write(scenario("one.json"), "levels/a-test.json")
    assert "no findings" in cli("validate", tmp_path / "levels", "--fix").stdout
