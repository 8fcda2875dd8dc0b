import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.document.recognition import SCHEMA
from rig.findings import Location
from rig.formats.reading import document_from_value, parse_document
from tests.document.json_text import documents, places_in, texts_of


def locate(text, *pointers, **details):
    wanted = [SCHEMA.finding("", pointer=pointer, **details) for pointer in pointers]
    return parse_document(text.encode(), "a.json").locate(wanted)


def value_at(text, found):
    """The value that the text spells from the start of `found` to its end."""
    lines = text.split("\n")[found.line - 1 : found.end_line]
    lines[-1] = lines[-1][: found.end_column - 1]
    spelling = "\n".join(lines)[found.column - 1 :]
    assert found.excerpt.text[found.excerpt.start] == spelling[0]
    assert spelling == spelling.strip()
    return json.loads(spelling)


@given(st.data(), documents)
def test_a_position_lands_on_the_value_that_its_pointer_names(data, document):
    text = data.draw(texts_of(document))
    places = data.draw(st.lists(places_in(document), min_size=1, max_size=5))
    pointers = [pointer for pointer, _, _ in places]
    assert [value_at(text, found) for found in locate(text, *pointers)] == [value for _, _, value in places]
    for found, (_, path, value) in zip(locate(text, *pointers, at_key=True), places, strict=True):
        assert value_at(text, found) == (path[-1] if isinstance(path[-1], str) else value)


@given(st.data(), documents, st.sampled_from(["/absent", "/9999/x"]))
def test_a_pointer_to_nothing_lands_on_its_nearest_ancestor(data, document, suffix):
    text = data.draw(texts_of(document))
    pointer, _, value = data.draw(places_in(document))
    assert value_at(text, locate(text, pointer + suffix, at_key=True)[0]) == value


def test_elements_of_a_long_array_of_numbers():
    text = json.dumps({"a": list(range(50_000))})
    indices = [49_999, 0, 17, 18, 31_337]
    assert [value_at(text, found) for found in locate(text, *(f"/a/{index}" for index in indices))] == indices


def test_columns_count_characters_and_old_line_ends_count_as_lines():
    [found] = locate('{\r"é😀": 1}', "/é😀")
    assert (found.line, found.column, found.excerpt.text) == (2, 7, '"é😀": 1}')


def test_the_excerpt_of_a_long_line_is_clipped():
    [found] = locate(json.dumps({"a": [0] * 9999, "b": "here", "c": [0] * 9999}), "/b")
    text = found.excerpt.text
    assert text[found.excerpt.start : found.excerpt.end] == '"here"'
    assert text[0] == text[-1] == "…"
    assert len(text) < 200


def test_located_findings_pass_through():
    [found] = locate('{"a": 1}', "/a")
    assert parse_document(b"{}", "b.json").locate([found]) == [found]


def extent(found):
    return found.line, found.column, found.end_line, found.end_column


def test_the_end_of_a_long_value_is_not_clipped_like_its_excerpt():
    rows = ",\r\n".join(["1, 2, 3"] * 5000)
    text = f'{{"a": {{"b": [{rows}]}}, "c": "{"x" * 500}"}}\r\n'
    assert [extent(found) for found in locate(text, "/a/b", "/a", "/c", "")] == [
        (1, 13, 5000, 9),
        (1, 7, 5000, 10),
        (5000, 17, 5000, 519),
        (1, 1, 5000, 520),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": 1 // kg\r\n}', (1, 9, 1, 14)),
        ('{"a": 1,\n}', (1, 8, 1, 9)),
        ("version https://git-lfs\noid 0\n", (1, 1, 2, 6)),
        ("", (1, 1, 1, 2)),
    ],
)
def test_a_syntax_error_has_an_end(text, expected):
    [found] = parse_document(text.encode(), "a.json").findings
    assert extent(found) == expected


def test_a_python_value_has_pointers_and_no_lines():
    document = document_from_value({"entities": [float("nan")]})
    assert extent(document.findings[0]) == (None, None, None, None)
    assert document.locations(["/entities/0"]) == [Location("<scene>", "/entities/0")]
