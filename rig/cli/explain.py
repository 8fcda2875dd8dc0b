"""`rig explain`"""

import sys

import click

from rig.findings import RULES
from rig.lint.settings import rule_names
from rig.report.console import show, wants_colour
from rig.rules.manual import page, summary


@click.command("explain")
@click.argument("rule", required=False)
def command(rule: str | None) -> None:
    """Say what a rule finds and how to mend it, or list the rules."""
    if rule is None:
        longest = max(map(len, RULES))
        show("\n".join(f"{name:{longest}}  {RULES[name]:7}  {summary(name)}" for name in sorted(RULES)))
        return
    text = "\n\n".join(page(name).rstrip() for name in sorted(rule_names(rule)))
    if wants_colour() and sys.stdout.encoding.lower() == "utf-8":
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(text))
    else:
        show(text)
