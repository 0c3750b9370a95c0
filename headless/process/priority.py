"""Giving way to the artist's own work."""

import os
import sys
from functools import cache


@cache
def lower_priority() -> None:
    """Applies to this process and the workers that it starts. A second call does nothing."""
    if sys.platform == "win32":
        from ...core.windows import run_below_normal_priority

        run_below_normal_priority()
    else:
        os.nice(10)
