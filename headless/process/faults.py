"""Telling a file's faults from the machine's, which say nothing about the file."""

import re
import signal
import sys
import traceback
from dataclasses import dataclass

from ...core.assets import Fault
from ...core.errors import LookalikeError, MissingFileError, UnusableFileError
from ...core.limits import Limits

# What `guard` logs when the time is up, and when a quarter of it has been spent computing.
_TIMED_OUT = re.compile(r"Timeout \(\d+:\d\d")
_CPU_TIMER_FIRED = chr(signal.SIGVTALRM) if sys.platform != "win32" else ""
_NO_MEMORY = re.compile(
    "alloc.* returns null|bad.alloc|MemoryError|out of memory|insufficient memory|"
    "(cannot|unable to|failed to) allocate|allocation (still )?failed|failed to map segment|"
    "can't start new thread",
    re.IGNORECASE,
)
# Blender's importers pass on what went wrong only as text.
_MACHINE_FAULT = re.compile(
    "(ImportError|ModuleNotFoundError): .*|No space left on device|Input/output error|"
    "Too many open files|Stale file handle|Permission denied"
)
# Illegal instruction, trap, abort, arithmetic and segmentation fault. Blender's application
# catches the last, and exits with its number.
_CRASH_STATUSES = {-4, -5, -6, -8, -11, 11}
# Access violation, illegal instruction, division by zero, stack overflow, damaged heap, abort.
_WINDOWS_CRASHES = {0xC0000005, 0xC000001D, 0xC0000094, 0xC00000FD, 0xC0000374, 0xC0000409}


@dataclass(eq=False)
class Death(Exception):
    """A background process has ended. `log` is the last that it printed."""

    status: int
    log: str

    @property
    def timed_out(self) -> bool:
        return bool(_TIMED_OUT.search(self.log))

    @property
    def crashed(self) -> bool:
        return self.status in _CRASH_STATUSES | _WINDOWS_CRASHES

    @property
    def was_killed(self) -> bool:
        return self.status < 0 and not self.crashed

    @property
    def last_words(self) -> str:
        lines = self.log.strip().splitlines()
        return lines[-1][:200] if lines else self._how

    @property
    def _how(self) -> str:
        return str(signal.strsignal(-self.status)) if self.status < 0 else f"status {self.status}"

    def fault(self, limits: Limits, was_reading: bool) -> Fault:
        """Once a file has been read into plain arrays, a crash is no longer its doing."""
        if self.timed_out:
            reason = f"it took longer than the limit of {limits.seconds:g} seconds"
            return Fault(reason, passing=_CPU_TIMER_FIRED not in self.log)
        if _NO_MEMORY.search(self.log):
            return Fault(limits.out_of_memory, passing=True)
        if self.crashed and was_reading:
            return Fault(f"Blender crashed while reading it ({self._how})")
        if self.crashed:
            cause = f"the worker crashed ({self._how}): a faulty driver, or too little memory"
        elif self.status == -9:
            cause = "the worker was killed, perhaps for lack of memory"
        else:
            cause = f"the worker was stopped ({self._how if self.was_killed else self.last_words})"
        return Fault(cause, passing=True)


def fault_of(error: Exception, limits: Limits, was_reading: bool) -> Fault:
    """Raises the error again if no file could succeed, as when a model is damaged."""
    text = "".join(_chain(error))
    if isinstance(error, MissingFileError):
        return Fault(str(error), missing=error.path)
    if isinstance(error, MemoryError) or _NO_MEMORY.search(text):
        return Fault(limits.out_of_memory, passing=True)
    if isinstance(error, LookalikeError) and not isinstance(error, UnusableFileError):
        raise error
    if isinstance(error, OSError):
        return Fault(f"it cannot be read just now: {error}", passing=True)
    if cause := _MACHINE_FAULT.search(text):
        return Fault(f"this machine cannot read it just now: {cause[0]}", passing=True)
    if isinstance(error, UnusableFileError):
        return Fault(str(error))
    if was_reading:
        return Fault(f"it may be damaged: reading failed with {error!r}")
    return Fault(f"it was read, but the work on it failed with {error!r}", passing=True)


def _chain(error: BaseException | None) -> list[str]:
    return [*traceback.format_exception_only(error), *_chain(error.__cause__)] if error else []
