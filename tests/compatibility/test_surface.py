"""What has been released may grow, but nothing in `surface.json` may go or change."""

import json
import shutil
import tomllib
from operator import attrgetter
from pathlib import Path

import pytest
from click.testing import CliRunner

import rig
from rig.cli.main import cli as commands
from tests.compatibility.surface import STORED, command_parameters, keys, parameters

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def test_names():
    assert set(RELEASED["names"].split()) <= set(rig.__all__)
    assert all(getattr(rig, name) for name in rig.__all__)


def by_kind(words):
    """The parameters that can be given by place, and the others."""
    first = next((n for n, word in enumerate(words) if word.startswith("*")), len(words))
    return words[:first], [word for word in words[first:] if word != "*"]


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_signatures(name):
    old_placed, old_named = by_kind(RELEASED["signatures"][name])
    placed, named = by_kind(parameters(name))
    assert placed[: len(old_placed)] == old_placed
    assert [word for word in named if word in old_named] == old_named
    added = placed[len(old_placed) :] + [word for word in named if word not in old_named]
    assert all("=" in word or word.startswith("*") for word in added)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """An object of each type, since some attributes exist only on instances. `Client` has its own test."""
    source = STORED / "machines.json"
    model, sim, scene = rig.resolve(source), rig.Simulation(source), rig.load(source)
    run, table = rig.simulate(STORED / "scenario-version-1.json", seed=1), rig.load_materials()
    with pytest.raises(rig.InvalidSceneError) as refusal:
        rig.resolve({"rig": "1.10.0", "entities": 1})
    objects = [
        *(model, sim, sim.state(), sim.cast_ray([0, 9, 30], [0, -1, 0]), scene, scene["floor"]),
        *(run, run.bodies["crate"], run.joints["hinge"], run.events[0], run.draws[0], run.checks[0]),
        *(table, table.materials["manifold:ice"], rig.validate(source)),
        *(refusal.value, refusal.value.findings[0]),
        rig.export(source, tmp_path_factory.mktemp("export") / "model.glb"),
    ]
    named = {name: getattr(rig, name) for name in rig.__all__}
    found = {name: each for each in objects for name, kind in named.items() if type(each) is kind}
    found |= {f"shape {each.shape.kind}": each.shape for each in model.colliders.values()}
    return found | {
        "Model.bodies": model.bodies["crate"],
        "Model.colliders": model.colliders["crate"],
        "Model.joints": model.joints["hinge"],
    }


@pytest.mark.parametrize("name", RELEASED["attributes"])
def test_attributes(samples, name):
    attrgetter(*RELEASED["attributes"][name].split())(samples[name])


def test_a_scene_is_a_collection():
    scene = rig.Scene()
    scene.add("ball")
    assert ("ball" in scene, len(scene), scene["ball"].id) == (True, 1, "ball")
    assert [each.id for each in scene] == ["ball"]


@pytest.mark.parametrize("name", RELEASED["exceptions"])
def test_exceptions(name):
    assert set(RELEASED["exceptions"][name].split()) <= {base.__name__ for base in getattr(rig, name).__mro__}


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_commands(command):
    current = command_parameters(command)
    for name, old in RELEASED["commands"][command].items():
        new = current.pop(name)
        assert set(old.get("choices", ())) <= set(new.get("choices", ())), name
        assert new | {"choices": bool(new.get("choices"))} == old | {"choices": "choices" in old}, name
    assert not [name for name, added in current.items() if added.get("required")]


def test_rules():
    listing = CliRunner().invoke(commands, ["explain"]).stdout
    current = dict(line.split()[:2] for line in listing.splitlines() if len(line.split()) > 1)
    released = {rule: severity for severity, rules in RELEASED["rules"].items() for rule in rules}
    assert {rule: current.get(rule) for rule in released} == released


def test_the_stored_settings_have_every_key():
    """`test_stored.py` shows that each one takes effect."""
    settings = tomllib.loads((STORED / "project/rig.toml").read_text())
    assert set(RELEASED["settings"].split()) <= set(settings)


@pytest.mark.parametrize("line", RELEASED["outputs"])
def test_json_keys(line, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    result = CliRunner().invoke(commands, [*line.split(), "--format", "json"], catch_exceptions=False)
    released = RELEASED["outputs"][line]
    assert result.exit_code == released["status"]
    current = keys(json.loads(result.stdout))
    for path, names in released["keys"].items():
        assert set(names.split()) <= current.get(path, set()), path
