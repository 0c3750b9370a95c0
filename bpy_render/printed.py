"""Capturing what Blender prints, since some importers report faults only that way."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def printed() -> Iterator[list[str]]:
    """A list that holds, after the block, the lines that it printed to a worker's log.

    It reads the log back and does not redirect it, so that the log still explains a crash.
    """
    lines: list[str] = []
    status = os.fstat(2)
    yield lines
    if stat.S_ISREG(status.st_mode):
        # A file that the user sent the output to is open for writing only.
        with suppress(OSError), open(2, "rb", closefd=False) as log:
            log.seek(status.st_size)
            lines += log.read().decode(errors="replace").splitlines()
