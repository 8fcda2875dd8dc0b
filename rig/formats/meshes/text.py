"""What the readers of mesh files in text share."""

import json
import re

from rig.document.linked_files import FileFaultError


def decoded(data: bytes) -> str:
    """Bytes that are no UTF-8 stand only in names and comments, or else spoil a number and are reported."""
    return data.decode(json.detect_encoding(data), "replace").replace("\ufeff", "")


def number_fault(text: str, problem: str) -> FileFaultError:
    """The fault of `text`, in which a number could not be read."""
    if comma := re.search(r"(?<!\S)-?\d{1,20},\d{1,20}(?![\d,.])", text):
        return FileFaultError(
            f"it is damaged: {problem}, but {comma[0]} has a decimal comma: export it with decimal points"
        )
    return FileFaultError(f"it is damaged: {problem}")
