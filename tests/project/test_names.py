"""A word has one meaning in the source."""

import re
from collections import Counter
from pathlib import Path

import rig


def test_no_public_class_name_stands_twice():
    sources = (path.read_text(encoding="utf-8") for path in Path(rig.__file__).parent.rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class ([A-Z]\w*)", text, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
