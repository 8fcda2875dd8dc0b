import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.materials.ron import MAX_DEPTH, RonError, RonNode, parse_ron


def plain(node):
    """A node as Python values: a record is (name, dict), a tuple is (name, list), a name is (name, None)."""
    match node.kind:
        case "list":
            return [plain(item) for item in node.value]
        case "range":
            return slice(*(end and end.value for end in node.value))
        case "map":
            return {"map": [(plain(key), plain(value)) for key, value in node.value]}
        case "tuple":
            return node.name, [plain(item) for item in node.value]
        case "record":
            return node.name, {key.value: plain(value) for key, value in node.value}
        case "name":
            return node.value, None
    return node.value


def read(text):
    return plain(parse_ron(text).value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1", 1),
        ("+1_000_", 1000),
        ("-0xF_f", -255),
        ("0o17", 15),
        ("0b1_01u8", 5),
        ("-128i8", -128),
        ("0x1f32", 0x1F32),
        (str(2**128 - 1), 2**128 - 1),
        ("0" * 5000 + "7", 7),
        ("1.", 1.0),
        ("-.5", -0.5),
        ("1e-3", 0.001),
        ("1.e2", 100.0),
        ("1_0.5E+2", 1050.0),
        ("2f32", 2.0),
        ("0.25f64", 0.25),
        ("-inf", -math.inf),
        ("inff32", math.inf),
        ("info", ("info", None)),
        ("nan", ("nan", None)),
        ("true", True),
        ("r#true", ("true", None)),
        (r'"\'\"\\\n\r\t\0"', "'\"\\\n\r\t\0"),
        (r'"\xc3\xa9\u{1F600}\u{41}"', "é😀A"),
        ('"two\nlines // /* "', "two\nlines // /* "),
        (r'r"a\n"', r"a\n"),
        ('r##"a"#b"##', 'a"#b'),
        ("'é'", "é"),
        (r"'\''", "'"),
        ("'\"'", '"'),
        (r"b'\xff'", 255),
        (r'b"a\xff"', b"a\xff"),
        ('br#"a"#', b"a"),
        ("1..2", slice(1, 2)),
        ("1.5 ..= 2", slice(1.5, 2)),
        ("()", (None, [])),
        ("(1,)", (None, [1])),
        ("(A, B)", (None, [("A", None), ("B", None)])),
        ("Some(None)", ("Some", [("None", None)])),
        ("A /**/ (x /**/ : 1,)", ("A", {"x": 1})),
        ("(größe: 1, r#a.b+c-d: 2, r: 3, b: 4)", (None, {"größe": 1, "a.b+c-d": 2, "r": 3, "b": 4})),
        ("{(1, 2): [], A: {},}", {"map": [((None, [1, 2]), []), (("A", None), {"map": []})]}),
        ("/* a /* b */ c */ [1,] // end", [1]),
        ("\v\f\x85\u200e\u200f\u2028\u2029\r\n1", 1),
        ('#![enable(implicit_some, unwrap_newtypes,)] #![type = "a::B"] # ! [schema = r"s"] 1', 1),
    ],
)
def test_accepts(text, value):
    assert read(text) == value


def test_nan():
    assert math.isnan(read("-NaN"))


@pytest.mark.parametrize(
    ("text", "blamed", "cause"),
    [
        ("", "", "file ends"),
        ("[1._5]", "1._5", "not a number"),
        ("[5kg]", "5kg", "not a number"),
        ("[0x]", "0x", "not a number"),
        ("[1e]", "1e", "not a number"),
        ("[- 1]", "-", "not a number"),
        ("256u8", "256u8", "8 bits"),
        ("-1u64", "-1u64", "64 bits"),
        ("128i8", "128i8", "8 bits"),
        ("9" * 5000, "9" * 5000, "128 bits"),
        (r'"a\q"', r"\q", "unknown escape"),
        (r'"\u0041"', r"\u", "unknown escape"),
        (r'"\u{d800}"', r"\u{d800}", "no Unicode"),
        (r'"\u{110000}"', r"\u{110000}", "no Unicode"),
        (r'"\xff"', r'"\xff"', "UTF-8"),
        ('["a]', '"', "never closed"),
        ('r#"a"', 'r#"', "never closed"),
        ("'ab'", "'", "one character"),
        ("1 /* /* */", "/*", "never closed"),
        ("[(a: 1)", "[", "never closed"),
        ("(a: 1, a: 2)", "a", "twice"),
        ("(a: 1 b: 2)", "b", 'expected ","'),
        ("(a = 1)", "=", 'expected ":"'),
        ('("a": 1)', '"a"', "no quotes"),
        ("[1,,]", ",", "expected a value"),
        ("() []", "[", "end of the file"),
        ("1..=", "", "end of the range"),
        ("\xa01", "\xa0", "U+00A0"),
        ("#![enable(implicit_sum)] 1", "implicit_sum", "unknown extension"),
        ("# comment\n1", "c", "#!["),
        ("(a: 1,\n<<<<<<< HEAD\n", "<<<<<<<", "merge conflict"),
    ],
)
def test_rejects_and_points_at_the_cause(text, blamed, cause):
    with pytest.raises(RonError) as caught:
        parse_ron(text)
    assert cause in str(caught.value)
    assert text[caught.value.start : caught.value.end] == blamed


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ("A(a:", ")"), ("Some(", ")"), ("{1:", "}")])
def test_nesting_limit(opening, closing):
    assert parse_ron(opening * MAX_DEPTH + "1" + closing * MAX_DEPTH).value.end > MAX_DEPTH
    with pytest.raises(RonError, match="nest"):
        parse_ron(opening * 100_000)


BLANKS = st.sampled_from(["", " ", "\r\n", "\t", "// c (\n", '/* " /* x */ */', "\u2028"])
NAMES = st.sampled_from(["a", "Some", "größe", "_x1", "r", "b", "br", "infinite", "trueish"])


def quoted(text):
    return '"' + "".join(f"\\u{{{ord(c):x}}}" if c in '"\\' or ord(c) % 3 == 0 else c for c in text) + '"'


LEAVES = st.one_of(
    st.integers(-(2**127), 2**128 - 1).flatmap(
        lambda n: st.sampled_from([(f"{n:{form}}", n) for form in ("", "+_", "#x", "#o", "#_b")])
    ),
    st.floats(allow_nan=False).map(lambda x: (repr(x), x)),
    st.text().map(lambda text: (quoted(text), text)),
    st.text().filter(lambda text: '"##' not in text).map(lambda text: (f'r##"{text}"##', text)),
    NAMES.map(lambda name: (name, (name, None))),
)


@st.composite
def containers(draw, members):
    def spelt(opening, parts, closing):
        padded = [draw(BLANKS) + part + draw(BLANKS) for part in parts]
        return opening + ",".join(padded) + "," * (bool(parts) and draw(st.booleans())) + closing

    name = draw(st.none() | NAMES)
    kind = draw(st.sampled_from(["list", "tuple", "record", "map"]))
    if kind == "record":
        fields = draw(st.dictionaries(NAMES, members, min_size=1, max_size=3))
        parts = [f"{key}{draw(BLANKS)}:{text}" for key, (text, _) in fields.items()]
        return spelt(f"{name or ''}(", parts, ")"), (name, {key: value for key, (_, value) in fields.items()})
    items = draw(st.lists(members, max_size=3))
    texts, values = [text for text, _ in items], [value for _, value in items]
    if kind == "map":
        return spelt("{", [f"{text}:{text}" for text in texts], "}"), {"map": [(v, v) for v in values]}
    if kind == "list":
        return spelt("[", texts, "]"), values
    return spelt(f"{name or ''}(", texts, ")"), (name, values)


SPELLINGS = st.recursive(LEAVES, containers, max_leaves=10)


def values_in(node):
    yield node
    if node.kind in ("list", "tuple", "map", "record"):
        for member in node.value:
            yield from values_in(member if isinstance(member, RonNode) else member[1])


@given(SPELLINGS)
def test_any_spelling_reads_back_and_each_span_holds_its_value(spelling):
    text, value = spelling
    assert read(text) == value
    for node in values_in(parse_ron(text).value):
        assert parse_ron(text[node.start : node.end]).value == node


@given(SPELLINGS, st.integers(0, 999), st.integers(0, 3), st.text("()[]{},:\"'\\/*#.-_rbe0x\n", max_size=3))
def test_damaged_text_parses_or_is_blamed_within_itself(spelling, at, cut, inserted):
    at %= len(spelling[0])
    text = spelling[0][:at] + inserted + spelling[0][at + cut :]
    try:
        assert parse_ron(text).value.end <= len(text)
    except RonError as error:
        assert 0 <= error.start <= len(text)


def test_line_ends_that_do_not_end_a_comment_are_named(write, cli):
    path = write(
        '// rubber\r(id: "a:b", density: 1, friction: 1, restitution: 0)\r', "data/physical-materials/a.ron"
    )
    assert "CR alone" in cli("validate", path, status=1).stdout
