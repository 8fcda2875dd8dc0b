import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.document.editing import apply_edits, edit_value, format_json
from rig.document.saving import edited_bytes, fixed_bytes
from rig.findings import REMOVE, Edit, Fix
from rig.formats.reading import document_from_value, parse_document
from tests.document.json_text import documents, places_in, texts_of, values


@st.composite
def edits_of(draw, document):
    pointer, _, old = draw(places_in(document))
    if isinstance(old, dict | list) and draw(st.booleans()):
        return Edit(pointer + ("/new" if isinstance(old, dict) else "/-"), draw(values))
    return Edit(pointer, draw(st.just(REMOVE) | values))


@given(st.data(), documents)
def test_editing_text_and_editing_the_value_agree(data, document):
    text = data.draw(texts_of(document))
    edits = data.draw(st.lists(edits_of(document), max_size=5))
    before = copy.deepcopy(document)
    assert json.loads(apply_edits(text, edits)) == edit_value(document, edits)
    assert document == before


@given(st.data(), documents, values)
def test_adding_a_key_and_removing_it_restores_every_byte(data, document, value):
    text = data.draw(texts_of(document))
    assert apply_edits(apply_edits(text, [Edit("/new", value)]), [Edit("/new", REMOVE)]) == text


@given(values)
def test_the_house_style_is_json(value):
    assert json.loads(format_json(value)) == value


def test_the_house_style():
    assert (
        format_json({"a": [1, 2.5], "b": [{}, "é"]})
        == '{\n  "a": [1, 2.5],\n  "b": [\n    {},\n    "é"\n  ]\n}\n'
    )


@pytest.mark.parametrize(
    ("text", "edits", "edited"),
    [
        ('{ "a": 1.50,  "b": 2 }', [("/b", 3)], '{ "a": 1.50,  "b": 3 }'),
        ('{ "a": 1, "b": 2 }', [("/a", REMOVE)], '{ "b": 2 }'),
        ('{\n "a": 1,\n "b": 2\n}', [("/b", REMOVE)], '{\n "a": 1\n}'),
        ('{\n "a": 1\n}', [("/a", REMOVE), ("/gone/too", REMOVE)], "{}"),
        ('{"a":1}', [("/b/c", [1, 2])], '{"a":1,"b":{"c":[1,2]}}'),
        (
            '{\r\n\t"a": 1\r\n}',
            [("/b", {"c": [1]})],
            '{\r\n\t"a": 1,\r\n\t"b": {\r\n\t\t"c": [1]\r\n\t}\r\n}',
        ),
        ('{\n  "a": {"b": 1}\n}', [("/a/c", {"d": 2})], '{\n  "a": {"b": 1, "c": {"d": 2}}\n}'),
        ('{\n  "a": []\n}', [("/a/-", {"b": 1})], '{\n  "a": [\n    {\n      "b": 1\n    }\n  ]\n}'),
        ("[0, 1, 2]", [("/0", REMOVE), ("/1", 9), ("/-", 3), ("/-", 4)], "[9, 2, 3, 4]"),
        ('{"a": [1.0,2,\n  3]}', [("/a", [1, 3, 2])], '{"a": [1.0,3,\n  2]}'),
        ("{}", [("/a/-", 1)], '{"a": [1]}'),
    ],
)
def test_new_values_follow_the_file(text, edits, edited):
    assert apply_edits(text, [Edit(*edit) for edit in edits]) == edited


@pytest.mark.parametrize("pointer", ["/a/1", "/a/0/b"])
def test_an_edit_with_nowhere_to_go_is_refused(pointer):
    with pytest.raises(ValueError, match="an edit names"):
        apply_edits('{"a": [0]}', [Edit(pointer, 1)])


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_the_encoding_stays_unless_asked(codec):
    document = parse_document('{"é": 1}'.encode(codec), "a.json")
    assert edited_bytes(document, [Edit("/é", 2)]) == '{"é": 2}'.encode(codec)
    reencoded = None if codec == "utf-8" else '{"é": 1}'.encode()
    assert fixed_bytes(document, [Fix("", reencode=True)]) == reencoded


def test_a_value_without_text_is_written_in_the_house_style():
    assert edited_bytes(document_from_value({"a": 1}), [Edit("/a", 2)]) == b'{\n  "a": 2\n}\n'


def test_a_fix_that_overlaps_an_earlier_one_waits():
    document = parse_document(b'{"a": {"b": 1}, "c": 1, "d": 1}', "a.json")
    fixes = [
        Fix("", (Edit("/a/b", 2),)),
        Fix("", (Edit("/c", 2), Edit("/a", REMOVE))),
        Fix("", (Edit("/a/b", 3),)),
        Fix("", (Edit("/d", 2),)),
    ]
    assert fixed_bytes(document, fixes) == b'{"a": {"b": 2}, "c": 1, "d": 2}'
    assert fixed_bytes(document, [Fix("", (Edit("/c", 1),), reencode=True)]) is None
