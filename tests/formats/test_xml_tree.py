import pytest

from rig.formats.xml_tree import XmlError, parse_xml

TEXT = '<!-- é😀 <a> -->\n<robot name="ü>">\n  <link b = \'x="1"\' x="2">hi</link>\n</robot>'


def fault(data: bytes):
    with pytest.raises(XmlError) as caught:
        parse_xml(data, "a.xml", "robot")
    return caught.value


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_places_count_characters(codec):
    root = parse_xml(TEXT.encode(codec), "a.xml", "robot")
    link = root.find("link")
    spans = [root.span, link.span_of("x"), link.span_of("b"), link.span_of("absent")]
    texts = [TEXT[span.start : span.end] for span in spans]
    assert texts == ['<robot name="ü>">', '"2"', "'x=\"1\"'", '<link b = \'x="1"\' x="2">']
    assert (link.text, [each.tag for each in root.walk()]) == ("hi", ["robot", "link"])


def test_a_declared_encoding_is_used():
    data = '<?xml version="1.0" encoding="ISO-8859-1"?><robot name="é"/>'.encode("latin-1")
    assert parse_xml(data, "a.xml", "robot").attributes == {"name": "é"}


@pytest.mark.parametrize(
    ("data", "words", "line"),
    [
        (b"<robot>\n<link>\n</robot>", "<link> of line 2 is not closed", 3),
        (b"<robot>\n<link/>\n", "<robot> of line 1 is not closed", 2),
        (b'<robot>\n<link name="\xe9"/></robot>', "encoding utf-8", 2),
        (b'<!DOCTYPE robot [\n<!ENTITY a "b">]><robot name="&a;"/>', "entity", 2),
        (b"<robot>" + b"<a>" * 300, "nested", 1),
        (b" \n", "empty", None),
    ],
)
def test_a_fault_has_its_cause_and_line(data, words, line):
    found = fault(data).finding
    assert words in found.message
    assert found.line == line


@pytest.mark.parametrize("data", [b"secret = 1", b"<secret>1</secret>"])
def test_nothing_is_shown_of_another_format(data):
    error = fault(data)
    assert error.finding.excerpt is None
    assert "secret" not in error.finding.message
    assert error.is_other_format == data.startswith(b"<")
