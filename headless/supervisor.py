"""Running jobs in a background Blender that may crash, hang or have no GL."""

import contextlib
import re
import signal
import subprocess
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from ..core.assets import Asset, Facts, Reading
from ..core.errors import BlenderError, ModelError
from ..core.model_folder import KINDS
from . import wire
from .jobs import Job
from .launch import SYSTEM_LIBRARIES_REMEDY, Blender, renderers
from .networks import Networks


@dataclass(frozen=True)
class Outcome:
    """`assets` pairs each asset's facts with the recipe's products. A failed file has none.

    A `passing` failure is of the disk or the network, and says nothing about the file.
    """

    assets: list[tuple[Facts, dict[str, Any]]] = field(default_factory=list)
    failure: str = ""
    dependencies: list[Path] = field(default_factory=list)
    passing: bool = False

    def reading(self) -> Reading:
        assets = [
            Asset(
                facts,
                {kind: made[kind] for kind in KINDS if kind in made},
                bytes(made.get("thumbnail", b"")),
            )
            for facts, made in self.assets
        ]
        return Reading(assets, self.failure, self.dependencies)


class Worker:
    """One background Blender, started on first use and again after it dies."""

    def __init__(self, blender: Blender, threads: int = 1) -> None:
        self._blender, self._threads = blender, threads
        self._renderers = renderers()
        self._process: subprocess.Popen[bytes] | None = None
        self._log: IO[bytes] = tempfile.TemporaryFile("a+b")  # noqa: SIM115 - lives as we do
        self._networks = Networks({}, threads)
        self._closed = False
        self.about: wire.Message = {}

    def start(self) -> subprocess.Popen[bytes]:
        """Blender aborts where it finds no GL, so a failed start is tried again with Cycles."""
        while not (self._process and self._process.poll() is None):
            if self._closed:
                raise BlenderError("the worker was stopped")
            renderer = self._renderers[0]
            process = self._process = self._blender.start(
                "worker", {"renderer": renderer}, self._log, self._threads
            )
            assert process.stdout
            try:
                wire.await_greeting(process.stdout)
                self.about = wire.receive(process.stdout) | {"renderer": renderer}
            except EOFError:
                said = self._bury().strip().splitlines()[-1:]
                if len(self._renderers) == 1:
                    raise BlenderError(
                        f"Blender does not start: {''.join(said)}. {SYSTEM_LIBRARIES_REMEDY}"
                    ) from None
                del self._renderers[0]
        return self._process

    def run(self, job: Job) -> Outcome:
        process = self.start()
        assert process.stdin and process.stdout
        self._log.truncate(0)
        assets = []
        try:
            wire.send(process.stdin, asdict(job))
            while "facts" in (message := wire.receive(process.stdout)):
                products = message.get("products") or self._compute(job, message)
                assets.append((Facts(**message["facts"]), products))
        except (EOFError, OSError):
            return Outcome(failure=_cause_of_death(self._bury(), process.returncode, job))
        if "fatal" in message:
            raise ModelError(message["fatal"])
        dependencies = [Path(name) for name in message["dependencies"]]
        failure = message["failure"]
        return Outcome([] if failure else assets, failure, dependencies, "passing" in message)

    def stop(self) -> None:
        """End the process. Safe from another thread, where it makes `run` return at once."""
        self._closed = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        self.stop()
        self._bury()
        self._log.close()

    def _compute(self, job: Job, asset: wire.Message) -> wire.Message:
        if self._networks.models != job.recipe.models:
            self._networks = Networks(job.recipe.models, self._threads)
        return self._networks.compute(job.recipe.products, asset)

    def _bury(self) -> str:
        """Wait for a process that has stopped answering, and return the end of what it printed."""
        if process := self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(OSError), process:
                process.kill()
            process.wait()
        self._log.seek(max(0, self._log.seek(0, 2) - 20_000))
        return self._log.read().decode(errors="replace")


def _cause_of_death(log: str, status: int, job: Job) -> str:
    if "Timeout (" in log:
        return f"it took longer than the limit of {job.limits.seconds:g} seconds"
    if re.search("alloc.* returns null|bad_alloc|MemoryError|out of memory", log, re.IGNORECASE):
        return job.limits.out_of_memory
    if status == -9:
        return "Blender was killed while reading it, probably for lack of memory"
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"Blender crashed while reading it ({how})"
