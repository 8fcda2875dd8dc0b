"""What a scene changes by itself, which a rule must not take as fixed."""

from rig.analysis.context import LintContext
from rig.model.components import DOMAIN, TRACK, TWEEN
from rig.model.model import Model
from rig.model.nodes import Node
from rig.model.tracks import Animation, Channel
from rig.schema.catalogue import Schemas

BLEND = "rig.anim.blend"


def varied_fields(context: LintContext) -> set[tuple[str, str]]:
    """Each entity and field name that a track, a tween or a domain drives. A copy counts for its original."""
    varied = set()
    for component in (TRACK, TWEEN, DOMAIN):
        for entity in context.authored(component):
            fields = entity.components[component]
            if target := context.find(fields.get("target")):
                names = fields.get("propertyKey", "").split(".")
                varied |= {(id, name) for id in (target.id, fields["target"]) for name in names}
    return varied


def animation_of(model: Model, schemas: Schemas | None) -> tuple[Animation, list[Channel]]:
    """The tracks and tweens of a model, which may name what stays behind in a template."""
    holders = {node.id: node for node in (*model.having(TRACK), *model.having(TWEEN))}
    animation = Animation({**model.hierarchy.nodes, **model.nodes} if holders else model.nodes, schemas)
    return animation, list(animation.channels(sorted(holders.values(), key=lambda node: node.entity.number)))


def blended_clips(blend: Node) -> set[str]:
    parts = blend.components[BLEND].get("nodes")
    clips = (part.get("clip") for part in parts if isinstance(part, dict)) if isinstance(parts, list) else ()
    return {clip for clip in clips if isinstance(clip, str)}
