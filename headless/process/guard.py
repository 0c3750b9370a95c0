"""How a background process holds itself to the limits of time and memory."""

import faulthandler
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import util
from pathlib import Path

import numpy as np

from ...core.limits import Limits

_deadline = 0.0


def limit_memory(limits: Limits) -> None:
    """Only Linux counts all of a process's allocations against this limit."""
    if sys.platform != "linux":
        return
    import resource

    _claim_blas_buffers()
    hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
    ceiling = sys.maxsize if hard == resource.RLIM_INFINITY else hard
    soft = int(min(limits.memory_gigabytes * 1e9, ceiling))
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    # Under a limit that is already passed, libraries fail in ways that name no cause.
    if data_pages * resource.getpagesize() > soft:
        raise MemoryError
    resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


@cache
def _claim_blas_buffers() -> None:
    """OpenBLAS allocates at its first use, and tries for ever if that fails."""
    square = np.eye(300)
    np.linalg.inv(square @ square)
    if util.find_spec("scipy"):
        import scipy.linalg

        scipy.linalg.inv(square + 1)


def restart_clock(seconds: float) -> None:
    """This watchdog needs no interpreter lock, so it also ends a hang inside an importer."""
    global _deadline
    seconds = min(seconds, 1e6)
    _deadline = time.monotonic() + seconds
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)
    if sys.platform != "win32":
        # This tells a slow file from a stalled share or a suspended machine. Python writes the
        # signal's number at once, even while its handlers have to wait.
        signal.signal(signal.SIGVTALRM, lambda number, frame: None)
        signal.siginterrupt(signal.SIGVTALRM, False)
        os.set_blocking(2, False)
        signal.set_wakeup_fd(2)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds / 4)


def stop_clock() -> None:
    faulthandler.cancel_dump_traceback_later()
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@contextmanager
def clock_paused() -> Iterator[None]:
    """Waiting for another process is not this one's time."""
    left = max(_deadline - time.monotonic(), 0.1)
    stop_clock()
    yield
    restart_clock(left)
