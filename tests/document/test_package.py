import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.document import package
from rig.document.package import build_package
from rig.document.saving import edited_bytes
from rig.errors import RigError
from rig.findings import Edit
from rig.formats.reading import parse_document
from tests.scenes import scene

TEXT = json.dumps(scene(), indent=2)
ASSETS = {"sounds/hit.wav": b"RIFF", "sky.hdr": b"\0\1"}


def zipped(entries):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_a_built_package_reads_back():
    document = parse_document(build_package(TEXT, ASSETS), "a.rigz")
    assert (document.value, document.findings, document.assets) == (scene(), (), frozenset(ASSETS))
    assert package.gather_assets(document, []) == (ASSETS, [])


def test_plain_json_has_no_assets():
    assert parse_document(TEXT.encode(), "a.rig").assets is None


def test_editing_keeps_the_other_entries():
    document = parse_document(zipped({"one.rig": TEXT, "data/a": "A", "notes.txt": "N"}), "a.rigz")
    with zipfile.ZipFile(io.BytesIO(edited_bytes(document, [Edit("/rig", "1.0.0")]))) as archive:
        entries = {name: archive.read(name).decode() for name in archive.namelist()}
    assert entries == {"one.rig": TEXT.replace("1.10.0", "1.0.0"), "data/a": "A", "notes.txt": "N"}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (TEXT.encode(), "plain JSON"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (zipped({"data/": ""}), "no .rig file"),
        (zipped({"level/one.rig": TEXT}), "inside a folder"),
        (zipped({"a.rig": TEXT, "b.rig": TEXT}), "2 .rig files"),
        (zipped({"a.rig": '{"rigsim": 1, "scene": "b.json"}'}), "scenario"),
        *[
            (zipped({"a.rig": TEXT, name: ""}), "leads out")
            for name in ("data/../../x", "/x", "C:x", "..\\x")
        ],
    ],
    ids=range(10),
)
def test_invalid_packages(data, words):
    document = parse_document(data, "a.rigz")
    [found] = document.findings
    assert (found.rule, found.path, document.is_scene) == ("invalid-package", "a.rigz", True)
    assert words in f"{found.message} {found.hint}"


@pytest.mark.parametrize("limit", ["MAX_PACKAGE_ENTRIES", "MAX_JSON_BYTES"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(package, limit, 2)
    [found] = parse_document(build_package(TEXT, ASSETS), "a.rigz").findings
    assert found.rule == "limit-exceeded"


def test_an_asset_may_not_leave_the_package():
    with pytest.raises(RigError, match="out of the package"):
        build_package(TEXT, {"../x": b""})


@given(st.data())
def test_a_damaged_package_reads_or_gives_a_finding(data):
    damaged = bytearray(build_package(TEXT, ASSETS))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    document = parse_document(bytes(damaged), "a.rigz")
    assert document.value == scene() or document.findings
