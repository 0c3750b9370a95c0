"""The background Blender behind the panel. See `client` for the other end."""

import itertools
import json
import os
import queue
import shutil
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ...core.errors import LookalikeError
from ..process.priority import lower_priority
from ..process.wire import Message
from . import spool


def serve(wake_ups: IO[bytes], _: IO[bytes], settings_json: str) -> None:
    settings = json.loads(settings_json)
    folder, numbers = Path(settings["folder"]), itertools.count()
    pending: queue.SimpleQueue[None] = queue.SimpleQueue()

    def listen() -> None:
        for _ in wake_ups:
            pending.put(None)
        # The panel's Blender has gone. An index survives being left at any moment.
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def reply(message: Message) -> None:
        spool.post(folder / str(next(numbers)), message)

    threading.Thread(target=listen, daemon=True).start()
    finder = None
    if settings["renderer"]:
        from ...bpy_render.studio import Studio

        studio = Studio(settings["renderer"])
    reply({"hello": True})
    if settings["renderer"]:
        from .finder import Finder

        finder = Finder(studio, settings["threads"], (folder / "hurry").exists)
    while True:
        pending.get()
        request = spool.collect(folder / "request")
        assert request
        ending: Message = {"last": True}
        try:
            for message in _answer(request, finder, reply):
                reply(message)
        except (LookalikeError, OSError) as error:
            ending["error"] = str(error)
        except Exception as error:  # The panel must hear of it, or it would wait for ever.
            traceback.print_exc()
            ending["error"] = f"Unexpected {type(error).__name__}: {error}"
        reply(ending)


def _answer(request: Message, finder: Any, reply: Any) -> Iterator[Message]:
    action = request.pop("do")
    if action == "index":
        _index(request, reply)
    elif action == "forget":
        from ..jobs.library import remove_library

        remove_library(request["folder"], request["index"])
    elif action == "locate":
        from ..jobs.library import move_library

        move_library(request["folder"], request["to"], request["index"])
    else:
        yield from getattr(finder, action)(**request)


def _index(request: Message, reply: Any) -> None:
    from ...core.index.absences import CONFIRM
    from ..jobs.index import index_folders
    from ..process.launch import core_count

    lower_priority()
    report = index_folders(
        request["folders"],
        request["index"],
        jobs=min(max(2, core_count() - 1), 8, core_count()),
        retry=request["retry"],
        allow_removals=request.get("allow_removals", False),
        progress=lambda done, total: reply({"done": done, "total": total}),
    )
    failed = [[str(one.path), one.reason.replace(f"; {CONFIRM}", "")] for one in report.failed]
    reply({"failed": failed, "in_doubt": report.in_doubt})
