"""The background process behind the panel. See `client` for the other end.

It opens no asset file itself: supervised workers do that.
"""

import itertools
import os
import queue
import shutil
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ...core.errors import IncompleteMigrationError, LookalikeError
from ..process import guard
from ..process.launch import Start, core_count
from ..process.priority import lower_priority
from . import spool
from .messages import (
    Decode,
    Done,
    EditTags,
    FindDuplicates,
    Forget,
    Indexed,
    IndexFolders,
    Locate,
    Progress,
    Reply,
    Request,
    Search,
    Suggest,
    Survey,
    UpgradeBlocked,
)

if TYPE_CHECKING:
    from .finder import Finder

# Beyond what its workers may take. Only a share that has stalled makes the service itself wait.
_SECONDS_TO_ANSWER = 180


def serve(wake_ups: IO[bytes], _: IO[bytes], start: Start) -> None:
    folder, numbers = Path(start.folder), itertools.count()
    # Cancelling kills the service, and the panel then removes this folder with all that is in it.
    tempfile.tempdir = start.folder
    pending: queue.SimpleQueue[None] = queue.SimpleQueue()

    def listen() -> None:
        for _ in wake_ups:
            pending.put(None)
        # The panel's Blender has gone. An index survives being left at any moment.
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def reply(message: Reply) -> None:
        spool.post(folder / str(next(numbers)), message)

    @cache
    def finder() -> "Finder":
        from .finder import Finder

        return Finder(folder)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pending.get()
        ending = Done()
        try:
            _answer(spool.collect(folder / spool.REQUEST), finder, reply)
        except (LookalikeError, OSError) as error:
            ending = Done(str(error))
        except Exception as error:  # The panel must hear of it, or it would wait for ever.
            traceback.print_exc()
            ending = Done(f"Unexpected {type(error).__name__}: {error}")
        guard.stop_clock()
        reply(ending)


def _answer(
    request: Request, finder: Callable[[], "Finder"], reply: Callable[[Reply], None]
) -> None:
    from ..jobs.library import move_library, remove_library

    def pass_on(replies: Iterable[Reply]) -> None:
        for message in replies:
            reply(message)
            guard.restart_clock(_SECONDS_TO_ANSWER)

    guard.restart_clock(_SECONDS_TO_ANSWER)
    match request:
        case Survey():
            pass_on(finder().survey(request))
        case Search():
            pass_on(finder().search(request))
        case EditTags():
            reply(finder().edit_tags(request))
        case Suggest():
            reply(finder().suggest(request))
        case Forget():
            remove_library(request.folder, request.index)
        case Locate():
            move_library(request.folder, request.to, request.index)
        case IndexFolders():
            # It takes as long as the library needs, and can be cancelled.
            guard.stop_clock()
            lower_priority()
            _index(request, reply)
            if request.upgrade:
                _upgrade(request, reply)
        case FindDuplicates():
            from .browsing import find

            guard.stop_clock()
            lower_priority()
            find(request, _worker_count(), reply)
        case Decode():
            from .browsing import decode

            reply(decode(request))


def _index(request: IndexFolders, reply: Callable[[Reply], None]) -> None:
    from ..jobs.index import index_folders

    report = index_folders(
        request.folders,
        request.index,
        jobs=_worker_count(),
        retry=request.retry,
        allow_removals=request.allow_removals,
        progress=lambda done, total: reply(Progress(done, total)),
    )
    failed = {str(one.path): _for_panel(one.reason) for one in report.failed}
    reply(Indexed(failed, report.in_doubt))


def _upgrade(request: IndexFolders, reply: Callable[[Reply], None]) -> None:
    from ..jobs.migrate import migrate

    try:
        migrate(
            request.index,
            upgrade=True,
            allow_removals=request.anyway,
            jobs=_worker_count(),
            progress=lambda done, total: reply(Progress(done, total, is_upgrading=True)),
        )
    except IncompleteMigrationError as error:
        reply(UpgradeBlocked(error.count, error.example, _for_panel(error.reason)))


def _for_panel(reason: str) -> str:
    """The command line's remedy names an option, where the panel has a button."""
    from ...core.index.absences import CONFIRM

    return reason.replace(f"; {CONFIRM}", "")


def _worker_count() -> int:
    """At most eight. One core is left to the artist, if there are more than two."""
    cores = core_count()
    return cores if cores <= 2 else min(cores - 1, 8)
