"""A background process that may crash, hang, be killed or find no GL."""

import contextlib
import subprocess
import tempfile
from dataclasses import dataclass
from typing import IO, Any

from ...core.errors import BlenderError
from . import wire
from .faults import Death
from .launch import SYSTEM_LIBRARIES_REMEDY, Blender, Python, Start, renderers

# A start that is killed from outside says nothing about the renderer, so it is tried again.
_RETRIES_IF_KILLED = 2


@dataclass(frozen=True)
class Ready:
    """The first message of a process. One that draws says with what."""

    blender: str = ""
    renderer: str = ""
    device: str = ""


class Supervised:
    """Runs `serve` of the module `role`. It is started on first use, and again after it dies."""

    def __init__(
        self, host: Blender | Python, role: str, threads: int = 1, draws: bool = True
    ) -> None:
        self._host, self._role, self._threads = host, role, threads
        self._renderers = renderers() if draws else [""]
        self._process: subprocess.Popen[bytes] | None = None
        self._log: IO[bytes] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - lives as we do
        self.is_stopped = False
        self.about = Ready()

    def start(self) -> subprocess.Popen[bytes]:
        """Blender aborts where it finds no GL, so a failed start is tried again with Cycles."""
        kills = 0
        while not (self._process and self._process.poll() is None):
            if self.is_stopped:
                raise BlenderError("the worker was stopped")
            self._reap()
            self._clear_log()
            start = Start(self._role, self._threads, self._renderers[0])
            process = self._process = self._host.start(start, self._log)
            assert process.stdout
            try:
                wire.await_greeting(process.stdout)
                self.about = wire.receive(process.stdout)
            except EOFError:
                death = self._reap()
                if death.was_killed and kills < _RETRIES_IF_KILLED:
                    kills += 1
                elif len(self._renderers) > 1:
                    del self._renderers[0]
                elif not start.renderer:
                    raise BlenderError(f"a helper does not start: {death.last_words}") from None
                else:
                    raise BlenderError(
                        f"Blender does not start: {death.last_words}. {SYSTEM_LIBRARIES_REMEDY}"
                    ) from None
        return self._process

    def send(self, request: object) -> None:
        self.start()
        self._clear_log()
        self.answer(request)

    def answer(self, message: object) -> None:
        """Write to the process that is at work, and start no other."""
        assert self._process and self._process.stdin
        # If it has just died, `receive` finds out.
        with contextlib.suppress(OSError):
            wire.send(self._process.stdin, message)

    def receive(self) -> Any:
        """The next reply. Raises `Death` if none will come."""
        assert self._process and self._process.stdout
        try:
            return wire.receive(self._process.stdout)
        except (EOFError, OSError):
            raise self._reap() from None

    def retire(self) -> None:
        """End the process, so that the next request gets a fresh one."""
        if self._process:
            self._process.kill()
            self._reap()

    def stop(self) -> None:
        """End the process for good. Safe from another thread, whose `receive` it ends."""
        self.is_stopped = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        self.is_stopped = True
        self.retire()
        self._log.close()

    def _clear_log(self) -> None:
        # The process shares this file's offset.
        self._log.seek(0)
        self._log.truncate()

    def _reap(self) -> Death:
        """Wait for a process that has stopped answering."""
        status = 0
        if process := self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(OSError), process:
                process.kill()
            status = process.wait()
        self._log.seek(max(0, self._log.seek(0, 2) - 100_000))
        return Death(status, self._log.read().decode(errors="replace"))
