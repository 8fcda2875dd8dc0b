"""Files that must not outlive the process, even when a signal ends it."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

#: These end a process at once, with no `finally` run.
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_paths: set[Path] = set()
_lock = threading.RLock()


@contextmanager
def temporary_file(path: Path) -> Iterator[None]:
    """Makes an empty file, and removes it after the block unless it has been renamed."""
    try:
        with _lock:
            _paths.add(path)
            _swap_handlers(signal.SIG_DFL, _end_process)
            path.touch(exist_ok=False)
        yield
    finally:
        with _lock:
            with suppress(OSError):
                path.unlink()
            _paths.discard(path)
            if not _paths:
                _swap_handlers(_end_process, signal.SIG_DFL)


def abandon_temporary_files() -> None:
    """For a process that is about to end. No other thread can make one after this."""
    _lock.acquire()
    for path in _paths:
        with suppress(OSError):
            path.unlink()


def _end_process(number: int, frame: object) -> None:
    abandon_temporary_files()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _swap_handlers(old: Any, new: Any) -> None:
    """A handler of the program's own stays."""
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if signal.getsignal(number) is old:
                signal.signal(number, new)
