"""The rules' manual, from their docstrings. `python -m rig.rules.manual > docs/rules.md` writes all of it."""

import sys

from rig.findings import RULES
from rig.rules.examples import parse_page
from rig.rules.registry import pages

_INTRODUCTION = """\
<!-- Generated from the rules' docstrings: python -m rig.rules.manual > docs/rules.md -->

# Rules

`rig explain RULE` prints one of these pages. An error keeps a scene from running. A warning or a note
can be silenced for one entity with `"x.rigsim.ignore": {"rules": ["initial-overlap"]}`, which also covers
the colliders of a body and the copies that an instance or a spawner makes.

The copies of one authored value share one finding, and so do many findings of the same kind. The finding
then has a `count` and lists the other entities as `related`.
"""


def summary(rule: str) -> str:
    """One sentence on what `rule` reports."""
    return parse_page(pages()[rule].docstring).summary


def page(rule: str, level: int = 1) -> str:
    """The Markdown page of `rule`, under a heading of `level`."""
    parts = parse_page(pages()[rule].docstring)
    when = ", found during a run" if pages()[rule].during_run else ""
    blocks = [f"{'#' * level} {rule}", f"**{RULES[rule].capitalize()}{when}.** {parts.summary}", parts.body]
    for label, example in (("Reported:", parts.bad), ("Not reported:", parts.good)):
        if example:
            blocks += [label, f"```{example.language}\n{example.text}\n```"]
    return "\n\n".join(filter(None, blocks)) + "\n"


def manual() -> str:
    """A table of all rules, then their pages."""
    names = sorted(pages())
    rows = [f"| [{name}](#{name}) | {RULES[name]} | {summary(name)} |\n" for name in names]
    table = "| Rule | Severity | Reports |\n|---|---|---|\n" + "".join(rows)
    return "\n".join([_INTRODUCTION, table, *(page(name, level=2) for name in names)])


if __name__ == "__main__":
    sys.stdout.buffer.write(manual().encode())
