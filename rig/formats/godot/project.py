"""The project round a scene: its settings, and the files and resources that `res://` paths name."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rig.document.document import Files
from rig.document.linked_files import FileFaultError, path_inside
from rig.document.source import SourceFile, Span
from rig.document.values import shown
from rig.errors import RigError
from rig.formats.godot.sections import Properties, RefusalError, Section, sections_of
from rig.formats.godot.variants import Call

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:;[^\r\n]*[\r\n]\s*)*\[\s*gd_(?:scene|resource)\b")
_FIRST_FORMAT = 3  # of Godot 4
_TEXT_SUFFIXES = (".tscn", ".tres", ".escn")
_UID_HOLDERS = (".tscn", ".tres", ".import", ".uid")
_OWN_UID = re.compile(rb'(?:\[gd_[^\]]* uid="|\nuid="|\A)(uid://\w+)')


class UnreadError(Exception):
    """A file that the scene needs cannot be read, though nothing in the scene is wrong."""

    def __init__(self, what: str, hint: str) -> None:
        super().__init__(what)
        self.what, self.hint = what, hint


class Reference(NamedTuple):
    """A file of the project, as another one names it."""

    path: str
    name: str  # its res:// path
    span: Span


@dataclass(slots=True)
class ResourceFile:
    """A `.tscn` or a `.tres`."""

    heading: Section
    external: dict[str | None, Section] = field(default_factory=dict)
    internal: dict[str | None, Section] = field(default_factory=dict)
    nodes: list[Section] = field(default_factory=list)
    main: Section | None = None


class Project:
    def __init__(self, scene: str, files: Files) -> None:
        self.files = files
        self.sources: dict[str, SourceFile] = {}  # every file that was read, by path
        self._parsed: dict[str, ResourceFile] = {}
        self._references: dict[tuple[str, str], Reference] = {}
        root = _root_above(scene, files)
        self.has_root = root is not None
        self.root = os.path.dirname(scene) if root is None else root  # noqa: PTH120 (keeps "" for here)
        #: By full names, such as "physics/3d/default_gravity".
        self.settings = Properties("", Span(SourceFile(scene)), {})

    def read_settings(self) -> None:
        for name in ("project.godot", "override.cfg"):
            if self.has_root and self.files.exists(path := str(Path(self.root, name))):
                for section in self.config(path):
                    named = {f"{section.tag}/{key}": value for key, value in section.properties.items()}
                    self.settings.properties |= named

    @property
    def step(self) -> float:
        name = "physics/common/physics_ticks_per_second"
        rate = self.settings.integer(name, 60)
        if rate <= 0:
            raise RefusalError(self.settings.span_of(name), "physics_ticks_per_second must be above 0")
        return 1 / rate

    @property
    def uses_jolt(self) -> bool:
        return "Jolt" in self.settings.text("physics/3d/physics_engine")

    def config(self, path: str) -> list[Section]:
        """The sections of `project.godot` or of an `.import` file."""
        try:
            data = self.files.read_bytes(path)
        except RigError as error:
            raise RefusalError(Span(SourceFile(path)), str(error)) from error
        return list(sections_of(self._decoded(data, path)))

    def parse(self, data: bytes, path: str) -> ResourceFile:
        if not _START.match(data):
            self.sources[path] = SourceFile(path)
            message = (
                "this is no Godot text scene or resource: it does not start with [gd_scene] or [gd_resource]"
            )
            hint = "save it from Godot as .tscn or .tres, which are text in UTF-8"
            raise RefusalError(Span(self.sources[path]), message, hint)
        _, heading, *sections = sections_of(self._decoded(data, path))
        version = heading.attributes.get("format")
        if isinstance(version, int) and version < _FIRST_FORMAT:
            message = f"this file is in format {version}, from before Godot 4"
            raise RefusalError(heading.span, message, "open it in Godot 4 and save it")
        file = self._parsed[path] = ResourceFile(heading)
        for section in sections:
            if section.tag == "node":
                file.nodes.append(section)
            elif section.tag == "sub_resource":
                file.internal[section.attribute("id")] = section
            elif section.tag == "ext_resource":
                file.external[section.attribute("id")] = section
            elif section.tag == "resource":
                file.main, section.type = section, heading.type
            elif section.tag not in ("connection", "editable"):
                raise RefusalError(section.span, f"a Godot file has no heading named {shown(section.tag)}")
        return file

    def load(self, reference: Reference) -> ResourceFile:
        """Raises `UnreadError` if the file is missing or binary."""
        if reference.path in self._parsed:
            return self._parsed[reference.path]
        if not reference.path.lower().endswith(_TEXT_SUFFIXES):
            hint = "rig reads only Godot's text formats: save it as .tres or .tscn"
            raise UnreadError(f"the binary file {reference.name}", hint)
        return self.parse(self.read(reference), reference.path)

    def read(self, reference: Reference) -> bytes:
        self.sources.setdefault(reference.path, SourceFile(reference.path))
        if not self.files.exists(reference.path):
            hint = "restore it, or choose another file for it in Godot"
            if not self.has_root:
                hint = "res:// starts at the scene's folder, because no project.godot is in or above that"
            raise UnreadError(f"the missing file {reference.name}", hint)
        try:
            return self.files.read_bytes(reference.path)
        except RigError as error:
            raise UnreadError(f"the file {reference.name}", str(error)) from error

    def resource(self, value: Any, span: Span) -> Properties | None:
        """The resource that `value`, which stands at `span`, refers to. Raises `UnreadError`."""
        if value is None or isinstance(value, Properties):
            return value
        if isinstance(value, Call) and value.name == "SubResource":
            return self._declared(value, span)
        file = self.load(self.reference(value, span))
        if file.main is None:
            raise RefusalError(span, "this must name a resource, but its file has no [resource] heading")
        return file.main

    def resource_of(self, owner: Properties, name: str) -> Properties | None:
        return self.resource(owner.get(name), owner.span_of(name))

    def reference(self, value: Any, span: Span) -> Reference:
        """The file that an `ExtResource` or a `Resource` names."""
        if not isinstance(value, Call) or value.name not in ("ExtResource", "Resource"):
            raise RefusalError(
                span, "a resource is needed here", 'write SubResource("id") or ExtResource("id")'
            )
        if value.name == "Resource":
            return self.file_named(value.last_text(), span)
        declared = self._declared(value, span)
        named = self.file_named(declared.attribute("path") or "", declared.span)
        uid = declared.attribute("uid")
        if uid and named.path not in self._parsed and not self.files.exists(named.path):
            return self.file_named(self._names_by_uid.get(uid, named.name), declared.span)
        return named

    def script_of(self, node: Properties) -> str:
        """Its path as written. The file is never opened, so it may be missing."""
        script, file = node.get("script"), self._parsed.get(node.span_of("script").file.path)
        is_external = isinstance(script, Call) and script.name == "ExtResource"
        declared = file.external.get(script.last_text()) if file and is_external else None
        return (declared and declared.attribute("path")) or "built-in script"

    def file_named(self, name: str, span: Span) -> Reference:
        """A path without `res://` starts at the folder of the file that holds it."""
        key = (name, span.file.path)
        if key not in self._references:
            self._references[key] = self._resolved(name, span)
        return self._references[key]

    def name_of(self, path: str) -> str:
        return "res://" + Path(os.path.relpath(path, self.root or ".")).as_posix()

    @cached_property
    def _names_by_uid(self) -> dict[str, str]:
        """Godot finds a file that has moved by the `uid` at its top, or in the file beside it."""
        names: dict[str, str] = {}
        for folder, inner, files in os.walk(self.root or ".") if self.has_root else ():
            if ".gdignore" in files:
                inner.clear()
                continue
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            for path in (Path(folder, name) for name in sorted(files) if name.endswith(_UID_HOLDERS)):
                if path.is_file() and not path.is_symlink() and (uid := _uid_in(path)):
                    names.setdefault(
                        uid, self.name_of(str(path)).removesuffix(".import").removesuffix(".uid")
                    )
        return names

    def _resolved(self, name: str, span: Span) -> Reference:
        if name.startswith("uid://"):
            name = self._names_by_uid.get(name, name)
        if name.startswith(("uid://", "user://")):
            raise UnreadError(f"the file {name}", "open this scene in Godot and save it with a res:// path")
        inner = name.removeprefix("res://").replace("\\", "/")
        if name.startswith("res://"):
            inner = inner.lstrip("/")
        elif not re.match(r"/|\w+:", inner):
            inner = f"{self.name_of(span.file.path).removeprefix('res://')}/../{inner}"
        inner = os.path.normpath(inner)
        try:
            path_inside(Path(self.root), inner)
        except FileFaultError as error:
            message = f"the path {shown(name)} leads outside the project"
            raise RefusalError(span, message, "put the file in the folder of project.godot") from error
        return Reference(str(Path(self.root, inner)), "res://" + Path(inner).as_posix(), span)

    def _declared(self, call: Call, span: Span) -> Section:
        file, id = self._parsed.get(span.file.path), call.last_text()
        is_internal = call.name == "SubResource"
        section = file and (file.internal if is_internal else file.external).get(id)
        if not section:
            tag = "sub_resource" if is_internal else "ext_resource"
            raise RefusalError(span, f"this file has no [{tag}] with the id {shown(id)}")
        return section

    def _decoded(self, data: bytes, path: str) -> SourceFile:
        try:
            self.sources[path] = SourceFile(path, data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            self.sources[path] = SourceFile(path)
            message = f"line {line} is not text in UTF-8"
            raise RefusalError(Span(self.sources[path]), message, "save the file as UTF-8") from error
        return self.sources[path]


def _uid_in(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            found = _OWN_UID.search(file.read(1024))
    except OSError:
        return None
    return found[1].decode() if found else None


def _root_above(scene: str, files: Files) -> str | None:
    """The nearest folder with a `project.godot`, spelt as the scene's own path is."""
    for steps in range(1, len(Path(os.path.abspath(scene)).parents) + 1):  # noqa: PTH100 (keeps links)
        folder = os.path.normpath(Path(scene, *[".."] * steps))
        if files.exists(str(Path(folder, "project.godot"))):
            return folder
    return None
