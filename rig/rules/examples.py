"""The examples in the rules' docstrings.

Under `Bad:` or `Good:`, an indented block gives one entity a line; a deeper line continues it:

    document: defaultUnit: cm
    ball: position: [0, 2, 0], body: {mass: 2},
        collider: {kind: sphere, radius: 0.5}, "rig.spatial.camera": {}

That is JSON in which plain words need no quotes. A key is the lower-case name of a constant in
`rig.model.components`, one of `position`, `rotation`, `scale` and `parent`, or a full component key.
A block whose first line is ```json or ```ron is the literal text of a file instead.
"""

import json
import re
from inspect import cleandoc
from textwrap import dedent
from typing import Any, NamedTuple

from rig.model import components

_FIELD_HOMES = dict.fromkeys(("position", "rotation", "scale"), components.TRANSFORM) | {
    "parent": components.RELATIONSHIP
}
_TOKEN = r'"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*|(?:true|false|null)(?![\w./#-])|([A-Za-z][\w./#-]*)'


class Example(NamedTuple):
    language: str  # "json" or "ron"
    text: str  # of the whole file


class Parts(NamedTuple):
    summary: str
    body: str
    bad: Example | None
    good: Example | None


def parse_page(docstring: str) -> Parts:
    prose, *rest = re.split(r"^(Bad|Good):\n", cleandoc(docstring), flags=re.MULTILINE)
    blocks = {
        label: _example(dedent(block).strip()) for label, block in zip(rest[::2], rest[1::2], strict=True)
    }
    summary, _, body = prose.partition("\n\n")
    return Parts(" ".join(summary.split()), body.strip(), blocks.get("Bad"), blocks.get("Good"))


def _example(block: str) -> Example:
    if fenced := re.fullmatch(r"```(\w+)\n(.*)\n```", block, re.DOTALL):
        return Example(fenced[1], fenced[2])
    header, entities = {}, []
    for line in re.split(r"\n+(?=\S)", block):
        id, _, members = line.partition(":")
        if id == "document":
            header = {"document": _relaxed_json(members)}
        else:
            entities.append({"id": id, "components": _components(_relaxed_json(members))})
    opening = json.dumps({"rig": "1.10.0", **header})[:-1]
    text = f'{opening}, "entities": [\n' + ",\n".join(map(_entity_text, entities)) + "\n]}"
    return Example("json", text)


def _relaxed_json(members: str) -> dict[str, Any]:
    quoted = re.sub(_TOKEN, lambda token: f'"{token[1]}"' if token[1] else token[0], members)
    value: dict[str, Any] = json.loads("{" + quoted + "}")
    return value


def _components(members: dict[str, Any]) -> dict[str, Any]:
    expanded: dict[str, Any] = {}
    for key, value in members.items():
        if key in _FIELD_HOMES:
            expanded.setdefault(_FIELD_HOMES[key], {})[key] = value
        else:
            expanded[key if "." in key else getattr(components, key.upper())] = value
    return expanded


def _entity_text(entity: dict[str, Any]) -> str:
    lines = [f'\n    "{key}": {json.dumps(fields)}' for key, fields in entity["components"].items()]
    return f'  {{"id": "{entity["id"]}", "components": {{' + ",".join(lines) + "}}"
