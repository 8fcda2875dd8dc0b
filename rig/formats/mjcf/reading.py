"""Reads an MJCF file in place."""

from dataclasses import replace
from pathlib import Path

from rig.document.document import Document, Files, unreadable
from rig.errors import require_extra
from rig.formats.mjcf.recognition import including_model, starts_mjcf
from rig.formats.xml_tree import XmlError, parse_xml


def read_mjcf(data: bytes, path: str, files: Files) -> Document:
    try:
        root = parse_xml(data, path, "mujoco")
    except XmlError as error:
        return unreadable(path, error.finding, is_scene=starts_mjcf(data))
    require_extra("mujoco", "mujoco", f"reading the MJCF file {path}")
    from rig.formats.mjcf.sources import Sources
    from rig.formats.mjcf.translation import translate

    sources = Sources(root, files)
    try:
        sources.gather()
        return translate(sources)
    except XmlError as error:
        found, whole = error.finding, None if sources.is_circular else including_model(Path(path), files)
    if found.path in sources.doubtful:
        found = replace(found, excerpt=None)
    if whole:  # a part need not compile alone, so folders pass over it
        found = replace(found, hint=f"{found.hint}; if this file is only a part of {whole.name}, check that")
    return replace(unreadable(path, found, is_scene=not whole), included=tuple(sources.included.values()))
