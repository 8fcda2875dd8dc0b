import hashlib
import json
import pickle
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.document.source import encoding_of
from rig.errors import RigError
from rig.materials.material import BUILT_INS, Material
from rig.materials.records import as_float32
from rig.materials.registry import load_materials

RUBBER = '(id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 0.8)'
LOUD = """#![enable(implicit_some)]
[ // größe
  PhysicalMaterial(
    id: "shop:bell", density: 8_700, friction: .3, restitution: 6e-1,
    impact: ImpactProfile(min_event_speed: 0.2, sound: Some("shop:ding")),
  ),
]"""


@pytest.fixture
def pack(write, tmp_path):
    """Writes a pack. In a file's keyword, `_` stands for a dot."""

    def pack(name="a", **files):
        for stem, text in files.items():
            write(text, f"{name}/data/physical-materials/{stem.replace('_', '.')}.ron")
        return tmp_path / name

    return pack


def rubber_with(fields):
    return f"{RUBBER[:-1]}, {fields})"


def underlined(found):
    return found.excerpt.text[found.excerpt.start : found.excerpt.end]


def test_no_packs_give_the_built_ins():
    table = load_materials()
    assert table.materials == BUILT_INS and table.ok and not table.files


def test_a_record_becomes_a_material(pack):
    table = load_materials([pack(m=LOUD)])
    assert table.materials["shop:bell"] == Material("shop:bell", 8700, 0.3, 0.6, 0.2, "shop:ding")
    assert pickle.loads(pickle.dumps(table)) == table


@pytest.mark.parametrize(
    ("impact", "speed", "sound"),
    [
        ("()", 1, None),
        ("None", 1, None),
        ('(sound: "a")', 1, "a"),
        ("Some(ImpactProfile(min_event_speed: 0, sound: None))", 0, None),
    ],
)
def test_impact_spellings(pack, impact, speed, sound):
    table = load_materials([pack(m=rubber_with(f"impact: {impact}"))])
    rubber = table.materials["shop:rubber"]
    assert (rubber.min_event_speed, rubber.sound, table.ok) == (speed, sound, True)


@pytest.mark.parametrize(
    ("text", "blamed"),
    [
        (f"[{RUBBER}]", "["),
        (rubber_with("impact: Some(())"), "Some"),
        (rubber_with("impact: None"), "None"),
        (rubber_with("impact: (min_event_speed: 1f64)"), "1f64"),
        ("#![enable()] " + RUBBER, "enable()"),
        ("\ufeff" + RUBBER, None),
    ],
)
def test_what_the_ron_crate_rejects_is_read_with_a_warning(pack, text, blamed):
    table = load_materials([pack(m=text)])
    (found,) = table.findings
    assert (found.rule, found.severity) == ("unportable-ron" if blamed else "encoding", "warning")
    assert blamed in (None, underlined(found))
    assert table.materials["shop:rubber"].density == 1100


def test_what_the_ron_crate_accepts_gets_no_warning(pack):
    text = "#![enable(implicit_some,)] " + rubber_with('impact: (min_event_speed: 1f32, sound: Some("a"))')
    assert load_materials([pack(m=text)]).findings == ()


def test_stage_then_pack_then_name(pack):
    patch = '(id: "shop:rubber", {})'.format
    first = pack("a", a_final=patch("friction: 0.1"), z_update=patch("density: 1, restitution: 0.1"))
    second = pack(
        "b", z=RUBBER, a_update=patch("density: 2, friction: 0.2"), b_update=patch("density: 3"),
    )  # fmt: skip
    table = load_materials([first, second, first])
    assert table.materials["shop:rubber"] == Material("shop:rubber", 3, 0.1, 0.1)
    setters = {field: path.rsplit("/")[-1] for field, path in table.sources["shop:rubber"].items()}
    assert setters == {"density": "b.update.ron", "friction": "a.final.ron", "restitution": "z.update.ron"}


def test_a_patch_keeps_the_impact_fields_it_does_not_name(pack):
    bell = load_materials([pack(m=LOUD, m_update='(id: "shop:bell", impact: (sound: None))')]).materials
    assert (bell["shop:bell"].min_event_speed, bell["shop:bell"].sound) == (0.2, None)


def test_patching_a_built_in_changes_only_that_table(pack):
    table = load_materials([pack(m_update='(id: "manifold:ice", friction: 0)')])
    assert table.materials["manifold:ice"].friction == 0
    assert load_materials().materials["manifold:ice"].friction == 0.03
    assert [id for id, digest in table.digests.items() if load_materials().digests[id] != digest] == [
        "manifold:ice"
    ]


@pytest.mark.parametrize(
    ("files", "rule", "blamed", "words"),
    [
        ({"m": RUBBER.replace("1100.0", "0")}, "invalid-material", "0", "above 0"),
        ({"m": RUBBER.replace("1100.0", "1e-60")}, "invalid-material", "1e-60", "32-bit"),
        ({"m": RUBBER.replace("1100.0", "1e39")}, "invalid-material", "1e39", "finite"),
        ({"m": RUBBER.replace("1100.0", "0x10")}, "invalid-material", "0x10", "decimal"),
        ({"m": RUBBER.replace("1100.0", "1u8")}, "invalid-material", "1u8", "decimal"),
        ({"m": RUBBER.replace("1100.0", "_1")}, "invalid-material", "_1", "decimal"),
        ({"m": RUBBER.replace("0.9", "NaN")}, "invalid-material", "NaN", "finite"),
        ({"m": RUBBER.replace("0.9", "-0.1")}, "invalid-material", "-0.1", "at least 0"),
        ({"m": RUBBER.replace("0.8", "1.5")}, "invalid-material", "1.5", "0 to 1"),
        ({"m": RUBBER.replace("shop:", "")}, "invalid-material", '"rubber"', "<mod-id>"),
        ({"m": RUBBER.replace("friction", "fricton")}, "invalid-material", "fricton", "mean friction"),
        ({"m": '(id: "a:b", density: 1)'}, "invalid-material", '(id: "a:b", density: 1)', "no friction"),
        ({"m": "Material" + RUBBER}, "invalid-material", "Material" + RUBBER, "PhysicalMaterial"),
        ({"m": "#![enable(explicit_struct_names)]" + RUBBER}, "invalid-material", RUBBER, "no name"),
        ({"m": '{"id": 1}'}, "invalid-material", '{"id": 1}', "expected a record"),
        ({"m": rubber_with("impact: (sound: 3)")}, "invalid-material", "3", "cue key"),
        ({"m": rubber_with('sound: "a"')}, "invalid-material", "sound", "into impact"),
        ({"m": rubber_with("density: 1")}, "invalid-ron", "density", "twice"),
        ({"m": b"// gr\xf6sse\n[]"}, "invalid-ron", "\ufffd", "UTF-8"),
        ({"m": "version https://git-lfs.github.com/spec/v1"}, "invalid-ron", "version", "LFS"),
        ({"a": RUBBER, "b": RUBBER}, "duplicate-material", '"shop:rubber"', "a.ron:1"),
        (
            {"m": RUBBER.replace("shop:rubber", "manifold:ice")},
            "duplicate-material",
            '"manifold:ice"',
            "built",
        ),
        ({"m_final": '(id: "manifold:stnoe")'}, "unknown-material", '"manifold:stnoe"', "manifold:stone"),
        ({"m_update": '(id: "manifold:ice", frction: 1)'}, "invalid-material", "frction", "mean friction"),
    ],
)
def test_each_fault_is_one_located_error(pack, files, rule, blamed, words):
    table = load_materials([pack(**files)])
    (found,) = table.findings
    assert (found.rule, underlined(found), table.ok) == (rule, blamed, False)
    assert words in f"{found.message} {found.hint}"


def test_a_foreign_field_only_warns(pack):
    table = load_materials([pack(m=rubber_with("description: {'a': 1..2}"))])
    assert [found.severity for found in table.findings] == ["warning"]
    assert table.ok and "shop:rubber" in table.materials


@pytest.mark.parametrize("broken", [RUBBER.replace("0.8", "8"), RUBBER[:-1]])
def test_a_broken_declaration_is_not_blamed_on_its_patches(pack, broken):
    table = load_materials([pack(m=broken, m_update='(id: "shop:rubber", friction: 1)')])
    assert len(table.findings) == 1 and table.damaged == {"shop:rubber"}
    assert "shop:rubber" not in table.materials


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_editors_save_them(pack, encoding, newline):
    def saved(text):
        return text.replace("\n", newline).encode(encoding)

    assert load_materials([pack("a", m=saved(LOUD))]).hash == load_materials([pack("b", m=LOUD)]).hash
    found = load_materials([pack("c", m=saved(LOUD.replace("shop:bell", "shöp:bell").replace(".3", "-3")))])
    assert (found.findings[-1].line, found.findings[-1].column) == (4, 48)
    assert found.findings[-1].pointer == "/0/friction"


def test_the_hash_has_the_documented_layout():
    data = b""
    for id, m in sorted(BUILT_INS.items()):
        data += struct.pack(
            f">I{len(id)}s4fI", len(id), id.encode(), m.density, m.friction, m.restitution, 1, 0
        )
    assert load_materials().hash == hashlib.sha256(data).hexdigest()


def test_the_hash_ignores_spelling_and_file_split(pack):
    whole = pack("a", m=RUBBER.replace("0.8", "0"))
    split = pack(
        "b",
        x='(restitution: -0.0, friction: 1, density: 1_100, id: r"shop:rubber", impact: ())',
        x_update='(id: "shop:rubber", friction: 0.900000001)',
    )
    assert load_materials([whole]).hash == load_materials([split]).hash
    assert load_materials([whole]).materials == load_materials([split]).materials


def test_any_other_value_gives_another_hash(pack):
    changes = [("", ""), ("bell", "bells"), ("700", "701"), (".3", ".3000001"), ("6e", "5e"), ("0.2", "2")]
    changes += [("ding", "dong"), ('Some("shop:ding")', "None")]
    assert len({load_materials([pack(m=LOUD.replace(*change))]).hash for change in changes}) == len(changes)


@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_rounding_keeps_every_32_bit_float(value):
    assert struct.unpack("f", struct.pack("f", as_float32(value))) == (value,)


def test_any_mutation_gives_a_table_and_located_findings(pack):
    generator = random.Random(1)
    pieces = [
        b"",
        b"None",
        b"Some(",
        b"1e99",
        b"\xff",
        b"\0",
        b"\r",
        *(bytes([c]) for c in b"()[]{},:\"'\\/*#.-\n"),
    ]
    for _ in range(500):
        data = LOUD.encode()
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(data))
            data = data[:at] + generator.choice(pieces) + data[at + generator.randrange(6) :]
        table = load_materials([pack(m=data)])
        assert len(table.hash) == 64
        lines = data.decode(encoding_of(data)[0], "replace").split("\n")
        for found in table.findings:
            assert lines[found.line - 1][found.column - 1 :].startswith(underlined(found))


def test_a_wrong_folder_says_which_to_name(pack, tmp_path):
    with pytest.raises(RigError, match="does not exist"):
        load_materials([tmp_path / "absent"])
    with pytest.raises(RigError, match=f"name {tmp_path / 'a'} instead"):
        load_materials([pack(m=RUBBER) / "data" / "physical-materials"])


def test_the_command_lists_values_sources_and_hash(cli, pack):
    pack(m=RUBBER, m_update='(id: "shop:rubber", friction: 0.25)')
    report = json.loads(cli("materials", "--materials", "a", "--format", "json").output)
    assert report["materials"]["shop:rubber"] == {
        "density": 1100, "friction": 0.25, "restitution": 0.8, "minEventSpeed": 1, "sound": None,
    }  # fmt: skip
    assert report["sources"]["shop:rubber"]["friction"] == "a/data/physical-materials/m.update.ron"
    text = " ".join(cli("materials", "--materials", "a").output.split())
    assert "shop:rubber 1100 [1] 0.25 [2] 0.8 [1] 1 -" in text
    assert f"[2] a/data/physical-materials/m.update.ron hash {report['hash']}" in text


def test_the_command_fails_on_an_error(cli, pack):
    pack(m=RUBBER.replace("0.8", "8"))
    assert "m.ron:1:66" in cli("materials", "--materials", "a", status=1).output


def test_a_finding_about_a_record_ends_where_the_record_does(pack):
    [found] = load_materials([pack(a='\n  (id: "shop:tar",\n   density: 900)\n')]).findings
    assert (found.line, found.column, found.end_line, found.end_column) == (2, 3, 3, 17)
