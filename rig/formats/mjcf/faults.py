"""The error that ends the reading of an MJCF file."""

from rig.document.source import Span, placed
from rig.findings import Rule
from rig.formats.faults import INVALID_FILE
from rig.formats.xml_tree import XmlError


def fault(span: Span, message: str, hint: str, rule: Rule = INVALID_FILE) -> XmlError:
    return XmlError(*placed([rule.finding(message, hint=hint)], [span]))
