"""Builds colliders, bodies and joints from placed nodes, leaving out whatever is at fault."""

from collections import defaultdict
from collections.abc import Mapping

from rig.document.parsing import NON_FINITE_NUMBER
from rig.findings import Finding
from rig.geometry.frames import ORIGIN, UNSTRETCHED, Frame
from rig.geometry.vectors import IDENTITY, ZERO, Pose, length
from rig.model.actuators import Actuator, read_actuator
from rig.model.bodies import Body, body_type, read_body
from rig.model.characters import Character, capsule_collider, read_character
from rig.model.colliders import Collider, read_collider
from rig.model.components import ACTUATOR, BODY, CHARACTER, COLLIDER, JOINT
from rig.model.context import Context
from rig.model.joints import Attachment, Joint, read_joint, with_mimic_units
from rig.model.nodes import Node
from rig.model.shape_reading import LARGEST_SIZE, SizeOutOfRangeError

#: Masses, in kg, that the solver's 32-bit floats can invert and multiply.
_LIGHTEST, _HEAVIEST = 1e-25, 1e25


class Assembly:
    def __init__(self, context: Context, nodes: Mapping[str, Node], frames: Mapping[str, Frame]) -> None:
        self._context = context
        self._nodes = nodes
        self._frames = frames
        self.by_component: dict[str, list[Node]] = defaultdict(list)
        self.owners: dict[str, str | None] = {}
        self.colliders: dict[str, Collider] = {}
        self.bodies: dict[str, Body] = {}
        self.characters: dict[str, Character] = {}
        self.joints: dict[str, Joint] = {}
        self.actuators: dict[str, Actuator] = {}
        self.unresolved: set[str] = set()
        self.findings: list[Finding] = []
        self._parts: dict[str, list[Collider]] = {}  # by body
        self._index()
        self._add_colliders()
        self._add_characters()
        self._add_bodies()
        self._add_joints()

    def _index(self) -> None:
        by_component, owners, nodes = self.by_component, self.owners, self._nodes
        for node in nodes.values():
            components = node.components
            for component in components:
                by_component[component].append(node)
            if BODY in components or CHARACTER in components:
                self._parts[node.id] = []
        for id in self._frames:  # parents come first
            if id in self._parts:
                owners[id] = id
            elif id in nodes:
                parent = nodes[id].parent
                owners[id] = None if parent is None else owners.get(parent)

    def _usable_frame(self, node: Node, component: str) -> Frame | None:
        frame = self._frames.get(node.id)
        if frame is None or (frame.stretch is not UNSTRETCHED and frame.stretch.is_flat):
            return None
        if not length(frame.pose.position) <= LARGEST_SIZE:
            self._out_of_range(node, component, "too far away")
            return None
        return frame

    def _out_of_range(self, node: Node, component: str, how: str) -> None:
        if node.id not in self.unresolved:
            message = f'"{node.id}" is {how} for the solver\'s 32-bit floats, once scales and the unit apply'
            hint = "check its numbers, the scales above it and document.defaultUnit"
            details = {"entity": node.id, "pointer": node.pointer(component), "variant": how}
            self.findings.append(NON_FINITE_NUMBER.finding(message, hint=hint, **details))

    def _add_colliders(self) -> None:
        for node in self.by_component.get(COLLIDER, ()):
            body = self.owners.get(node.id)
            collider = None
            if frame := self._usable_frame(node, COLLIDER):
                is_static = body is None or body_type(self._nodes[body]) == "static"
                try:
                    collider = read_collider(node, frame, body, is_static, self._context)
                except SizeOutOfRangeError:
                    self._out_of_range(node, COLLIDER, "too large or too small")
            if collider and not length(collider.pose.position) <= LARGEST_SIZE:
                self._out_of_range(node, COLLIDER, "too far away")
                collider = None
            if collider is None:
                self._give_up(node)
                continue
            self.colliders[node.id] = collider
            if body is not None:
                self._parts[body].append(collider)

    def _give_up(self, node: Node) -> None:
        """Leaves out a collider and its body, whose mass would be wrong without it."""
        above: str | None = node.id
        while above and above in self._nodes and above not in self.unresolved:
            self.unresolved.add(above)
            if above in self.owners:
                if (body := self.owners[above]) is not None:
                    self.unresolved.add(body)
                return
            parent = self._nodes[above].parent
            if above in self._parts or (parent in self.owners and self.owners[parent] is None):
                return
            above = self.owners.get(parent or "", parent)

    def _add_characters(self) -> None:
        for node in self.by_component.get(CHARACTER, ()):
            character = None
            if not node.is_damaged(CHARACTER) and (frame := self._usable_frame(node, CHARACTER)):
                try:
                    character = read_character(node, frame, self._context)
                except SizeOutOfRangeError:
                    self._out_of_range(node, CHARACTER, "too large or too small")
            if character is None or node.id in self.unresolved:
                self.unresolved.add(node.id)
                continue
            self.characters[node.id] = character
            if COLLIDER not in node.components:
                self.colliders[node.id] = capsule_collider(character, self._frames[node.id], self._context)
                self._parts[node.id].insert(0, self.colliders[node.id])

    def _add_bodies(self) -> None:
        metres = self._context.unit.metres
        for id, parts in self._parts.items():
            node = self._nodes[id]
            is_sound = id not in self.unresolved and not (node.entity.damaged and node.is_damaged(BODY))
            if is_sound and (frame := self._usable_frame(node, BODY)):
                carrier = None if node.parent is None else self.owners.get(node.parent)
                body = read_body(node, frame, parts, carrier, metres)
                if _LIGHTEST <= body.mass <= _HEAVIEST:
                    self.bodies[id] = body
                    continue
                self._out_of_range(node, body.component, "too heavy or too light")
            self.unresolved.add(id)
            self.characters.pop(id, None)
            for part in parts:
                self.unresolved.add(self.colliders.pop(part.id).id)

    def _add_joints(self) -> None:
        joints = {}
        for node in self.by_component.get(JOINT, ()):
            if not node.is_damaged(JOINT) and (joint := self._joint(node)):
                joints[node.id] = joint
            else:
                self.unresolved.add(node.id)
        self.joints = {id: with_mimic_units(joint, joints) for id, joint in joints.items()}
        for node in self.by_component.get(ACTUATOR, ()):
            driven = (
                None if node.is_damaged(ACTUATOR) else self.joints.get(node.components[ACTUATOR]["joint"])
            )
            if driven:
                self.actuators[node.id] = read_actuator(node, driven)
            else:
                self.unresolved.add(node.id)

    def _joint(self, node: Node) -> Joint | None:
        a, b = node.components[JOINT]["a"], node.components[JOINT]["b"]
        end_a, end_b = self._attachment(node, a, b), self._attachment(node, b, a)
        if end_a is None or end_b is None or end_a.owner == end_b.owner:
            return None
        return read_joint(node, end_a, end_b, self._context.unit.metres)

    def _attachment(self, joint: Node, named: str | None, other: str | None) -> Attachment | None:
        if named is None:
            return Attachment(None, IDENTITY, self._world_seen_by(joint, other))
        if named not in self.bodies and named not in self.colliders:
            return None
        body = self.owners[named]
        pose = self._frames[named if body is None else body].pose
        return Attachment(named if body is None else body, pose, self._frames[named])

    def _world_seen_by(self, joint: Node, other_end: str | None) -> Frame:
        """A copied joint to the world takes its world anchor along with the body that was copied with it."""
        if not joint.is_copy or other_end is None or other_end not in self.owners:
            return ORIGIN
        authored = self._frames.get(self._nodes[other_end].entity.id, ORIGIN)
        origin = Pose(authored.local(ZERO), authored.pose.relative(IDENTITY).rotation)
        placed = self._frames[other_end]
        return Frame(Pose(placed.apply(origin.position), placed.pose.compose(origin).rotation))
