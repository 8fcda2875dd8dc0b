"""Makes clones: for spawners when they are due, and for scripts at once."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from rig.document.entity import Fields
from rig.document.limits import MAX_ENTITIES
from rig.geometry.vectors import Pose
from rig.model.actions import ActionError
from rig.model.components import SPAWNER
from rig.model.hierarchy import clone_name, read_spawner
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.resolve import clone
from rig.model.state import SavedState, as_authored
from rig.simulation.stage import Stage
from rig.simulation.system import System
from rig.text import suggestion


@dataclass(slots=True)
class _LiveSpawner:
    elapsed: float = 0.0  # active time since a clone was last due
    alive: set[str] = field(default_factory=set)


class Spawners(System):
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._live: dict[str, _LiveSpawner] = {}
        self._counts: dict[str, int] = {}  # the last number given, by spawner or, for a script, by prototype

    @cached_property
    def _authored(self) -> Model:
        """The scene that clones are copied from."""
        return as_authored(self._stage.model, self._stage.restored_state.fields)

    def add(self, model: Model) -> None:
        for node in model.having(SPAWNER):
            if read_spawner(node).prototype is not None:
                self._live[node.id] = _LiveSpawner()

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self._live.pop(id, None)
        for spawner in self._live.values():
            spawner.alive.difference_update(ids)

    def after_step(self, dt: float) -> None:
        """A clone that is due while its spawner is at `maxAlive` is skipped, not delayed."""
        for id, live in list(self._live.items()):
            spawner = read_spawner(self._stage.nodes[id])  # afresh, since a track may change it
            if not spawner.active or spawner.prototype is None:
                continue
            period = max(spawner.period, dt / MAX_ENTITIES)
            due = (live.elapsed + dt + self._stage.slack) // period
            live.elapsed += dt - due * period
            try:
                for _ in range(int(min(due, spawner.max_alive - len(live.alive)))):
                    live.alive.add(self.spawn(spawner.prototype, self._stage.pose_of(id), spawner.node))
            except ActionError as error:
                del self._live[id]
                message = f'spawner "{id}" has stopped: {error.message}'
                self._stage.warn(spawner.node, SPAWNER, message, error.hint, f"spawner {error.variant}")

    def spawn(self, prototype: str, pose: Pose, spawner: Node | None = None) -> str:
        stage, hierarchy = self._stage, self._authored.hierarchy
        if prototype not in hierarchy.nodes:
            hint = suggestion(prototype, hierarchy.nodes, "name an entity of the scene file, not a copy")
            raise ActionError(f'there is no entity "{prototype:.60}" to clone', hint, variant="unknown")
        if not hierarchy.can_copy(prototype):  # only in a save that was edited by hand
            message = f'"{prototype}" holds an instance of itself'
            raise ActionError(message, "break the cycle", variant="cycle")
        name, made = self._next_clone(prototype, pose, spawner)
        if made.unresolved or made.findings or name not in made.frames:
            hint = "check its shapes and the position"
            raise ActionError(f'"{prototype}" cannot be built there', hint, variant="invalid")
        if len(stage.nodes) + len(made.nodes) > MAX_ENTITIES:
            message = f"the run would hold over {MAX_ENTITIES:,} entities"
            raise ActionError(message, "make fewer clones", variant="limit")
        stage.add(name, made)
        stage.emit("spawn", name, spawner.id if spawner else None)
        return name

    def prototypes(self) -> dict[str, Node]:
        """As authored, each entity that a later clone may be copied from."""
        hierarchy = self._authored.hierarchy
        roots = [read_spawner(self._stage.nodes[id]).prototype for id in self._live]
        roots += [id for id in self._counts if id not in self._live]
        members: dict[str, Node] = {}
        seen = set()
        for root in roots:
            if root is not None and root in hierarchy.nodes and root not in seen:
                seen.add(root)
                for node in hierarchy.members(root):
                    members[node.id] = hierarchy.nodes[node.id]
                    roots.append(hierarchy.sources.get(node.id))
                    if SPAWNER in node.components:
                        roots.append(read_spawner(node).prototype)
        return members

    def saved_state(self) -> Fields:
        spawners = {
            id: {"elapsed": round(spawner.elapsed, 12), "alive": sorted(spawner.alive)}
            for id, spawner in self._live.items()
        }
        return {"spawners": spawners, "clones": self._counts}

    def restore(self, state: SavedState) -> None:
        self._counts |= state.clone_counts
        for id, (elapsed, alive) in state.spawners.items():
            if id in self._live:
                self._live[id] = _LiveSpawner(elapsed, self._stage.nodes.keys() & alive)

    def _next_clone(self, prototype: str, pose: Pose, spawner: Node | None) -> tuple[str, Model]:
        stage, maker = self._stage, spawner.id if spawner else prototype
        in_file = stage.model.hierarchy.nodes
        while True:
            self._counts[maker] = self._counts.get(maker, 0) + 1
            name = clone_name(maker, self._counts[maker])
            made = clone(self._authored, prototype, name, pose, spawner)
            if not any(id in stage.nodes or id in in_file for id in made.nodes):
                return name, made
