"""Tells scenes and scenarios from other JSON."""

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

_TELLING_KEY = r"""(?<![\w-])["'“]?(?:rig["'”]?\s*:\s*["'“]|entities["'”]?\s*:\s*\[|rigsim["'”]?\s*:\s*\d)"""
_TOKEN = rf'(?P<key>{_TELLING_KEY})|"(?:[^"\\\n]|\\.)*+"?|//.*|(?P<open>[\[{{])|(?P<close>[\]}}])'


def is_scenario(value: Any) -> bool:
    if not isinstance(value, dict) or "rigsim" not in value or ("rig" in value and "scene" not in value):
        return False
    return is_number(value["rigsim"]) or "scene" in value or "entities" in value


def is_scene(value: Any) -> bool:
    return isinstance(value, dict) and (
        isinstance(value.get("rig"), str) or isinstance(value.get("entities"), list)
    )


def looks_like_scene(text: str) -> bool:
    """Whether text that does not parse has a key of a scene or scenario at its top level."""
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
