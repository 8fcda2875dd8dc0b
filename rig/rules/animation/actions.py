"""What a scene tells its entities to do: actions, and the goals of agents."""

from collections.abc import Iterator

from rig.analysis.context import LintContext
from rig.findings import Rule
from rig.model.actions import ActionError, check_target, read_action
from rig.model.components import ACTIONS, BODY
from rig.rules.rule import Problem, about, rule


@rule("invalid-action", "error")
def invalid_action(context: LintContext) -> Iterator[Problem]:
    """An action has no verb or several, or its verb does not suit the entity.

    Forces and impulses need a dynamic body, velocities a dynamic or kinematic one, `moveAndCollide` a
    kinematic one, `walk` and `jump` a character, and `play` and `stop` a clip. `until` is a time on the
    clock, later than `at`.

    Bad:
        wall: collider: {kind: box, halfExtents: [1, 1, 0.1]}, actions: {actions: [{impulse: [0, 0, 5]}]}

    Good:
        wall: collider: {kind: box, halfExtents: [1, 1, 0.1]}, actions: {actions: [{teleport: [0, 0, 5]}]}
    """
    model = context.at_load
    for node in model.having(ACTIONS):
        body = model.nodes.get(model.owners.get(node.id) or "")
        is_known = node.id in model.owners and not (body and body.is_damaged(BODY))
        for number, fields in enumerate(node.components[ACTIONS].get("actions", ())):
            if not fields and node.is_damaged(ACTIONS):
                continue  # it has its own finding
            try:
                verb = read_action(fields, model.unit.metres).verb
                if is_known:
                    check_target(verb, node, body)
            except ActionError as error:
                action = (ACTIONS, "actions", number)
                path = (*action, error.field) if error.field else action
                yield about(node, path, error.message, error.hint, variant=error.variant)


UNREACHABLE_GOAL = Rule(
    "unreachable-goal",
    "warning",
    """An agent cannot get to its goal.

    The goal lies off the navmesh or on a part that is not joined to the agent's, or a solid stands in the
    way. The agent walks as close as it can. Triangles are joined where they share an edge.

    Bad:
        ground: position: [0, -0.5, 0], collider: {kind: box, halfExtents: [20, 0.5, 20]}
        yard: navmesh: {}, mesh: {mode: triangles, positions: [-4, 0, -4, -4, 0, 4, 4, 0, 0]}
        guard: position: [0, 0.9, 0], character: {radius: 0.3, height: 1.8},
            agent: {navmesh: yard, speed: 2, destination: [9, 0, 0]}

    Good:
        ground: position: [0, -0.5, 0], collider: {kind: box, halfExtents: [20, 0.5, 20]}
        yard: navmesh: {}, mesh: {mode: triangles, positions: [-4, 0, -4, -4, 0, 4, 4, 0, 0]}
        guard: position: [0, 0.9, 0], character: {radius: 0.3, height: 1.8},
            agent: {navmesh: yard, speed: 2, destination: [2, 0, 0]}
    """,
    during_run=True,
)
