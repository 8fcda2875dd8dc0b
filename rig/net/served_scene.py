"""Validates a scene, then serves it until it is interrupted."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.document.document import Document
from rig.document.saving import check_scene_target
from rig.engine.protocol import SolverError
from rig.errors import RigError
from rig.findings import Finding
from rig.lint.linter import Linter
from rig.model.quality import Quality
from rig.net.access import AccessPolicy, listen, url_of
from rig.net.server import Server
from rig.simulation.loop import StepLoop


class ServedScene:
    """A scene that is ready to run, and the socket that its clients can already connect to."""

    def __init__(
        self,
        linter: Linter,
        document: Document,
        host: str,
        port: int,
        token: str | None,
        save_to: str | None,
        quality: Quality | None = None,
        force: bool = False,
    ) -> None:
        self._access, self._save_to, self._force = AccessPolicy(linter.table, token), save_to, force
        self._linted = linter.lint(document)
        model = self._linted.valid_model().at_quality(quality, linter.settings.quality)
        if save_to is not None:
            check_scene_target(save_to, document, force=force)  # before the run, not after it
        self._loop = StepLoop(model)
        self.stage = self._loop.stage
        self._listener = listen(host, port, token)
        self.url = url_of(self._listener)

    @property
    def findings(self) -> list[Finding]:
        """Validation's, and those of the run so far."""
        return list(self._linted.findings_with(self._loop.findings()))

    def run(self, on_ready: Callable[[], None], log: Callable[[str], None]) -> None:
        """Returns after Ctrl-C or SIGTERM, with the state saved. Only the main thread can call it."""
        server = Server(self._loop, Path(self._linted.document.path).name, self._access, log)
        with self._listener, _interrupts_calling(server.stop):
            on_ready()
            try:
                asyncio.run(server.run(self._listener))
            except SolverError as failure:
                raise SolverError(f"at {self.stage.time:.2f} s, {failure}{self._rescue()}") from failure
            self._save()

    def _save(self) -> None:
        if self._save_to is not None:
            self._loop.save(self._linted.document, self._save_to, force=self._force)

    def _rescue(self) -> str:
        """Saves what a solver that has given up still holds, and says how that went."""
        try:
            self._save()
        except RigError as error:
            return f"; nothing was saved: {error}"
        return "" if self._save_to is None else f"; saved {self._save_to}"


@contextmanager
def _interrupts_calling(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C and SIGTERM call `stop`. An exception could come in the middle of a step or of the save."""
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda *_: stop()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
