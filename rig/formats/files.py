"""TRANSITION: use rig.document.saving.check_scene_target."""

from rig.document.saving import check_scene_target
from rig.document.writing import check_writable


def require_scene_name(path: str) -> None:
    check_scene_target(path, needs_suffix=True)


def require_new(path: str, force: bool, remedy: str) -> None:
    check_writable(path, None if force else remedy)
