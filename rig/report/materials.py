"""The material table, as text and as JSON."""

from typing import Any

from rig.materials.material import Material
from rig.materials.registry import MaterialTable
from rig.report.console import paragraphs, printable, table
from rig.report.findings import finding_json

#: The JSON key of each field of `Material`.
_KEYS = {
    "density": "density",
    "friction": "friction",
    "restitution": "restitution",
    "min_event_speed": "minEventSpeed",
    "sound": "sound",
}
_HEADINGS = ["material", "density kg/m³", "friction", "restitution", "impact from m/s", "sound"]


def materials_json(loaded: MaterialTable) -> dict[str, Any]:
    return {
        "version": 1,
        "ok": loaded.ok,
        "hash": loaded.hash,
        "findings": [finding_json(found) for found in loaded.findings],
        "materials": {
            id: {key: getattr(material, field) for field, key in _KEYS.items()}
            for id, material in loaded.materials.items()
        },
        "sources": {
            id: {key: loaded.sources.get(id, {}).get(field) for field, key in _KEYS.items()}
            for id in loaded.materials
        },
    }


def materials_text(loaded: MaterialTable) -> str:
    """A row for each material. A value that a file set carries that file's number in the list below."""
    numbers = {file: number for number, file in enumerate(loaded.files, 1)}

    def cell(material: Material, field: str) -> str:
        value = getattr(material, field)
        text = repr(value).removesuffix(".0") if isinstance(value, float) else value or "-"
        file = loaded.sources.get(material.id, {}).get(field)
        return f"{text} [{numbers[file]}]" if file else text

    rows = [[id, *(cell(material, field) for field in _KEYS)] for id, material in loaded.materials.items()]
    files = [f"[{number}] {printable(file)}" for file, number in numbers.items()]
    return paragraphs([table([_HEADINGS, *rows], indent=""), files, [f"hash {loaded.hash}"]])
