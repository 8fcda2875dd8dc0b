"""What a Rig scene is: its version, the names of its files, and how to tell it from other JSON."""

import re
from typing import Any

from rig.document.values import is_number, shown
from rig.findings import Finding, Rule

SCHEMA = Rule(
    "schema",
    "error",
    """A value does not fit its component's JSON Schema.

    That covers unknown and missing fields, wrong types, and values outside their range. The finding
    suggests the nearest field or value. `rig schema` prints the schemas for your editor.

    Bad:
        ball: collider: {kind: sphere, radius: 0.5, restitution: 1.5}

    Good:
        ball: collider: {kind: sphere, radius: 0.5, restitution: 1}
    """,
)

EMPTY_FILE = Rule(
    "empty-file",
    "warning",
    """A `.json` file in a folder, or in a commit that a hook checks, is empty.

    Folders and hooks pass over JSON that is no scene, and an empty file does not show whether it was one.
    A crash, a failed export or a `>` in the shell can empty a scene, whose checks then stop running.
    Restore the file, remove it, or add it to the `exclude` setting.
    """,
)

#: The version of the Rig format whose schemas rig holds, and which new scenes name.
FORMAT_VERSION = "1.10.0"

JSON_SUFFIXES = (".json", ".rig")
PACKAGE_SUFFIX = ".rigz"
SCENE_SUFFIXES = (*JSON_SUFFIXES, PACKAGE_SUFFIX)

_SCENE_KEY = r"""(?<![\w-])["'“]?(?:rig["'”]?\s*:\s*["'“]|entities["'”]?\s*:\s*\[|rigsim["'”]?\s*:\s*\d)"""
_VERSION = r"""[{,\s]["'“](?:rig["'”]\s*:\s*["'“]|rigsim["'”]\s*:\s*)\d"""
_TOKEN = rf'(?P<key>{_SCENE_KEY})|"(?:[^"\\\n]|\\.)*+"?|//.*|(?P<open>[\[{{])|(?P<close>[\]}}])'


def is_scenario(value: Any) -> bool:
    if not isinstance(value, dict) or "rigsim" not in value or ("rig" in value and "scene" not in value):
        return False
    return is_number(value["rigsim"]) or "scene" in value or "entities" in value


def is_scene(value: Any) -> bool:
    return isinstance(value, dict) and (
        isinstance(value.get("rig"), str) or isinstance(value.get("entities"), list)
    )


def is_surely_scene(value: Any) -> bool:
    """Other programs' JSON has one of the two keys now and then, and hardly ever both."""
    return isinstance(value, dict) and "rig" in value and isinstance(value.get("entities"), list)


def states_version(data: bytes) -> bool:
    """The same test for a file that does not parse: it has the version of a scene or a scenario."""
    return re.search(_VERSION, data.replace(b"\0", b"").decode(errors="replace")) is not None


def looks_like_scene(text: str, path: str) -> bool:
    """Whether text that does not parse is named as a scene, or has a scene's or scenario's key at its top."""
    if path.lower().endswith(".rig"):
        return True
    if "rig" not in text and "entities" not in text:
        return False
    depth = 0
    for token in re.finditer(_TOKEN, text):
        if token["key"] and depth <= 1:
            return True
        depth += token[0].endswith(("[", "{")) if token["key"] else bool(token["open"]) - bool(token["close"])
    return False


def not_a_scene(value: Any) -> Finding:
    hint = 'a scene is an object with "rig" (a version, as text) and "entities" (an array)'
    if isinstance(value, dict) and "scene" in value and isinstance(value.get("entities"), dict):
        hint = 'if it is a scenario, add "rigsim": 1'
    reason = 'has no "rig" version or "entities" array' if isinstance(value, dict) else f"is {shown(value)}"
    return SCHEMA.finding(f"this is not a Rig scene: its top level {reason}", hint=hint)
