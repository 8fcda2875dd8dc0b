"""`x.rigsim.actions`."""

from collections.abc import Iterator

from rig.analysis.subject import Subject
from rig.findings import Finding
from rig.model.actions import ActionError, check_target, read_action
from rig.model.components import ACTIONS, BODY
from rig.rules.registry import rule
from rig.rules.wording import about


@rule("invalid-action")
def invalid_action(subject: Subject) -> Iterator[Finding]:
    """An action has no verb or several, or its verb does not suit the entity.

    Forces and impulses need a dynamic body, velocities a dynamic or kinematic one, `moveAndCollide` a
    kinematic one, `walk` and `jump` a character, and `play` and `stop` a clip. `until` is a time on the
    clock, later than `at`.

    Bad:
        wall: collider: {kind: box, halfExtents: [1, 1, 0.1]}, actions: {actions: [{impulse: [0, 0, 5]}]}

    Good:
        wall: collider: {kind: box, halfExtents: [1, 1, 0.1]}, actions: {actions: [{teleport: [0, 0, 5]}]}
    """
    model = subject.model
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
                path = (ACTIONS, "actions", number) + ((error.field,) if error.field else ())
                yield about("invalid-action", node, path, error.message, error.hint)
