import json

from hypothesis import given
from hypothesis import strategies as st

from rig.findings import finding
from rig.formats.reading import parse_document
from tests.document.json_text import documents, places_in, texts_of


def locate(text, *pointers, **details):
    wanted = [finding("schema", "", pointer=pointer, **details) for pointer in pointers]
    return parse_document(text.encode(), "a.json").locate(wanted)


def value_at(text, found):
    rest = "\n".join(text.split("\n")[found.line - 1 :])[found.column - 1 :]
    assert found.excerpt.text[found.excerpt.start] == rest[0]
    return json.JSONDecoder().raw_decode(rest)[0]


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
