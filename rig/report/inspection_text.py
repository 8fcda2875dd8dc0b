"""The JSON values of `rig inspect`, as people read them."""

from collections.abc import Sequence
from typing import Any

from rig.model.units import METRE
from rig.report.console import more, paragraphs, printable, table
from rig.report.inspection_data import layers_text
from rig.text import counted, listed, number_text

Values = dict[str, Any]

_MOST_ROWS = 200
_MOST_NAMES = 4


def inspection_text(found: Values) -> str:
    """The answers to --pair, --layers and --ray, or with none of them the whole scene."""
    blocks = []
    if "pair" in found:
        blocks.append(_pair(found["pair"], found["unit"]))
    if "layers" in found:
        blocks.append(_layers(found["layers"]))
    if "hit" in found:
        blocks.append(_hit(found["hit"], found["unit"]))
    return paragraphs(blocks or _scene(found))


def _text(value: float | Sequence[float]) -> str:
    if isinstance(value, Sequence):
        return METRE.vector_text((value[0], value[1], value[2]))
    return number_text(value)


def _rows(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    return table([heading, *rows[:_MOST_ROWS]]) + more(len(rows), shown=_MOST_ROWS) if rows else []


def _scene(found: Values) -> list[list[str]]:
    unit = found["unit"]
    heading = (
        f"{found['path']}: gravity {_text(found['gravity'])} {unit}/s², step {_text(found['stepSeconds'])} s"
    )
    bodies = [_body_row(id, body) for id, body in found["bodies"].items()]
    colliders = [_collider_row(id, collider) for id, collider in found["colliders"].items()]
    joints = [
        (id, j["kind"], j["a"] or "(world)", j["b"] or "(world)", _text(j["anchorA"]), _text(j["axis"]))
        for id, j in found["joints"].items()
    ]
    return [
        [printable(heading)],
        _rows(
            ("body", "type", "mass (kg)", "centre of mass", f"ixx, iyy, izz (kg·{unit}²)", "colliders"),
            bodies,
        ),
        _rows(("collider", f"shape ({unit})", "position", "body", "friction", "restitution", ""), colliders),
        _rows(("joint", "kind", "a", "b", "anchor", "axis"), joints),
        [] if bodies or colliders else ["  there is no collider and no body"],
    ]


def _body_row(id: str, body: Values) -> tuple[str, ...]:
    mass = (body["mass"], body["centerOfMass"], body["inertia"][:3])
    cells = map(_text, mass) if body["type"] == "dynamic" else ("", "", "")
    return (id, body["type"], *cells, listed(body["colliders"], most=_MOST_NAMES))


def _collider_row(id: str, collider: Values) -> tuple[str, ...]:
    def coefficient(name: str) -> str:
        mode = collider[f"{name}Combine"]
        return "" if collider["sensor"] else _text(collider[name]) + ("" if mode == "average" else f" {mode}")

    size = collider["size"]
    sizes = (
        counted(size["triangles"], "triangle")
        if "triangles" in size
        else ", ".join(
            f"{'half' if key == 'halfExtents' else key} {_text(value)}" for key, value in size.items()
        )
    )
    remarks: list[Any] = [
        collider["sensor"] and "sensor",
        collider["material"],
        collider["layers"] != [0] and layers_text(sum(1 << layer for layer in collider["layers"])),
        (meets := layers_text(collider["mask"])) != "all layers" and f"meets {meets}",
    ]
    return (
        id,
        f"{collider['shape']}, {sizes}",
        _text(collider["position"]),
        collider["body"] or "(static)",
        coefficient("friction"),
        coefficient("restitution"),
        ", ".join(filter(None, remarks)),
    )


def _pair(pair: Values, unit: str) -> list[str]:
    verdict = "collide" if pair["collides"] else "overlap" if pair["senses"] else "do not collide"
    lines = [printable(f'"{pair["a"]}" and "{pair["b"]}" {verdict}: {pair["why"]["collides"]}')]
    if pair["senses"]:
        return lines
    rows = [(name, _text(pair[name]), pair["why"][name]) for name in ("friction", "restitution")]
    if threshold := pair["restitutionThreshold"]:
        rows.append(
            ("no bounce below", f"{_text(threshold)} {unit}/s", "the larger threshold that they state")
        )
    return lines + table(rows)


def _layers(groups: Sequence[Values]) -> list[str]:
    def numbered(places: Sequence[int]) -> str:
        return ", ".join(f"#{place + 1}" for place in places)

    rows = [
        (
            numbered([place]),
            ", ".join(map(str, group["layers"])) or "none",
            layers_text(group["mask"]),
            listed(group["colliders"], most=_MOST_NAMES),
            numbered(group["meets"]) or "nothing",
            numbered(group["oneSided"]),
        )
        for place, group in enumerate(groups)
    ]
    return _rows(("group", "layer", "mask", "colliders", "meets", "refused by"), rows) or [
        "there is no collider"
    ]


def _hit(hit: Values | None, unit: str) -> list[str]:
    if hit is None:
        return ["the ray hits nothing"]
    where = f"at {_text(hit['point'])}, where the normal is {_text(hit['normal'])}"
    return [printable(f'the ray hits "{hit["entity"]}" after {_text(hit["distance"])} {unit}, {where}')]
