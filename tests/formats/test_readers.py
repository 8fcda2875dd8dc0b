"""The reader protocol, shown by a toy format: `ball NAME MASS` and `include FILE`, one to a line."""

import json
import pickle
import re
from pathlib import Path

import pytest

import rig
from rig.document.document import Document
from rig.document.saving import fixed_bytes
from rig.document.source import SourceFile, Span, SpanTable, placed
from rig.findings import Edit, Fix, Location, Rule
from rig.formats import reading
from rig.formats.reading import Reader, files_in, parse_document, read_document
from tests.scenes import entity, scene, sphere

NOT_READ = Rule("not-simulated", "warning", "A line has no meaning.")
MASS = "/components/rig.sim.rigidbody/mass"


def read_toy(data, path, files):
    sources = [SourceFile(path, data.decode())]
    entities, spans, lost = [], {"": Span(sources[0])}, []
    for source in sources:
        for line in re.finditer(r"(?m)^(?:ball (\S+) (\S+)|include (\S+)|.+)$", source.text):
            if line[1]:
                pointer = f"/entities/{len(entities)}"
                spans[pointer] = Span(source, *line.span())
                spans[pointer + MASS] = Span(source, *line.span(2))
                position = (9 * len(entities), 0, 0)
                entities.append(entity(line[1], position, body={"mass": float(line[2])}, collider=sphere()))
            elif line[3]:
                other = str(Path(source.path).with_name(line[3]))
                sources.append(SourceFile(other, files.read_bytes(other).decode()))
            else:
                lost += placed([NOT_READ.finding("this line is not read")], [Span(source, *line.span())])
    return Document(sources[0], scene(*entities), SpanTable(spans), tuple(lost), included=tuple(sources[1:]))


@pytest.fixture(autouse=True)
def toy_format(monkeypatch, tmp_path):
    monkeypatch.setattr(reading, "READERS", [*reading.READERS, Reader("toy", (".toy",), read_toy)])
    monkeypatch.chdir(tmp_path)


def places(findings):
    return [
        (each.rule, each.path, each.line, each.column, each.end_line, each.end_column) for each in findings
    ]


def scenario(**entities):
    return {"rigsim": 1, "scene": "a.toy", "entities": entities}


def test_findings_stand_at_the_lines_of_the_file_that_holds_the_value(write):
    write("ball sound 50\nball bad -20\nspin fast\ninclude b.toy", "a.toy")
    write("\n\nball other 0", "b.toy")
    assert places(rig.validate("a.toy").findings) == [
        ("non-positive-value", "a.toy", 2, 10, 2, 13),
        ("not-simulated", "a.toy", 3, 1, 3, 10),
        ("non-positive-value", "b.toy", 3, 12, 3, 13),
    ]


def test_a_value_without_a_place_takes_that_of_its_nearest_ancestor():
    document = pickle.loads(pickle.dumps(parse_document(b"\nball a 50", "a.toy")))
    radius, version = document.locations(["/entities/0/components/rig.sim.collider/radius", "/rig"])
    assert (radius.line, radius.column, radius.end_column, version.line) == (2, 1, 10, 1)


def test_a_binary_file_has_pointers_and_no_lines():
    source = SourceFile("a.glb")
    table = SpanTable({"": Span(source), "/entities/0": Span(source, pointer="/nodes/3")})
    document = Document(source, scene(entity("a")), table)
    assert document.locations(["/entities/0/id"]) == [Location("a.glb", "/nodes/3")]


def test_under_a_scenario_each_file_gets_its_own_findings(write):
    write("ball a 50\nball b -20\nball c -30", "a.toy")
    changes = {id: {"rig.sim.rigidbody": {"mass": mass}} for id, mass in (("a", -1), ("c", 50))}
    text = json.dumps(scenario(**changes))
    write(text, "t.json")
    column = text.index("-1") + 1
    assert places(rig.validate("t.json").findings) == [
        ("non-positive-value", "t.json", 1, column, 1, column + 2),
        ("non-positive-value", "a.toy", 2, 8, 2, 11),
    ]


def test_buffers_take_the_place_of_files(write):
    write("ball on-disk 50", "b.toy")
    buffers = {
        "t.json": json.dumps(scenario()).encode(),
        "a.toy": b"include b.toy",
        "./b.toy": b"ball new 50",
    }
    document = read_document("t.json", buffers)
    assert document.files == ("t.json", "a.toy", "b.toy")
    assert [each["id"] for each in document.value["entities"]] == ["new"]


def test_folders_are_searched_for_every_format_in_the_table(write):
    for name in ("a.toy", "b.json", "c.txt"):
        write("", name)
    assert list(files_in(".")) == ["a.toy", "b.json"]


def test_a_file_of_another_format_is_never_changed(write):
    write("ball a 50\ninclude b.toy", "a.toy")
    write("", "b.toy")
    assert fixed_bytes(read_document("a.toy"), [Fix("", (Edit(f"/entities/0{MASS}", 1),))]) is None
    edited = rig.load("a.toy")
    edited["a"].body(mass=60)
    for save in (edited.save, rig.Simulation("a.toy").save, rig.Simulation(edited).save):
        for name in ("a.toy", "b.toy"):
            with pytest.raises(rig.RigError, match="another format"):
                save(name)
    edited.save("a.json")
    assert rig.resolve("a.json").bodies["a"].mass == 60
