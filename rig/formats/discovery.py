"""TRANSITION: use rig.formats.reading."""

from rig.document.recognition import SCENE_SUFFIXES as SUFFIXES
from rig.formats.reading import files_in

__all__ = ["SUFFIXES", "files_in"]
