"""A robot's mesh files. Those of `<collision>` are read, and those of `<visual>` only looked for."""

from typing import NamedTuple

from rig.document.document import Files
from rig.document.source import SourceFile
from rig.document.values import shown
from rig.errors import RigError
from rig.formats.faults import INVALID_FILE
from rig.formats.urdf.faults import MISSING_VISUAL, Faults
from rig.formats.urdf.packages import MissingFileError, OutsideProjectError, Packages
from rig.formats.urdf.robot import Robot
from rig.formats.xml_tree import Element
from rig.geometry.meshes import Mesh

_PROJECT_HINT = "move the file into the project, or name its package with --package NAME=DIR"


class CollisionMesh(NamedTuple):
    path: str
    mesh: Mesh | None
    what: str = ""  # is missing, if there is no mesh
    hint: str = ""


class MeshFiles:
    def __init__(self, packages: Packages, files: Files, faults: Faults) -> None:
        self._packages, self._files, self._faults = packages, files, faults
        self._read: dict[str, CollisionMesh] = {}  # by path

    @property
    def sources(self) -> list[SourceFile]:
        return [SourceFile(path) for path in self._read]

    def collision_mesh(self, element: Element, link: str) -> CollisionMesh:
        name = element.attributes["filename"]
        what = f"the collision mesh {shown(name.rpartition('/')[2])}"
        try:
            path = self._packages.find(name)
        except OutsideProjectError as error:
            self._faults.add(
                INVALID_FILE, element.span_of("filename"), str(error), _PROJECT_HINT, entity=link
            )
            return CollisionMesh("", None, what, _PROJECT_HINT)
        except MissingFileError as error:
            return CollisionMesh("", None, what, f"{error}: {error.hint}")
        if path not in self._read:
            from rig.formats.meshes.reading import read_mesh

            try:
                self._read[path] = CollisionMesh(
                    path, read_mesh(self._files.read_bytes(path), path).compacted()
                )
            except RigError as error:
                self._read[path] = CollisionMesh(path, None, what, str(error))
        return self._read[path]

    def look_for_visuals(self, robot: Robot) -> None:
        """One note stands for all that are missing."""
        missing = []
        for link in robot.links.values():
            for shape in (visual.shape for visual in link.visuals if visual.shape.tag == "mesh"):
                try:
                    self._packages.find(shape.attributes["filename"])
                except (MissingFileError, OutsideProjectError) as error:
                    missing.append((link.name, shape, error))
        if missing:
            name, shape, cause = missing[0]
            self._faults.add(
                MISSING_VISUAL,
                shape.span_of("filename"),
                f"a visual mesh of {shown(name)} is missing, which changes no result: {cause}",
                cause.hint if isinstance(cause, MissingFileError) else _PROJECT_HINT,
                entity=name,
                related=tuple(dict.fromkeys(other for other, _, _ in missing if other != name)),
                count=len(missing),
            )
