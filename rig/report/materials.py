"""The material table, as text and as JSON."""

from typing import Any

from rig.materials.material import Material
from rig.materials.registry import MaterialTable
from rig.report.console import printable, width
from rig.report.data import finding_json

#: The JSON key of each field of `Material`.
_KEYS = {
    "density": "density",
    "friction": "friction",
    "restitution": "restitution",
    "min_event_speed": "minEventSpeed",
    "sound": "sound",
}
_HEADINGS = ["material", "density kg/m³", "friction", "restitution", "impact from m/s", "sound"]


def materials_json(table: MaterialTable) -> dict[str, Any]:
    return {
        "version": 1,
        "ok": table.ok,
        "hash": table.hash,
        "findings": [finding_json(found) for found in table.findings],
        "materials": {
            id: {key: getattr(material, field) for field, key in _KEYS.items()}
            for id, material in table.materials.items()
        },
        "sources": {
            id: {key: table.sources.get(id, {}).get(field) for field, key in _KEYS.items()}
            for id in table.materials
        },
    }


def materials_text(table: MaterialTable) -> str:
    """A row for each material. A value that a file set carries that file's number in the list below."""
    numbers = {file: number for number, file in enumerate(table.files, 1)}

    def cell(material: Material, field: str) -> str:
        value = getattr(material, field)
        text = repr(value).removesuffix(".0") if isinstance(value, float) else printable(value or "-")
        file = table.sources.get(material.id, {}).get(field)
        return f"{text} [{numbers[file]}]" if file else text

    rows = [_HEADINGS] + [
        [printable(id), *(cell(material, field) for field in _KEYS)]
        for id, material in table.materials.items()
    ]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(text + " " * (full - width(text)) for text, full in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    files = [f"[{number}] {printable(file)}" for file, number in numbers.items()]
    return "\n\n".join("\n".join(block) for block in (lines, files, [f"hash {table.hash}"]) if block)
