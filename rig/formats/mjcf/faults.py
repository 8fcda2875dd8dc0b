"""The rule that only an MJCF file has, and the error that ends its reading."""

from rig.document.source import Span, placed
from rig.findings import Rule
from rig.formats.faults import INVALID_FILE
from rig.formats.xml_tree import XmlError

APPROXIMATED = Rule(
    "approximated",
    "note",
    """rig runs a part of an MJCF model in a simpler form than MuJoCo does.

    The note says how they differ. Checks are still judged, so read it if a check turns on that part. What
    cannot be run at all is `not-read`.

    Bad:
        ```xml
        <mujoco><worldbody><body>
          <joint type="ball" range="0 60"/><geom size="0.1"/></body></worldbody></mujoco>
        ```
    """,
)


def fault(span: Span, message: str, hint: str, rule: Rule = INVALID_FILE) -> XmlError:
    return XmlError(*placed([rule.finding(message, hint=hint)], [span]))
