"""Validates a scene, then serves it until it is interrupted."""

import asyncio
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.document.document import Document
from rig.engine.conversions import SolverError, guarded
from rig.errors import InvalidSceneError, RigError
from rig.findings import Finding
from rig.lint.linter import LintedScene, Linter
from rig.net.access import AccessPolicy, listen, url_of
from rig.net.server import Server
from rig.simulation.saves.saving import save
from rig.simulation.stage import Stage


class ServedScene:
    """A scene that is ready to run, and the socket that its clients can already connect to."""

    def __init__(
        self, linter: Linter, document: Document, host: str, port: int, token: str | None, save_to: str | None
    ) -> None:
        self._linter, self._access, self._save_to = linter, AccessPolicy(linter.table, token), save_to
        self._linted: LintedScene = linter.lint(document)
        if self._linted.model is None or not self._linted.runnable:
            raise InvalidSceneError(self._linted.findings)
        if save_to is not None:
            _check_writable(save_to)
        self.stage = Stage(self._linted.model)
        self._listener = listen(host, port, token)
        self.url = url_of(self._listener)

    @property
    def findings(self) -> list[Finding]:
        """Validation's, and those of the run so far."""
        late = [*self.stage.world.joints.findings, *self.stage.findings]
        return [*self._linted.findings, *self._linted.report_run(late, every_place=True)]

    def run(self, on_ready: Callable[[], None], log: Callable[[str], None]) -> None:
        """Returns after Ctrl-C or SIGTERM, with the state saved. Only the main thread can call it."""
        server = Server(self.stage, Path(self._linted.document.path).name, self._access, log)
        with self._listener, _interrupts_calling(server.stop):
            on_ready()
            try:
                asyncio.run(server.run(self._listener))
            except SolverError as failure:
                raise SolverError(f"at {self.stage.time:.2f} s, {failure}{self._rescue()}") from failure
            self._save()

    def _save(self) -> None:
        """A server decides no checks, so those of a continued save stay as they were."""
        if self._save_to is not None:
            kept = {key: value for key, value in self.stage.restored_state.items() if key == "checks"}
            save(self.stage, self._linted.document, self._save_to, kept)

    def _rescue(self) -> str:
        """Saves what a solver that has given up still holds, and says how that went."""
        try:
            with guarded():
                self._save()
        except RigError as error:
            return f"; nothing was saved: {error}"
        return "" if self._save_to is None else f"; saved {self._save_to}"


@contextmanager
def _interrupts_calling(stop: Callable[[], None]) -> Iterator[None]:
    """An exception in their place could come in the middle of a step or of the save."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: stop()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _check_writable(path: str) -> None:
    """Before the session, not after it."""
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in (*target.parents, target) if os.path.lexists(parent))
    if os.path.lexists(target) and not target.is_file():
        raise RigError(f"cannot write {path}: it is not a regular file")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise RigError(f"cannot write {path}: {folder} is not a folder that can be written to")


Serving = ServedScene  # TRANSITION
