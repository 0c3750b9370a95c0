"""The same jobs on a Dask cluster, whose machines must see the libraries at the same paths."""

import contextlib
import math
import shutil
import socket
import tempfile
import threading
import time
import uuid
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.assets import Fault
from ...core.errors import LookalikeError
from ...core.models.model_folder import model_files
from ..process.launch import Blender
from .jobs import Job, Outcome
from .supervisor import Supervisor

try:
    import distributed
except ImportError as error:
    raise LookalikeError("--scheduler needs Dask: install Lookalike's `farm` extra") from error


class _Station(distributed.WorkerPlugin):
    """On each Dask worker: a copy of the models, and a supervised Blender for each thread."""

    def __init__(self, executable: str, models: dict[str, Path]) -> None:
        self._executable = executable
        self._files = {
            f"{kind}/{name}": (folder / name).read_bytes()
            for kind, folder in models.items()
            for name in model_files(folder)
        }

    def setup(self, worker: Any) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        self._workers: dict[int, Supervisor] = {}
        for name, content in self._files.items():
            (self._folder / name).parent.mkdir(exist_ok=True)
            (self._folder / name).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        for own in self._workers.values():
            own.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(self, job: Job) -> Outcome:
        # Otherwise a missing mount would be recorded as a fault in every file.
        if not Path(job.path).parent.is_dir():
            raise LookalikeError(f"the farm machine {socket.gethostname()} cannot see {job.path}")
        thread = threading.get_ident()
        if thread not in self._workers:
            self._workers[thread] = Supervisor(Blender.find(self._executable))
        models = {kind: self._folder / kind for kind in job.recipe.models}
        return self._workers[thread].run(replace(job, recipe=replace(job.recipe, models=models)))


def _run_at_station(name: str, job: Job) -> Outcome:
    station = distributed.get_worker().plugins[name]
    assert isinstance(station, _Station)
    return station.run(job)


class FarmPool:
    """Dask gives a job to another worker when the one that had it dies."""

    def __init__(self, address: str, blender: Blender, models: dict[str, Path]) -> None:
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LookalikeError(f"no Dask scheduler answers at {address}: {error}") from error
        self._name = f"lookalike-{uuid.uuid4().hex}"
        self._client.register_plugin(_Station(blender.executable, models), name=self._name)
        self._executor = self._client.get_executor(pure=False)
        self._counted = (-math.inf, 1)

    @property
    def size(self) -> int:
        """Follows the cluster as a queueing system grants and takes away machines."""
        if time.monotonic() - self._counted[0] > 5:
            self._counted = time.monotonic(), max(1, sum(self._client.nthreads().values()))
        return self._counted[1]

    def submit(self, job: Job) -> Future[Outcome]:
        outcome: Future[Outcome] = Future()

        def finish(task: Future[Outcome]) -> None:
            try:
                outcome.set_result(task.result())
            except distributed.KilledWorker:
                fault = Fault("farm workers kept dying while they had it", passing=True)
                outcome.set_result(Outcome(faults=[fault]))
            except LookalikeError as error:
                outcome.set_exception(error)
            except BaseException as error:
                outcome.set_exception(LookalikeError(f"the farm stopped working: {error!r}"))

        self._executor.submit(_run_at_station, self._name, job).add_done_callback(finish)
        return outcome

    def close(self) -> None:
        with self._client, contextlib.suppress(OSError):
            self._executor.shutdown(wait=False)
            self._client.unregister_worker_plugin(self._name)
