"""The part of a scene that is being checked, as its findings name it."""

from typing import Any, NamedTuple

from rig.document.values import Tokens, shown
from rig.findings import Finding, Rule, pointer_to

NON_POSITIVE_VALUE = Rule(
    "non-positive-value",
    "error",
    """A size, mass, density, step or period is 0 or less, or a value that has no sign is negative.

    The first kind includes the sizes of characters and CAD solids. The second, which may be 0, includes a
    joint's `stiffness`, `damping` and `breakForce`, the limits of a distance joint, and a character's
    `stepHeight`, `jumpSpeed` and `floorSnap`. For a body that never moves, use `"bodyType": "static"`,
    not a mass of 0.

    Bad:
        floor: collider: {kind: box, halfExtents: [5, 0, 5]}

    Good:
        floor: collider: {kind: box, halfExtents: [5, 0.1, 5]}
    """,
)


class Scope(NamedTuple):
    """The top level, an entry of `entities`, or one of an entry's components."""

    number: int | None = None
    entity: str | None = None
    component: str | None = None

    def name(self, path: Tokens = ()) -> str:
        """The value at `path`, as in `halfExtents[1] in rig.sim.collider of "crate"`."""
        steps = "".join(
            f"[{token}]" if isinstance(token, int) else f".{shown(token)[1:-1]}" for token in path
        )
        steps = steps.removeprefix(".")
        if self.number is None:
            return f'"{steps}"' if steps else "the scene"
        owner = f"entities[{self.number}]" if self.entity is None else shown(self.entity)
        if self.component is not None:
            owner = f"{shown(self.component)[1:-1]} of {owner}"
            return f"{steps} in {owner}" if steps else owner
        owner = owner if self.entity is None else f"entity {owner}"
        return f'"{steps}" of {owner}' if steps else owner

    def finding(
        self, rule: Rule, message: str, hint: str | None, path: Tokens = (), **details: Any
    ) -> Finding:
        top: Tokens = () if self.number is None else ("entities", self.number)
        top += () if self.component is None else ("components", self.component)
        return rule.finding(
            message, hint=hint, entity=self.entity, pointer=pointer_to(*top, *path), **details
        )
