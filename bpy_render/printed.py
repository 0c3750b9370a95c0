"""What Blender and its libraries print, which is all that some of them tell of a fault."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def printed() -> Iterator[list[str]]:
    """A list that holds, after the block, the lines that it printed to a worker's log.

    The log must stay where it is, so that it tells the cause of a crash.
    """
    lines: list[str] = []
    status = os.fstat(2)
    yield lines
    if stat.S_ISREG(status.st_mode):
        # A file that the user sent the output to is open for writing only.
        with suppress(OSError), open(2, "rb", closefd=False) as log:
            log.seek(status.st_size)
            lines += log.read().decode(errors="replace").splitlines()
