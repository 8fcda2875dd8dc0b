"""Runs jobs in other processes of this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection

from rig.document.temporary_files import abandon_temporary_files
from rig.lint.linter import Linter
from rig.runner.jobs import Outcome, perform
from rig.runner.simulating import Job


class Processes:
    """A process that dies takes its whole pool along, so the jobs that were in it run again one by one."""

    def __init__(self, linter: Linter, count: int) -> None:
        self._linter = linter
        self.width = count
        self._pool = _Pool(count)

    def submit(self, job: Job) -> Callable[[], Outcome]:
        try:
            future = self._pool.submit(self._linter, job)
        except BrokenProcessPool:
            self._pool.close()
            self._pool = _Pool(self.width)
            future = self._pool.submit(self._linter, job)
        return partial(self._outcome, job, future)

    def close(self) -> None:
        self._pool.close()

    def _outcome(self, job: Job, future: Future[Outcome]) -> Outcome:
        with suppress(BrokenProcessPool):
            return future.result()
        with closing(_Pool(1)) as alone, suppress(BrokenProcessPool):
            return alone.submit(self._linter, job).result()
        return Outcome(None, crash="its process died, perhaps for want of memory")


class _Pool:
    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("spawn")  # the solver's threads do not survive a fork
        self._far_end, self._lifeline = context.Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(count, context, _serve_while, (self._far_end,))

    def submit(self, linter: Linter, job: Job) -> Future[Outcome]:
        return self._executor.submit(perform, linter, job)

    def close(self) -> None:
        """Also ends the runs that are under way."""
        self._lifeline.close()
        self._executor.shutdown(cancel_futures=True)
        self._far_end.close()


def _serve_while(lifeline: Connection) -> None:
    """A worker leaves Ctrl-C to the command, and exits when the command closes the pipe or dies."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        abandon_temporary_files()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
