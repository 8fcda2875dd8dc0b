"""Makes clones: for spawners when they are due, and for scripts at once."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from rig.document.entity import Fields
from rig.document.limits import LIMIT_EXCEEDED, MAX_CLONES, MAX_ENTITIES, MAX_SELF_SPAWNED
from rig.geometry.vectors import Pose
from rig.model.actions import ActionError
from rig.model.components import SPAWNER
from rig.model.hierarchy import Spawner, clone_name, read_spawner
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.resolve import clone
from rig.model.spawner_cycles import spawner_cycles
from rig.model.state import SavedState, as_authored
from rig.simulation.domains import Domains
from rig.simulation.results import Draw
from rig.simulation.stage import Stage
from rig.simulation.system import System
from rig.text import number_text, suggestion


@dataclass(slots=True)
class _LiveSpawner:
    elapsed: float = 0.0  # active time since a clone was last due
    alive: set[str] = field(default_factory=set)


class Spawners(System):
    def __init__(self, stage: Stage, seed: int | None = None) -> None:
        """Clones draw their domains from `seed`, or else from that of the save which is being continued."""
        self._stage = stage
        self._seed = stage.restored_state.seed if seed is None else seed
        self.draws: list[Draw] = []
        self._live: dict[str, _LiveSpawner] = {}
        self._counts: dict[str, int] = {}  # the last number given, by spawner or, for a script, by prototype
        self._alive: set[str] = set()  # the clones that spawners have made
        self._self_spawned: set[str] = set()  # those of them that make more of their kind
        self.has_hit_limit = False

    @cached_property
    def _authored(self) -> Model:
        """The scene that clones are copied from."""
        return as_authored(self._stage.model, self._stage.restored_state.fields)

    @cached_property
    def _domains(self) -> Domains | None:
        domains = None if self._seed is None else Domains(self._authored, self._seed)
        return domains if domains and domains.varies_copies else None

    @cached_property
    def _self_spawning(self) -> set[str | None]:
        """The prototypes whose clones make more of them."""
        hierarchy = self._authored.hierarchy
        spawners = [id for id, node in hierarchy.nodes.items() if SPAWNER in node.components]
        makers = (hierarchy.nodes[id] for loop in spawner_cycles(hierarchy, spawners) for id in loop)
        return {read_spawner(node).prototype for node in makers if SPAWNER in node.components}

    def add(self, model: Model) -> None:
        for node in model.having(SPAWNER):
            if read_spawner(node).prototype is not None:
                self._live[node.id] = _LiveSpawner()

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self._live.pop(id, None)
        for spawner in self._live.values():
            spawner.alive.difference_update(ids)
        self._alive.difference_update(ids)
        self._self_spawned.difference_update(ids)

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
                    if self._is_at_limit(spawner):
                        break
                    name = self.spawn(spawner.prototype, self._stage.pose_of(id), spawner.node)
                    self._count_in(name, spawner)
            except ActionError as error:
                del self._live[id]
                message = f'spawner "{id}" has stopped: {error.message}'
                self._stage.warn(spawner.node, SPAWNER, message, error.hint, f"spawner {error.variant}")

    def _count_in(self, name: str, spawner: Spawner) -> None:
        self._live[spawner.id].alive.add(name)
        self._alive.add(name)
        if spawner.prototype in self._self_spawning:
            self._self_spawned.add(name)

    def _is_at_limit(self, spawner: Spawner) -> bool:
        """Reports the first time that it is."""
        if spawner.prototype in self._self_spawning and len(self._self_spawned) >= MAX_SELF_SPAWNED:
            clones = f'{MAX_SELF_SPAWNED:,} clones of "{spawner.prototype}", which spawns itself,'
            hint = "move the spawner out of its prototype"
        elif len(self._alive) >= MAX_CLONES:
            clones, hint = f"{MAX_CLONES:,} clones", "lower maxAlive, or spawn less often"
        else:
            return False
        if not self.has_hit_limit:
            self.has_hit_limit, time = True, self._stage.time
            message = f"at {number_text(time)} s, {clones} are alive, and no more can be made"
            details = {
                "entity": spawner.node.entity.id,
                "pointer": spawner.node.pointer(SPAWNER),
                "time": time,
            }
            self._stage.report(LIMIT_EXCEEDED.finding(message, hint=hint, variant="clones", **details))
        return True

    def spawn(self, prototype: str, pose: Pose, spawner: Node | None = None) -> str:
        stage, hierarchy = self._stage, self._authored.hierarchy
        if prototype not in hierarchy.nodes:
            hint = suggestion(prototype, hierarchy.nodes, "name an entity of the scene file, not a copy")
            raise ActionError(f'there is no entity "{prototype:.60}" to clone', hint, variant="unknown")
        if not hierarchy.can_copy(prototype):  # only in a save that was edited by hand
            message = f'"{prototype}" holds an instance of itself'
            raise ActionError(message, "break the cycle", variant="cycle")
        name, made = self._next_clone(prototype, pose, spawner)
        made, draws = self._domains.draw_copies(made, self._authored) if self._domains else (made, [])
        if made.unresolved or made.findings or name not in made.frames:
            hint = "check its shapes and the position"
            raise ActionError(f'"{prototype}" cannot be built there', hint, variant="invalid")
        if len(stage.nodes) + len(made.nodes) > MAX_ENTITIES:
            message = f"the run would hold over {MAX_ENTITIES:,} entities"
            raise ActionError(message, "make fewer clones", variant="limit")
        stage.add(name, made)
        self.draws += draws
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
        return {
            "spawners": spawners,
            "clones": self._counts,
            "domains": self._domains and {"seed": self._seed},
        }

    def restore(self, state: SavedState) -> None:
        self._counts |= state.clone_counts
        for id, (elapsed, alive) in state.spawners.items():
            if id in self._live:
                self._live[id] = _LiveSpawner(elapsed)
                for name in self._stage.nodes.keys() & alive:
                    self._count_in(name, read_spawner(self._stage.nodes[id]))

    def _next_clone(self, prototype: str, pose: Pose, spawner: Node | None) -> tuple[str, Model]:
        stage, maker = self._stage, spawner.id if spawner else prototype
        in_file = stage.model.hierarchy.nodes
        while True:
            self._counts[maker] = self._counts.get(maker, 0) + 1
            name = clone_name(maker, self._counts[maker])
            made = clone(self._authored, prototype, name, pose, spawner)
            if not any(id in stage.nodes or id in in_file for id in made.nodes):
                return name, made
