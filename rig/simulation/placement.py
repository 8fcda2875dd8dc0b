"""Where each entity is, and what follows when one is put somewhere else."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

from rig.engine.rapier.refitting import refit
from rig.geometry.frames import ORIGIN, UNSTRETCHED, Frame, Stretch
from rig.geometry.vectors import IDENTITY, X_AXIS, Y_AXIS, Z_AXIS, Pose
from rig.model.bodies import read_body
from rig.model.colliders import read_collider
from rig.model.components import TRANSFORM
from rig.model.frames import local_frame
from rig.model.model import Model
from rig.simulation.kinematics import is_same_turn

if TYPE_CHECKING:
    from rig.simulation.stage import Stage


class Placement:
    """Parts go with their body, and static things with what they hang from, unless that is a moving body."""

    def __init__(self, stage: "Stage") -> None:
        self._stage = stage
        self._metres = stage.model.unit.metres
        #: Each entity's frame in the world, if its body still stood where it appeared.
        self.homes: dict[str, Frame] = {}
        self.children: dict[str | None, dict[str, None]] = defaultdict(dict)

    def add(self, model: Model) -> None:
        self.homes.update(model.frames)
        for node in model.nodes.values():
            self.children[node.parent][node.id] = None

    def remove(self, ids: Collection[str]) -> None:
        for id in ids:
            self.children[self._stage.nodes[id].parent].pop(id, None)
        for id in ids:
            self.children.pop(id, None)
            del self.homes[id]

    def subtree(self, root: str) -> list[str]:
        ids = [root]
        for id in ids:
            ids += self.children.get(id, ())
        return ids

    def pose_of(self, id: str, owner_pose: Pose | None = None) -> Pose:
        """`owner_pose` stands in for where the entity's body is now."""
        owner = self._stage.owners[id]
        if owner is None:
            return self.homes[id].pose
        pose = owner_pose or self._stage.world.bodies[owner].pose
        return pose if owner == id else pose.compose(self.homes[owner].pose.relative(self.homes[id].pose))

    def frame_of(self, id: str | None) -> Frame:
        return ORIGIN if id is None else Frame(self.pose_of(id), self.homes[id].stretch)

    def local_frame_of(self, id: str, pose: Pose) -> Frame:
        """The transform that puts an entity at `pose`, in its present shape, under its parent as it is."""
        parent = self.frame_of(self._stage.nodes[id].parent)
        rigid = Frame(pose if parent.pose == IDENTITY else parent.pose.relative(pose), self.homes[id].stretch)
        if parent.stretch is UNSTRETCHED:
            return rigid
        x, y, z = map(parent.stretch.undo, (X_AXIS, Y_AXIS, Z_AXIS))
        return Frame(IDENTITY, Stretch(x[0], y[1], z[2], y[0], z[0], z[1])).compose(rigid)

    def teleport(self, id: str, pose: Pose) -> None:
        """Puts any body or static collider at `pose`, with no sweep."""
        stage = self._stage
        kind = stage.bodies[id].type if id in stage.bodies else "static"
        if kind == "kinematic":
            stage.kinematics.put(id, pose)
        elif kind == "static":
            self.restate_pose(id, pose)
            self.follow_transform(id)
        else:
            stage.world.teleport(id, pose)
            stage.displaced.add(id)
        if kind == "character":
            stage.characters.teleported(id, pose)
        stage.kinematics.settle()

    def restate_pose(self, id: str, pose: Pose) -> None:
        """Has the entity's transform say `pose`, without moving anything."""
        stage, local = self._stage, self.local_frame_of(id, pose).pose
        fields = dict(stage.nodes[id].components.get(TRANSFORM, {}))
        if not is_same_turn(local, local_frame(fields, self._metres).pose):
            fields["rotation"] = list(local.rotation)
        stage.restate(id, TRANSFORM, fields | {"position": list(stage.model.unit.vector(local.position))})

    def follow_transform(self, root: str) -> None:
        """Moves an entity that is no moving body, and all that goes with it, to where its transform says."""
        stage = self._stage
        reshaped = set()
        waiting = [root]
        while waiting:
            node = stage.nodes[id := waiting.pop()]
            local = local_frame(node.components.get(TRANSFORM, {}), self._metres)
            if id not in stage.bodies:
                self.homes[id] = (ORIGIN if node.parent is None else self.homes[node.parent]).compose(local)
                if id in stage.colliders:
                    self._move_collider(id)
                    reshaped.add(stage.owners[id])
            elif stage.bodies[id].type == "static" and (id == root or not self.is_left_behind(id)):
                stage.world.teleport(id, self.frame_of(node.parent).compose(local).pose)
                stage.displaced.add(id)
            else:
                continue
            waiting += self.children.get(id, ())
        for body in reshaped:
            self.reread_body(body)

    def is_left_behind(self, id: str) -> bool:
        """Whether it is a static body below a moving one, so that its transform goes out of date."""
        bodies = self._stage.bodies
        carrier = bodies[id].carrier if id in bodies and bodies[id].type == "static" else None
        return carrier is not None and bodies[carrier].type != "static"

    def reread_collider(self, id: str) -> None:
        """Brings the solver's collider in line with its entity's fields and place."""
        stage, live = self._stage, self._stage.world.colliders[id]
        frame = Frame(self.homes[id].pose, stage.frames[id].stretch)
        is_static = live.body.model.type == "static"
        if changed := read_collider(stage.nodes[id], frame, live.model.body, is_static, stage.model.context):
            local, holder = live.local, self.homes[live.body.id].pose
            refit(stage.world, changed, IDENTITY if changed.pose == holder else holder.relative(changed.pose))
            if live.local != local:
                stage.displaced.add(id)

    def reread_body(self, id: str | None) -> None:
        """Brings the solver's body in line with its entity's fields and its colliders."""
        stage = self._stage
        if id is None or stage.bodies[id].type == "static":
            return
        live = stage.world.bodies[id]
        parts = [collider.model for collider in stage.world.colliders_of(live)]
        stage.bodies[id] = read_body(
            stage.nodes[id], stage.frames[id], parts, live.model.carrier, self._metres
        )
        stage.world.change_body(stage.bodies[id])
        stage.rest.add(live, stage.time)

    def _move_collider(self, id: str) -> None:
        if self._stage.owners[id] is None:
            self._stage.world.teleport(id, self.homes[id].pose)
        else:
            self.reread_collider(id)
        self._stage.displaced.add(id)
