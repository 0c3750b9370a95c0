"""The script that every background process runs.

It loads the package from the folder around it, so that it needs no installing in a Blender.
"""

import ctypes
import importlib
import json
import os
import signal
import sys
import traceback
import types
from pathlib import Path

_SET_PARENT_DEATH_SIGNAL = 1


def main() -> None:
    # Importers print freely, so messages get a private copy of stdout.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows, loading a library blocks for as long as another thread waits on stdin.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":
        # Die with the parent even in the middle of a hang, when a closed pipe goes unnoticed.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    package = sys.modules["lookalike"] = types.ModuleType("lookalike")
    package.__path__ = [str(Path(__file__).absolute().parents[2])]
    status = 0
    try:
        launch = importlib.import_module("lookalike.headless.process.launch")
        start = launch.Start(**json.loads(sys.argv[-1]))
        importlib.import_module(f"lookalike.headless.{start.role}").serve(requests, replies, start)
    except (EOFError, BrokenPipeError):
        pass
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stderr.flush()
    # Some bpy versions hang or crash while shutting down.
    os._exit(status)


if __name__ == "__main__":
    main()
