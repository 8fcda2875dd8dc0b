"""Loads schema files, and links them into one document that refers to nothing outside itself."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from rig.document.values import Tokens, dig, tokens_of
from rig.errors import RigError
from rig.findings import pointer_to

Schema = dict[str, Any]

ENVELOPE = "rig.document"
SCENARIO = "rigsim.scenario"
COMPONENT_KEY = re.compile(r"(?:rig|x)\.[a-z0-9_]+\.[a-z0-9_]+")
#: Where the envelope describes one entry of `entities`.
ENTRY_PATH = ("properties", "entities", "items")

_PACKAGED = Path(__file__).with_name("files")
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "schemas"
_SUFFIX = ".schema.json"
_BUILT_IN = "built-in."
_SIMULATED = re.compile(
    r"rig\.(?:sim\.(?!particle_emitter$)\w+|spatial\.(?:transform|relationship|instance)|geometry\.mesh"
    r"|cad\.(?:cuboid|cylinder|sphere)|anim\.(?:clip|track|tween)|play\.spawner)|x\.rigsim\.\w+"
)
#: Schemas that rig relies on, beside those of what it simulates.
_ALSO_READ = {
    ENVELOPE,
    "rig.meta.named",
    "rig.meta.tags",
    "rig.render.visibility",
    "rig.render.material",
    "rig.media.asset_ref",
}
_HOLDS_SCHEMAS_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
_HOLDS_DATA = {"const", "enum", "default", "examples"}


def is_simulated(component: str) -> bool:
    return _SIMULATED.fullmatch(component) is not None


def ref_to(name: str, *path: str | int) -> Schema:
    """A reference to a linked schema, or to a part of it."""
    return {"$ref": "#" + quote(pointer_to("$defs", name, *path), safe="/$~")}


@cache
def catalogue_ids() -> frozenset[str]:
    """Every component id of the public catalogue, with a schema here or not."""
    lines = (_FOLDER / "catalogue.txt").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return frozenset(f"{domain}.{name}" for domain, *names in rows for name in names)


@cache
def _built_in_names() -> frozenset[str]:
    return frozenset(
        path.name.removesuffix(_SUFFIX) for path in _FOLDER.iterdir() if path.name.endswith(_SUFFIX)
    )


def subschemas(schema: Any, path: Tokens = ()) -> Iterator[tuple[Tokens, Schema]]:
    """`schema` and every schema inside it."""
    if isinstance(schema, list):
        for index, item in enumerate(schema):
            yield from subschemas(item, (*path, index))
    elif isinstance(schema, dict):
        yield path, schema
        for keyword, value in schema.items():
            if keyword in _HOLDS_SCHEMAS_BY_NAME and isinstance(value, dict):
                for name, inner in value.items():
                    yield from subschemas(inner, (*path, keyword, name))
            elif keyword not in _HOLDS_DATA:
                yield from subschemas(value, (*path, keyword))


class Library:
    """Schemas by name: a file's name without `.schema.json`. Built-in ones are read when first needed."""

    def __init__(self, extra_dirs: Iterable[str | os.PathLike[str]] = ()) -> None:
        self._raw: dict[str, Schema] = {}
        self._linked: dict[str, Schema] = {}
        self._needs: dict[str, set[str]] = {}
        self._names_by_id: dict[str, str] = {}
        self.extra_files: dict[str, Path] = {}
        for folder in extra_dirs:
            for path, schema in _read_folder(Path(folder)):
                self._add(path, schema)
        self.names = _built_in_names() | self.extra_files.keys()
        self.components = frozenset(filter(COMPONENT_KEY.fullmatch, self.names))
        # A broken reference shows now, not with the first scene that meets it.
        self.definitions(self.extra_files)

    def linked(self, name: str) -> Schema:
        """The schema, with every `$ref` in the form that `ref_to` gives."""
        if name not in self._linked:
            schema = json.loads(json.dumps(self._source(name)))
            self._needs[name] = set()
            for _, part in list(subschemas(schema)):
                for keyword in ("$id", "$schema", "$anchor"):
                    part.pop(keyword, None)
                if isinstance(part.get("$ref"), str):
                    part.update(self._link(part["$ref"], name))
            is_replacement = name in self.extra_files and name in _built_in_names()
            if is_replacement and (is_simulated(name) or name in _ALSO_READ):
                schema.setdefault("allOf", []).append(ref_to(_BUILT_IN + name))
                self._needs[name].add(_BUILT_IN + name)
            self._linked[name] = schema
        return self._linked[name]

    def definitions(self, names: Iterable[str]) -> dict[str, Schema]:
        """The `$defs` that references to `names` need."""
        found: dict[str, Schema] = {}
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found[name] = self.linked(name)
                waiting += self._needs[name]
        return dict(sorted(found.items()))

    def target(self, ref: str) -> Any:
        """The schema that a linked `$ref` names."""
        _, name, *path = tokens_of(unquote(ref))
        return dig(self.linked(name), path)

    def parts(self, schema: Any, through: tuple[str, ...] = ("allOf",)) -> list[Schema]:
        """`schema`, then the schemas that describe the same value through `$ref` and the keywords given."""
        found: dict[int, Schema] = {}
        waiting = [schema]
        for part in waiting:
            if isinstance(part, list):
                waiting += part
            elif isinstance(part, dict) and id(part) not in found:
                found[id(part)] = part
                if "$ref" in part:
                    waiting.append(self.target(part["$ref"]))
                waiting += [part[keyword] for keyword in through if keyword in part]
        return list(found.values())

    def _add(self, path: Path, schema: Schema) -> None:
        by_file, by_id = _name_in(path.name), _name_in(schema.get("$id", ""))
        id_names_it = COMPONENT_KEY.fullmatch(by_id) or by_id in _built_in_names()
        name = by_id if id_names_it and not COMPONENT_KEY.fullmatch(by_file) else by_file
        self._raw[name], self.extra_files[name] = _without_components(name, schema), path
        self._names_by_id |= {
            alias: name for alias in (by_id, by_file) if alias and alias not in _built_in_names()
        }

    def _source(self, name: str) -> Schema:
        if name not in self._raw:
            original = name.removeprefix(_BUILT_IN)
            schema = json.loads((_FOLDER / (original + _SUFFIX)).read_bytes())
            self._raw[name] = _without_components(original, schema)
            if original != name:  # a replacement may add fields, but those that rig reads keep their types
                for _, part in list(subschemas(self._raw[name])):
                    part.pop("additionalProperties", None)
        return self._raw[name]

    def _link(self, ref: str, owner: str) -> Schema:
        address, _, fragment = ref.partition("#")
        name = _name_in(address) if address else owner
        if address and name not in self.names:
            name = self._names_by_id.get(name, name)
        if name in self.names or name == owner:
            source = self._source(name)
            if fragment and not fragment.startswith("/"):
                anchors = (path for path, part in subschemas(source) if part.get("$anchor") == fragment)
                fragment = pointer_to(*next(anchors, ("$anchor", fragment)))
            path = tokens_of(unquote(fragment))
            if isinstance(dig(source, path), dict | bool):
                self._needs[owner].add(name)
                return ref_to(name, *path)
        raise RigError(
            f"the schema {self.extra_files.get(owner, owner)} refers to {ref}, which was not found:"
            " nothing is fetched, so put that file in a --schemas folder"
        )


def _name_in(address: str) -> str:
    return address.rstrip("#").rpartition("/")[2].removesuffix(".json").removesuffix(".schema")


def _without_components(name: str, schema: Schema) -> Schema:
    """The envelope loses its list of components, because the schemas at hand decide which there are."""
    if name == ENVELOPE:
        components = dig(schema, (*ENTRY_PATH, "properties", "components"))
        if not isinstance(components, dict):
            raise RigError(
                f"the {ENVELOPE} schema must describe properties.entities.items.properties.components"
            )
        components.pop("properties", None)
    return schema


def _read_folder(folder: Path) -> Iterator[tuple[Path, Schema]]:
    import jsonschema_rs

    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir raises on a bad name)
        raise RigError(f"cannot read schemas from {folder}: there is no such folder")
    for path in sorted(folder.rglob("*.json")):
        if any(part.startswith(".") for part in path.relative_to(folder).parts):
            continue
        try:
            schema = json.loads(path.read_bytes())
            is_named_so = path.name.endswith(_SUFFIX) or COMPONENT_KEY.fullmatch(path.stem)
            if not is_named_so and not (
                isinstance(schema, dict) and schema.keys() & {"$id", "$schema", "$defs"}
            ):
                continue
            if not isinstance(schema, dict):
                raise RigError(f"{path} is not a schema: its top level must be an object")
            jsonschema_rs.meta.validate(schema | {"$schema": "https://json-schema.org/draft/2020-12/schema"})
        except jsonschema_rs.ValidationError as error:
            place = pointer_to(*error.instance_path)
            raise RigError(f"{path} is not a JSON Schema 2020-12: at {place}, {error.message}") from error
        except (OSError, ValueError, RecursionError) as error:
            raise RigError(
                f"cannot read the schema {path}: {getattr(error, 'strerror', None) or error}"
            ) from error
        yield path, schema
