"""Runs jobs on a Dask cluster. Its workers need rig, and none of the caller's files."""

import logging
import pickle
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rig.document.atomic_writing import write_file
from rig.errors import RigError, require_extra
from rig.lint.linter import Linter
from rig.runner.jobs import Outcome, perform
from rig.runner.simulating import Job
from rig.text import listed
from rig.version import __version__

_SCHEDULER_TIMEOUT = 10  # s, for the scheduler to answer
_WORKER_TIMEOUT = 60  # s, for a first worker to join
_SAME_VERSIONS = "Install the same versions everywhere"


class Cluster:
    def __init__(self, linter: Linter, address: str) -> None:
        require_extra("cluster", "distributed", "--scheduler")
        import distributed

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures are reported as findings
        self._linter = linter
        try:
            with warnings.catch_warnings(action="ignore"):  # its table of versions: those that matter follow
                self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                    address, timeout=_SCHEDULER_TIMEOUT, set_as_default=False
                )
        except TypeError as error:  # the scheduler does not know an argument of the first request
            raise RigError(
                f"cannot use the Dask cluster at {address}: the scheduler has another version of distributed"
                f" than this machine's {version('distributed')} ({error}). {_SAME_VERSIONS}"
            ) from error
        except (OSError, ValueError, RuntimeError) as error:
            reason = str(error).partition("\n")[0]
            raise RigError(f"cannot reach a Dask scheduler at {address}: {reason}") from error
        try:
            self._check_versions(address)  # first, since a scheduler of another version may fail the wait
            self._client.wait_for_workers(1, timeout=_WORKER_TIMEOUT)
            self._check_versions(address)
        except TimeoutError as error:
            self.close()
            raise RigError(f"the Dask scheduler at {address} has no workers: start some") from error
        except RigError:
            self.close()
            raise
        self.width: int = sum(self._client.nthreads().values())  # type: ignore[no-untyped-call]

    def _check_versions(self, address: str) -> None:
        """Otherwise every run would fail by itself, with whatever the difference happens to break."""
        versions = self._client.get_versions(packages=["rigsim"])
        machines = [("the scheduler", versions["scheduler"])]
        machines += [("a worker", worker) for worker in versions["workers"].values()]
        here = _versions_in(versions["client"])
        for machine, stated in machines:
            there = _versions_in(stated)
            if names := [name for name in here if here[name] and here[name] != there[name]]:
                theirs = listed(f"{name} {there[name]}" if there[name] else f"no {name}" for name in names)
                ours = listed(f"{name} {here[name]}" for name in names)
                raise RigError(
                    f"cannot use the Dask cluster at {address}: {machine} has {theirs}, and this machine has"
                    f" {ours}. {_SAME_VERSIONS}"
                )

    def submit(self, job: Job) -> Callable[[], Outcome]:
        # As bytes, since Dask would otherwise take the scene apart in search of futures.
        payload = pickle.dumps((self._linter, job))
        try:
            return partial(_collect, self._client.submit(_work, __version__, payload, pure=False))
        except Exception as error:  # such as a scheduler that has gone
            return partial(_crashed, error)

    def close(self) -> None:
        self._client.close()


def _versions_in(report: dict[str, Any]) -> dict[str, str | None]:
    packages = report["packages"]
    return {
        "Python": ".".join(packages["python"].split(".")[:2]),
        "dask": packages.get("dask"),
        "distributed": packages.get("distributed"),
        "rig": packages.get("rigsim"),
    }


def _work(sent_by: str, payload: bytes) -> tuple[Outcome, dict[str, bytes]]:
    """Runs on a worker. The files that the job writes go back with its outcome, by their names."""
    if sent_by != __version__:
        raise RigError(f"a worker has rig {__version__}, and this machine has {sent_by}")
    linter, job = pickle.loads(payload)
    with tempfile.TemporaryDirectory() as top:
        folders = {name: Path(top, str(number)) for number, name in enumerate(job.outputs.names)}
        outputs = job.outputs.renamed(lambda name: str(folders[name] / Path(name).name))
        outcome = perform(linter, replace(job, outputs=outputs))
        written = ((name, file) for name, folder in folders.items() for file in folder.glob("*"))
        return outcome, {str(Path(name).with_name(file.name)): file.read_bytes() for name, file in written}


def _collect(future: Any) -> Outcome:
    try:
        result: tuple[Outcome, dict[str, bytes]] = future.result()
    except Exception as error:  # whatever a worker or the network can raise
        return _crashed(error)
    outcome, files = result
    try:
        for name, data in files.items():
            write_file(name, data)
    except RigError as error:
        return replace(outcome, error=str(error))
    return outcome


def _crashed(error: BaseException) -> Outcome:
    first_line = str(error).partition("\n")[0]
    return Outcome(None, crash=f"on the cluster: {type(error).__name__}: {first_line:.300}")
