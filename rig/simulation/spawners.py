"""Makes clones: for spawners when they are due, and for scripts at once."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from rig.document.limits import MAX_ENTITIES
from rig.geometry.vectors import Pose
from rig.model.actions import ActionError
from rig.model.components import SPAWNER
from rig.model.model import Model
from rig.model.resolve import clone
from rig.model.state import as_authored
from rig.text import nearest

if TYPE_CHECKING:
    from rig.simulation.stage import Stage


@dataclass(slots=True)
class Spawner:
    elapsed: float = 0.0  # active time since a clone was last due
    alive: set[str] = field(default_factory=set)


class Spawners:
    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self.live: dict[str, Spawner] = {}
        self.counts: dict[str, int] = {}  # the last number given, by spawner or, for a script, by prototype

    @cached_property
    def authored(self) -> Model:
        """The scene that clones are copied from."""
        return as_authored(self._stage.model, self._stage.restored_state)

    def add(self, model: Model) -> None:
        for node in model.having(SPAWNER):
            if node.components[SPAWNER]["prototype"] is not None:
                self.live[node.id] = Spawner()

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self.live.pop(id, None)
            if maker := self.live.get(id.rpartition("#")[0]):
                maker.alive.discard(id)

    def after_step(self, dt: float) -> None:
        """A full spawner keeps its beat: a clone that is due then is skipped, not delayed."""
        for id, spawner in list(self.live.items()):
            node = self._stage.nodes[id]
            fields = node.components[SPAWNER]
            if not fields.get("active", True):
                continue
            period = max(fields["period"], dt / MAX_ENTITIES)
            due = (spawner.elapsed + dt + self._stage.slack) // period
            spawner.elapsed += dt - due * period
            try:
                for _ in range(int(min(due, fields.get("maxAlive", 1) - len(spawner.alive)))):
                    spawner.alive.add(self.spawn(fields["prototype"], self._stage.pose_of(id), id))
            except ActionError as error:
                del self.live[id]
                message = f'spawner "{id}" has stopped: {error.message}'
                self._stage.warn("not-simulated", node, SPAWNER, message, error.hint)

    def spawn(self, prototype: str, pose: Pose, spawner: str | None = None) -> str:
        stage = self._stage
        authored = self.authored.context.hierarchy.nodes
        if prototype not in authored:
            close = nearest(prototype, authored)
            hint = f'did you mean "{close[0]}"?' if close else "name an entity of the scene file, not a copy"
            raise ActionError(f'there is no entity "{prototype:.60}" to clone', hint)
        name, fragment = self._next_clone(prototype, pose, spawner or prototype)
        if fragment.unresolved or fragment.findings or name not in fragment.frames:
            raise ActionError(f'"{prototype}" cannot be built there', "check its shapes and the position")
        if len(stage.nodes) + len(fragment.nodes) > MAX_ENTITIES:
            raise ActionError(f"the run would hold over {MAX_ENTITIES:,} entities", "make fewer clones")
        stage.fragments[name] = fragment
        stage.enter(fragment)
        stage.announce("spawn", name, spawner)
        return name

    def _next_clone(self, prototype: str, pose: Pose, maker: str) -> tuple[str, Model]:
        stage = self._stage
        if prototype in self._endless:
            raise ActionError(f'"{prototype}" holds an instance of itself', "break the cycle")
        in_file = stage.model.context.hierarchy.nodes
        while True:
            self.counts[maker] = self.counts.get(maker, 0) + 1
            name = f"{maker}#{self.counts[maker]}"
            fragment = clone(self.authored, prototype, name, pose)
            if not any(id in stage.nodes or id in in_file for id in fragment.nodes):
                return name, fragment

    @cached_property
    def _endless(self) -> Collection[str]:
        """A valid scene has no cycle of instances, but a state that was edited by hand can make one."""
        hierarchy = self.authored.context.hierarchy
        if self.authored is self._stage.model or hierarchy.copy_sizes().keys() >= set(
            hierarchy.sources.values()
        ):
            return ()
        return hierarchy.nodes.keys()
