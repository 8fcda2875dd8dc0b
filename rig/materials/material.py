"""One physical material."""

from dataclasses import dataclass

from rig.findings import Rule

DEFAULT_MIN_EVENT_SPEED = 1.0


@dataclass(frozen=True, slots=True)
class Material:
    """Values are in SI units, whatever the scene's unit."""

    id: str
    density: float  # kg/m³
    friction: float
    restitution: float
    min_event_speed: float = DEFAULT_MIN_EVENT_SPEED  # m/s; a slower contact is no impact
    sound: str | None = None


#: The materials that exist before any pack is read.
BUILT_INS: dict[str, Material] = {
    f"manifold:{name}": Material(f"manifold:{name}", density, friction, restitution)
    for name, density, friction, restitution in [
        ("default", 1000.0, 0.5, 0.0),
        ("stone", 2600.0, 0.7, 0.1),
        ("earth", 1500.0, 0.8, 0.0),
        ("wood", 600.0, 0.5, 0.3),
        ("metal", 7800.0, 0.4, 0.2),
        ("glass", 2500.0, 0.4, 0.3),
        ("plant", 300.0, 0.6, 0.05),
        ("snow", 300.0, 0.2, 0.0),
        ("ice", 917.0, 0.03, 0.05),
    ]
}


UNKNOWN_MATERIAL = Rule(
    "unknown-material",
    "error",
    """`x.rigsim.material` names a material that is neither built in nor in a loaded pack.

    `rig materials` lists the materials, and `--materials DIR` loads a pack.

    Bad:
        rock: collider: {kind: sphere, radius: 1}, material: {id: "manifold:stnoe"}

    Good:
        rock: collider: {kind: sphere, radius: 1}, material: {id: "manifold:stone"}
    """,
)
