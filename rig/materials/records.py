"""Turns the RON of a material file into checked records."""

import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from rig.findings import Rule, pointer_to
from rig.materials.material import DEFAULT_MIN_EVENT_SPEED
from rig.materials.ron_scalars import Node
from rig.materials.source import Source

INVALID_MATERIAL = Rule(
    "invalid-material",
    "error",
    """A material lacks a field, has an unknown one, or has a value out of range.

    A declaration needs an `id` of the form `<mod>:<name>`, a `density` above 0, a `friction` of at least 0
    and a `restitution` from 0 to 1.

    Bad:
        ```ron
        (id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 1.2)
        ```

    Good:
        ```ron
        (id: "shop:rubber", density: 1100.0, friction: 1.2, restitution: 0.9)
        ```
    """,
)

REQUIRED = ("id", "density", "friction", "restitution")
_FIELDS = {"PhysicalMaterial": (*REQUIRED, "impact"), "ImpactProfile": ("min_event_speed", "sound")}
_GUIDES = {
    "density": "density is in kg/m³: water has 1000",
    "friction": "ice has about 0.03, and rubber about 1",
    "restitution": "0 does not bounce, and 1 loses no speed",
    "min_event_speed": "it is in m/s: 0 makes every contact an impact",
}
_BOUNDS: dict[str, tuple[Callable[[float], bool], str]] = {
    "density": (lambda value: value > 0, "above 0"),
    "friction": (lambda value: value >= 0, "at least 0"),
    "restitution": (lambda value: 0 <= value <= 1, "from 0 to 1"),
    "min_event_speed": (lambda value: value >= 0, "at least 0"),
}
_ID = re.compile(r"[^\s:]+:[^\s:]+")
_EXAMPLE = '(id: "shop:rubber", density: 1100.0, friction: 0.9, restitution: 0.8)'


@dataclass(slots=True)
class Record:
    """A declaration or a patch. `values` holds the sound ones, by the field names of `Material`."""

    id: Node
    pointer: str
    values: dict[str, Any] = field(default_factory=dict)


def as_float32(value: float) -> float:
    """The shortest decimal that is the same 32-bit float, so that equal hashes mean equal values."""
    packed = struct.pack("<f", value)
    (exact,) = struct.unpack("<f", packed)
    for digits in range(1, 10):
        short = float(f"{exact:.{digits}g}")
        if abs(short) < 3.4e38 and struct.pack("<f", short) == packed:
            return short + 0.0  # -0.0 becomes 0.0
    return float(exact)


def read_records(source: Source, *, is_patch: bool) -> Iterator[Record] | None:
    """The records with a usable id, or None if the file is not RON. Faults go to `source`."""
    ron = source.parse()
    if ron is None:
        return None
    reader = _RecordReader(source, is_patch, "explicit_struct_names" in ron.extensions)
    if ron.value.kind != "list":
        return reader.records(ron.value, "")
    return (record for n, node in enumerate(ron.value.value) for record in reader.records(node, f"/{n}"))


def _unwrapped(node: Node) -> Node | None:
    """The content of an option, which may be bare, in `Some` or `None`."""
    if node.kind == "name" and node.value == "None":
        return None
    if node.kind == "tuple" and node.name == "Some" and len(node.value) == 1:
        content: Node = node.value[0]
        return content
    return node


@dataclass(slots=True)
class _RecordReader:
    source: Source
    is_patch: bool
    needs_names: bool

    def fault(self, node: Node, pointer: str, message: str, hint: str | None = None, **details: Any) -> None:
        self.source.report(
            INVALID_MATERIAL, message, node.start, node.end, pointer=pointer, hint=hint, **details
        )

    def spelling(self, node: Node) -> str:
        text = " ".join(self.source.text[node.start : min(node.end, node.start + 40)].split())
        return text + "..." * (node.end - node.start > 40)

    def records(self, node: Node, pointer: str) -> Iterator[Record]:
        fields = self.fields(node, pointer, "PhysicalMaterial", ("id",) if self.is_patch else REQUIRED)
        values = self.numbers(fields, pointer)
        if "impact" in fields:
            values |= self.impact(fields["impact"], f"{pointer}/impact")
        if "id" in fields and self.is_id(fields["id"], f"{pointer}/id"):
            yield Record(fields["id"], pointer, values)

    def fields(self, node: Node, pointer: str, name: str, required: Sequence[str] = ()) -> dict[str, Node]:
        """The known fields of a record that should be a `name`."""
        if node.kind != "record" and (node.kind != "tuple" or node.value):
            example = _EXAMPLE if required else '(min_event_speed: 0.5, sound: "shop:thud")'
            self.fault(
                node, pointer, f"expected a record, but found {self.spelling(node)}", f"write {name}{example}"
            )
            return {}
        if node.name not in (name, None):
            self.fault(node, pointer, f"the record is named {node.name[:60]}", f"name it {name}")
        elif self.needs_names and not node.name:
            self.fault(
                node, pointer, "explicit_struct_names is on, and the record has no name", f"name it {name}"
            )
        fields = {key.value: value for key, value in node.value if key.value in _FIELDS[name]}
        absent = [known for known in _FIELDS[name] if known not in fields]
        meant = {
            self.unknown_field(key, pointer, name, absent) for key, _ in node.value if key.value not in fields
        }
        if missing := [known for known in required if known in absent and known not in meant]:
            hint = f"write at least {_EXAMPLE}, or name the file *.update.ron to change a material"
            self.fault(
                node,
                pointer,
                f"the record has no {', '.join(missing[:-1])}{' or ' * (len(missing) > 1)}{missing[-1]}",
                None if self.is_patch else hint,
            )
        return fields

    def unknown_field(self, key: Node, pointer: str, name: str, absent: list[str]) -> str | None:
        """Reports `key`, and returns the field that it is a misspelling of."""
        pointer += pointer_to(key.value)
        message = f"{name} has no field {self.spelling(key)}"
        if close := get_close_matches(key.value[:60].lower(), absent, 1, 0.75):
            self.fault(key, pointer, message, f"did you mean {close[0]}?")
            return str(close[0])
        if key.value in _FIELDS["ImpactProfile"]:
            self.fault(key, pointer, message, f"move it into impact: ({key.value}: ...)")
        else:  # perhaps a field that only the engine reads, which must not stop a mod's files from loading
            hint = f"it has no effect here; the fields are {', '.join(_FIELDS[name])}"
            self.fault(key, pointer, message, hint, severity="warning")
        return None

    def is_id(self, node: Node, pointer: str) -> bool:
        if node.kind == "string" and _ID.fullmatch(node.value) and node.value.isprintable():
            return True
        message = f'id must be a string of the form "<mod-id>:<name>", but is {self.spelling(node)}'
        self.fault(node, pointer, message, 'write one colon and no spaces, as in "shop:rubber"')
        return False

    def numbers(self, fields: dict[str, Node], pointer: str) -> dict[str, Any]:
        read = {
            key: self.number(key, node, f"{pointer}/{key}") for key, node in fields.items() if key in _BOUNDS
        }
        return {key: value for key, value in read.items() if value is not None}

    def number(self, key: str, node: Node, pointer: str) -> float | None:
        holds, bound = _BOUNDS[key]
        if node.kind != "number":
            wanted = "a decimal number"
        elif not (math.isfinite(node.value) and abs(node.value) < 2.0**128 - 2.0**103):
            wanted = "finite as a 32-bit float"
        elif not holds(node.value):
            wanted = bound
        elif not holds(value := as_float32(float(node.value))):
            wanted = f"{bound} as a 32-bit float"
        else:
            return value
        self.fault(node, pointer, f"{key} must be {wanted}, but is {self.spelling(node)}", _GUIDES[key])
        return None

    def impact(self, node: Node, pointer: str) -> dict[str, Any]:
        profile = _unwrapped(node)
        if profile is None:
            return {"min_event_speed": DEFAULT_MIN_EVENT_SPEED, "sound": None}
        fields = self.fields(profile, pointer, "ImpactProfile")
        values = self.numbers(fields, pointer)
        if "sound" in fields:
            sound = _unwrapped(fields["sound"])
            if sound is None or (sound.kind == "string" and sound.value):
                values["sound"] = sound and sound.value
            else:
                message = f"sound must be a cue key or None, but is {self.spelling(sound)}"
                self.fault(sound, f"{pointer}/sound", message, 'write a string, as in Some("shop:thud")')
        return values
