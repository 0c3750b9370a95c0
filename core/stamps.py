"""A quick stand-in for a file's content: "size:modification time:change time", in bytes and ns."""

import os
import sys
from pathlib import Path


def stamp_of(path: Path | str) -> str:
    """Empty if the file is missing or out of reach."""
    try:
        status = os.stat(path)  # noqa: PTH116 - building a Path costs more than the call
    except (OSError, ValueError):
        return ""
    # The change time catches tools that rewrite a file and then restore its modification time.
    changed = status.st_ctime_ns
    if sys.platform == "win32":
        from .windows import change_time_ns

        # There st_ctime is the creation time, which serves where a file system has nothing better.
        changed = change_time_ns(path) or changed
    return f"{status.st_size}:{status.st_mtime_ns}:{changed}"
