"""The part of a scene that is being checked, as its findings name it."""

from typing import Any, NamedTuple

from rig.document.pointers import Tokens
from rig.document.values import shown
from rig.findings import Finding, finding, pointer_to


class Subject(NamedTuple):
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
        self, rule: str, message: str, hint: str | None, path: Tokens = (), **details: Any
    ) -> Finding:
        top: Tokens = () if self.number is None else ("entities", self.number)
        top += () if self.component is None else ("components", self.component)
        return finding(
            rule, message, hint=hint, entity=self.entity, pointer=pointer_to(*top, *path), **details
        )
