"""What holds for every format but Rig's own, shown with a toy one: `ball NAME MASS` or `twins NAME MASS`."""

import json
import re
from dataclasses import replace

import pytest

import rig
from rig.document.document import Document
from rig.document.source import SourceFile, Span, SpanTable
from rig.formats import reading
from rig.formats.reading import Reader
from tests.scenes import entity, scene, sphere


class ToyDialect:
    tolerated = ("impossible-inertia",)

    def reword(self, found, value):
        if found.rule == "implausible-density":
            return None
        return replace(found, message=found.message.replace("mass", "heft"))


def read_toy(data, path, files):
    sources, entities = [SourceFile(path, data.decode())], []
    spans = {"": Span(sources[0])}
    for source in sources:
        for line in re.finditer(r"(?m)^(\w+) (\S+) ?(\S*)$", source.text):
            if line[1] == "include":
                other = f"{files.options.packages.get('parts', '.')}/{line[2]}"
                sources.append(SourceFile(other, files.read_bytes(other).decode()))
                continue
            for copy in range(2 if line[1] == "twins" else 1):
                spans[f"/entities/{len(entities)}"] = Span(source, *line.span())
                place, body = (9 * len(entities), 0, 0), {"mass": float(line[3])}
                entities.append(entity(line[2] + "'" * copy, place, body=body, collider=sphere()))
    value = scene(*entities, entity("host", extra={"x.rigsim.host": {"name": "godot"}}))
    return Document(sources[0], value, SpanTable(spans), included=tuple(sources[1:]), dialect=ToyDialect())


@pytest.fixture(autouse=True)
def toy_format(monkeypatch, tmp_path):
    toy = Reader("toy", (".toy",), read_toy, format="toy", is_scene=lambda head, path: b"ball" in head)
    monkeypatch.setattr(reading, "READERS", [*reading.READERS, toy])
    monkeypatch.chdir(tmp_path)


def checked(cli, *arguments, status=0):
    report = json.loads(cli("validate", *arguments, "--format", "json", status=status).stdout)
    return sorted(file["path"] for file in report["files"])


def test_a_value_is_reported_once_in_the_formats_words_however_often_it_is_used(write):
    (found,) = rig.validate(write("ball dense 1e9\ntwins bad -1", "a.toy")).findings
    assert (found.line, found.count, found.fix) == (2, 2, None)
    assert "heft" in found.message


def test_what_a_scenario_states_keeps_rigs_words(write):
    write("ball it 500", "a.toy")
    changes = {"it": {"rig.sim.rigidbody": {"mass": -1}}}
    (found,) = rig.validate(write({"rigsim": 1, "scene": "a.toy", "entities": changes})).findings
    assert "mass" in found.message


def test_a_scene_runs_and_is_saved_under_the_host_that_it_names(write, cli):
    path = write("ball it 500", "a.toy")
    run = rig.simulate(path, seconds=1, save="save.json")
    assert (run.host, run.bodies["it"].velocity[1]) == ("godot", pytest.approx(-9.8, abs=1e-3))
    assert rig.simulate("save.json", seconds=0).host == "godot"
    assert rig.simulate(path, seconds=0, host="reference").host == "reference"
    assert rig.resolve(path).gravity == (0, -9.8, 0)
    assert "(host godot)" in cli("simulate", path, "--seconds", 0).stdout


def test_folders_and_hooks_take_other_formats_only_when_asked(write, cli):
    write(scene(), "levels/a.json"), write("ball bad -1", "levels/b.toy"), write("nothing", "levels/c.toy")
    for command in ("validate", "simulate"):
        assert "1 file of another format passed over (add --formats toy)" in cli(command, "levels").stdout
    assert checked(cli, "levels/b.toy", "--skip-non-scenes") == []
    assert checked(cli, "levels/b.toy", status=1) == ["levels/b.toy"]
    assert "levels/b.toy" in checked(cli, "levels", "--formats", "all", status=1)
    write('formats = ["toy"]', "rig.toml")
    assert checked(cli, "levels/b.toy", "--skip-non-scenes", status=1) == ["levels/b.toy"]
    assert 'did you mean "toy"' in cli("validate", "levels", "--formats", "tyo,toyy", status=2).stderr


def test_a_folder_with_only_other_formats_names_the_flag(write, cli):
    write("ball it 500", "levels/b.toy")
    assert "--formats toy" in cli("validate", "levels", status=2).stderr


def test_a_hook_runs_again_on_what_lies_above_a_changed_file(write, cli):
    write("ball it 500", "b.part"), write("include b.part", "a.toy"), write("ball other 500", "c.toy")
    write({"rigsim": 1, "scene": "a.toy"}, "test.json")
    hook = ("b.part", "--skip-non-scenes", "--with-dependents")
    assert checked(cli, *hook) == ["test.json"]
    assert checked(cli, *hook, "--formats", "toy") == ["a.toy", "test.json"]


@pytest.mark.parametrize(
    ("name", "start"),
    [("ice.tres", '[gd_resource type="PhysicsMaterial" format=3]'), ("weights.bin", "PK\x03\x04")],
)
def test_a_hook_does_not_take_a_part_for_a_scene(write, cli, name, start):
    write(start, name)
    assert checked(cli, name, "--skip-non-scenes", "--with-dependents") == []
    assert checked(cli, name, status=1) == [name]


def test_packages_come_from_the_flag_the_setting_and_the_keyword(write, cli):
    write("ball it 500", "elsewhere/b.part"), write("include b.part", "a.toy")
    assert list(rig.resolve("a.toy", packages={"parts": "elsewhere"}).bodies) == ["it"]
    assert "it" in cli("inspect", "a.toy", "--package", "parts=elsewhere").stdout
    assert "NAME=DIR" in cli("inspect", "a.toy", "--package", "elsewhere", status=2).stderr
    write('packages = { parts = "elsewhere" }', "rig.toml")
    assert checked(cli, "a.toy") == ["a.toy"]


def test_a_replay_names_the_host_that_was_asked_for(write, cli):
    write("ball it 500", "a.toy")
    checks = {"it": {"x.rigsim.expect": {"checks": [{"property": "position.y", "min": 1}]}}}
    write({"rigsim": 1, "scene": "a.toy", "seconds": 0.1, "entities": checks}, "test.json")
    text = cli("simulate", "test.json", "--runs", 2, "--host", "reference", status=1).stdout
    assert "replay: rig simulate test.json --seed 0 --host reference" in text


def test_a_folder_says_that_its_xacro_files_need_the_flag(write, cli):
    write(scene(), "robots/a.json"), write("<robot><xacro:arm/></robot>", "robots/b.urdf.xacro")
    assert "passed over (add --formats urdf --xacro)" in cli("validate", "robots", "--formats", "urdf").stdout
