"""A robot's mesh files. Those of `<collision>` are read, and those of `<visual>` only when asked for."""

from typing import NamedTuple

from rig.document.document import Files
from rig.document.source import SourceFile
from rig.document.values import shown
from rig.errors import RigError
from rig.formats.faults import INVALID_FILE, Faults
from rig.formats.packages import MissingFileError, OutsideProjectError, Packages
from rig.formats.urdf.faults import MISSING_VISUAL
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
        self._drawn: dict[str, Mesh | None] = {}  # by path
        self.by_element: dict[Element, Mesh] = {}

    @property
    def sources(self) -> list[SourceFile]:
        return [SourceFile(path) for path in self._read | self._drawn]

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
            lack = CollisionMesh("", None, what, f"{error}: {error.hint}")
            return self._read.setdefault(error.path, lack) if error.path else lack
        if path not in self._read:
            self._read[path] = self._load(path, what)
        if mesh := self._read[path].mesh:
            self.by_element[element] = mesh
        return self._read[path]

    def visual_mesh(self, element: Element) -> Mesh | None:
        """None if it is missing, damaged or flat."""
        try:
            path = self._packages.find(element.attributes["filename"])
        except (MissingFileError, OutsideProjectError):
            return None
        if path not in self._drawn:
            self._drawn[path] = (self._read.get(path) or self._load(path, "")).mesh
        return self._drawn[path]

    def _load(self, path: str, what: str) -> CollisionMesh:
        from rig.formats.meshes.reading import read_mesh

        try:
            mesh = read_mesh(self._files.read_bytes(path), path).compacted()
        except RigError as error:
            return CollisionMesh(path, None, what, str(error))
        if not len(mesh.triangles) or mesh.is_flat:
            return CollisionMesh(path, None, what, "it is flat, so it has no hull: use a thin <box>")
        return CollisionMesh(path, mesh)

    def look_for_visuals(self, robot: Robot) -> None:
        for link in robot.links.values():
            for shape in (visual.shape for visual in link.visuals if visual.shape.tag == "mesh"):
                try:
                    self._packages.find(shape.attributes["filename"])
                except (MissingFileError, OutsideProjectError) as error:
                    message = f"a visual mesh of {shown(link.name)} is missing: {error}"
                    hint = error.hint if isinstance(error, MissingFileError) else _PROJECT_HINT
                    span = shape.span_of("filename")
                    self._faults.add(
                        MISSING_VISUAL, span, message, f"no result changes; {hint}", entity=link.name
                    )
