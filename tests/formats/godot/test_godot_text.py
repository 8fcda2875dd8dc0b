"""The text format, and files that are not sound."""

import math
import pickle

import pytest

import rig
from rig.formats.godot.variants import Call, parse_variant
from rig.formats.reading import read_document
from tests.formats.godot.tscn import at, body, external, floor, found_in, instance, marked, node, tscn


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-1.5e-3", -0.0015),
        ("inf_neg", -math.inf),
        ('&"a\\"b\\u00e9\\ud83d\\ude00\nc"', 'a"bé😀\nc'),
        ("[1, ; a comment\n null, [true],]", [1, None, [True]]),
        ('{\n"a": {},\n2: ^"b"\n}', {"a": {}, 2: "b"}),
        ('Array[ExtResource("1")]([3])', [3]),
        ("Dictionary[String, int]({})", {}),
        ('PackedByteArray("AAEC")', Call("PackedByteArray", ["AAEC"])),
        ('Object(InputEventKey,"device":-1,"script":null)', Call("Object", ["device", -1, "script", None])),
    ],
)
def test_values(text, value):
    assert parse_variant(text + "\nnext = 1", 0) == (value, len(text))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text + '"parameters/Add 2/amount" = 1.0',
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" = ", "=").replace("\n[node", "\n; [node]\n  [node"),
        lambda text: text.replace("(", "( ").replace(")", " )"),
        lambda text: text.replace("format=3", "format=4") + 'text = "\n[node name=\\"No\\"]\nmass = -1"',
    ],
)
def test_the_same_scene_written_another_way(change, write):
    text = tscn(floor(), body("Ball", transform=at(0, 3, 0), mass=2))
    clean, changed = (read_document(write(each, "a.tscn")) for each in (text, change(text)))
    assert changed.value == clean.value and len(clean.value["entities"]) == 5


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("mass = heavy", '"heavy" is no value'),
        ('mass = "2"', "must be a number"),
        ("transform = Transform3D(1, 0, 0)", "12 numbers"),
        ("transform = Transform3D(1, 0, 0", "not closed"),
        ('editor_description = "open', "closing quote"),
        ("<<<<<<< HEAD", "neither a [heading] nor"),
        ('[node name="A" type="Node3D"', "not closed"),
        ('[node name="A" type="Node3D"]', "no parent"),
        ('physics_material_override = SubResource("gone")', 'no [sub_resource] with the id "gone"'),
        ("meta = " + "[" * 300, "nested"),
    ],
)
def test_damage_is_one_error_at_its_line(line, words, write):
    text = tscn(body("Ball").replace("]\n", f"]\n{line}\n", 1))
    if line.endswith("open"):  # any later quote would close it
        text = text[: text.index(line) + len(line)]
    (found,) = rig.validate(write(text, "a.tscn")).findings
    assert (found.rule, found.line) == ("invalid-file", text.splitlines().index(line) + 1)
    assert words in found.message


def test_a_number_that_is_not_finite(level):
    assert found_in(level(body("Ball", mass="nan"))) == [("non-finite-number", "nan")]


@pytest.mark.parametrize("content", [b"", b"password = hunter2\n", "[gd_scene format=3]".encode("utf-16")])
def test_a_file_of_another_kind_is_not_quoted(content, level, write):
    write(content, "other.tscn")
    (found,) = rig.validate(level(external("res://other.tscn", 1), instance("A", 1))).findings
    assert (found.rule, found.excerpt) == ("invalid-file", None)
    assert found.path.endswith("other.tscn") and "hunter2" not in found.message


def test_godot_3_and_resources_are_named_as_such(write):
    (old,) = rig.validate(write('[gd_scene format=2]\n[node name="A" type="Spatial"]', "a.tscn")).findings
    (other,) = rig.validate(write('[gd_resource type="Theme" format=3]\n[resource]', "a.tres")).findings
    assert "before Godot 4" in old.message and "not a scene" in other.message


@pytest.mark.parametrize(
    "path", ["res://../secret.tscn", "../secret.tscn", "/etc/a.tscn", "res://link/secret.tscn"]
)
def test_a_path_that_leaves_the_project(path, write, tmp_path):
    write(tscn(floor()), "secret.tscn")
    write("", "game/project.godot")
    (tmp_path / "game/link").symlink_to(tmp_path)
    (found,) = rig.validate(write(tscn(external(path, 1), instance("A", 1)), "game/a.tscn")).findings
    assert found.rule == "invalid-file" and "outside the project" in found.message and path in marked(found)


def test_a_project_or_a_binary_scene_is_explained_if_named_and_passed_over_in_a_folder(level, write, cli):
    level(floor())
    write(b"RSRC", "a.scn")
    assert "--formats godot" in cli("validate", "project.godot", status=1).stdout
    assert "binary" in cli("validate", "a.scn", status=1).stdout
    assert cli("validate", ".", "--formats", "godot").stdout == "1 file checked: no findings\n"


def test_a_circle_of_instances(level):
    level(external("res://a.tscn", 1), instance("Back", 1), name="b.tscn")
    (found,) = rig.validate(level(external("res://b.tscn", 1), instance("B", 1), name="a.tscn")).findings
    assert found.path.endswith("b.tscn") and "Back" in marked(found)
    assert found.message.endswith("res://a.tscn -> res://b.tscn -> res://a.tscn")


@pytest.mark.parametrize(("files", "copies"), [(30, 10), (250, 1)])
def test_instances_past_the_limits_are_refused_before_any_is_made(files, copies, level):
    path = level(floor(), name="0.tscn")
    for number in range(1, files):
        instances = (instance(f"I{copy}", 1) for copy in range(copies))
        path = level(external(f"res://{number - 1}.tscn", 1), *instances, name=f"{number}.tscn")
    assert [rule for rule, _ in found_in(path)] == ["limit-exceeded"]


def test_a_2d_scene_is_clean_even_with_a_missing_instance(level):
    parts = node("Wall", "StaticBody2D"), external("res://gone.tscn", 1), instance("Gone", 1)
    assert found_in(level(*parts, root='name="Menu" type="Control"')) == []


def test_a_document_can_go_to_a_worker(level):
    document = pickle.loads(pickle.dumps(read_document(level(floor()))))
    assert [path.rpartition("/")[2] for path in document.files] == ["level.tscn", "project.godot"]
