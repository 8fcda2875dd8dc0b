"""A scene as it was read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from rig.document.overlay import Overlay
from rig.document.source import SourceFile
from rig.document.values import without_gc
from rig.findings import Finding


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """A parsed scene with its text. It needs no file once read, so it can be sent to another machine."""

    source: SourceFile  # the scene's own file
    value: Any = field(repr=False)  # with scenarios merged in; None when it cannot be read
    findings: tuple[Finding, ...]  # of reading, located
    is_scene: bool
    assets: frozenset[str] | None = None  # paths under a package's data/; None outside a package
    seconds: float | None = None  # how long a scenario asks to run
    overlays: tuple[Overlay, ...] = ()  # the scenarios over the scene, outermost first

    @property
    def sources(self) -> tuple[SourceFile, ...]:
        return (*(overlay.source for overlay in self.overlays), self.source)

    @property
    def path(self) -> str:
        return self.sources[0].path

    @property
    def files(self) -> tuple[str, ...]:
        """Every path that was read, `path` first."""
        return tuple(source.path for source in self.sources)

    def read_assets(self) -> dict[str, bytes]:
        """The bytes of each of `assets`."""
        from rig.document.package import read_assets

        return {} if self.source.package is None else read_assets(self.source.package)

    def origin(self, pointer: str) -> tuple[int, str]:
        """Which of `sources` holds the value at `pointer`, and the value's pointer in that file."""
        for number, overlay in enumerate(self.overlays):
            if (own := overlay.own_pointer(pointer)) is not None:
                return number, own
        return len(self.overlays), pointer

    def locate(self, findings: Iterable[Finding]) -> list[Finding]:
        """The findings in the same order, each with its file, line, column and excerpt.

        One that has a path already is left alone.
        """
        located = list(findings)
        by_source: dict[int, dict[int, Finding]] = {}
        with without_gc():
            for number, found in enumerate(located):
                if found.path is None:
                    source, pointer = self.origin(found.pointer)
                    moved = found if pointer == found.pointer else replace(found, pointer=pointer)
                    by_source.setdefault(source, {})[number] = moved
            for source, own in by_source.items():
                for number, found in zip(own, self.sources[source].locate(list(own.values())), strict=True):
                    located[number] = found
        return located
