"""The values that a scene changes itself, which a rule must not take as fixed."""

from rig.analysis.subject import Subject
from rig.model.components import DOMAIN, TRACK, TWEEN


def varied_fields(subject: Subject) -> set[tuple[str, str]]:
    """Each entity and field name that a track, a tween or a domain drives. A copy counts for its original."""
    varied = set()
    for component in (TRACK, TWEEN, DOMAIN):
        for entity in subject.having(component):
            fields = entity.components[component]
            if target := subject.find(fields.get("target")):
                names = fields.get("propertyKey", "").split(".")
                varied |= {(id, name) for id in (target.id, fields["target"]) for name in names}
    return varied
