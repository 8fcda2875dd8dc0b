"""Tells a model from other XML files, and from a part that a model includes."""

import re
from pathlib import Path

from rig.document.document import Files
from rig.document.source import encoding_of
from rig.errors import RigError
from rig.formats.xml_tree import parse_xml

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_MOST_NEIGHBOURS = 500


def starts_mjcf(head: bytes, roots: tuple[str, ...] = ("mujoco",)) -> bool:
    """Whether the first element is one of `roots`, however damaged the rest is."""
    first = re.search(r"<(\w[^\s/>]*)", _COMMENT.sub("", head.decode(encoding_of(head)[0], "replace")))
    return first is not None and first[1] in roots


def including_model(part: Path, files: Files) -> Path | None:
    """A model beside `part`, or in the folder above, that includes it."""
    part = part.absolute()
    for folder in part.parents[:2]:
        for other in sorted(folder.glob("*.xml"))[:_MOST_NEIGHBOURS]:
            try:
                data = files.read_bytes(str(other))
                elements = parse_xml(data, str(other), "mujoco").walk() if b"<include" in data else ()
            except RigError:
                continue
            names = (each.attributes.get("file", "") for each in elements if each.tag == "include")
            if other != part and any(folder / name == part for name in names):
                return other
    return None
