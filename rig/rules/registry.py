"""Which functions check a scene, and which docstring is each rule's manual page.

A page is a summary line, some paragraphs of Markdown, and two examples under `Bad:` and `Good:`,
which the tests run. `rig.rules.examples` describes how to write them.
"""

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import NamedTuple

import rig.rules
from rig.analysis.subject import Subject
from rig.findings import Finding

Check = Callable[[Subject], Iterable[Finding]]


class Page(NamedTuple):
    docstring: str
    during_run: bool = False  # whether only a simulation shows the fault


_checks: list[tuple[str, Check]] = []
_pages: dict[str, Page] = {}


def rule(name: str, *, page: bool = True) -> Callable[[Check], Check]:
    """Registers a check. Of several under one name, all but one pass `page=False`."""

    def register(check: Check) -> Check:
        _checks.append((name, check))
        if page:
            _pages[name] = Page(check.__doc__ or "")
        return check

    return register


def documented(name: str, *, during_run: bool = False) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Makes an empty function's docstring the page of a finding that another layer reports."""

    def register(holder: Callable[[], None]) -> Callable[[], None]:
        _pages[name] = Page(holder.__doc__ or "", during_run)
        return holder

    return register


def checks() -> Sequence[tuple[str, Check]]:
    _discover()
    return _checks


def pages() -> Mapping[str, Page]:
    _discover()
    return _pages


@cache
def _discover() -> None:
    for module in pkgutil.iter_modules(rig.rules.__path__, "rig.rules."):
        import_module(module.name)
    # Which module was imported first must not decide the order of findings.
    _checks.sort(key=lambda entry: (entry[0], entry[1].__module__, entry[1].__name__))
