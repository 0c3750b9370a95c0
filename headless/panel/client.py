"""The panel's end of a service: a background process that answers one request at a time."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..process.faults import Death
from ..process.launch import Blender, Start
from . import spool
from .messages import Done, EditTags, Reply, Request, Search


class Client:
    """Never blocks. A request replaces any of its kind, for its folder, that is not yet done."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = Path()
        self._waiting: dict[object, Request] = {}
        self._running: Request | None = None
        self._refusals: list[tuple[Request, Reply]] = []
        self._replies = 0
        self._has_died = False

    @property
    def busy(self) -> bool:
        return bool(self._running or self._waiting or self._refusals)

    def ask(self, request: Request) -> None:
        self._waiting[_subject(request)] = request
        self._has_died = False
        self._send_next()

    def poll(self) -> list[tuple[Request, Reply]]:
        """The replies that have come, each with its request. A service that died is restarted."""
        replies, self._refusals = self._refusals, []
        if not (self._process and self._running):
            return replies
        status = self._process.poll()
        while self._running and (reply := spool.collect(self._folder / str(self._replies))):
            self._replies += 1
            request = self._running
            if isinstance(reply, Done):
                self._running = None
            if _subject(request) not in self._waiting:
                replies.append((request, reply))
        if status is not None and self._running:
            replies += self._recover(self._running, status)
        self._send_next()
        return replies

    def close(self) -> None:
        """End the service and forget all requests. The next request starts it again."""
        self._waiting.clear()
        self._refusals.clear()
        self._end_process()

    def _recover(self, request: Request, status: int) -> list[tuple[Request, Reply]]:
        death = Death(status, (self._folder / "log").read_text("utf-8", "replace"))
        self._end_process()
        if death.timed_out:
            return [(request, Done("There was no answer in time. Is a network drive offline?"))]
        if self._has_died:
            cause = f"The background Blender stopped ({death.last_words})."
            return [(request, Done(f"{cause} Try again, or update Blender."))]
        self._has_died = True
        if (subject := _subject(request)) not in self._waiting:
            # It goes first again, or an edit of tags would undo a later one.
            self._waiting = {subject: request} | self._waiting
        return []

    def _send_next(self) -> None:
        if not self._waiting:
            return
        if self._running:
            # Tells the service to drop what is optional in the request at hand.
            if any(isinstance(one, Search | EditTags) for one in self._waiting.values()):
                (self._folder / spool.HURRY).touch()
            return
        request = self._waiting.pop(next(iter(self._waiting)))
        try:
            if not self._process or self._process.poll() is not None:
                self._start()
            (self._folder / spool.HURRY).unlink(missing_ok=True)
            spool.post(self._folder / spool.REQUEST, request)
        except OSError as error:
            cause = f"The background Blender cannot be reached ({error}). Is the disk full?"
            self._refusals.append((request, Done(cause)))
            self._send_next()
            return
        self._running = request
        assert self._process and self._process.stdin
        # If it has just died, the next poll finds out.
        with contextlib.suppress(OSError):
            self._process.stdin.write(b"\n")
            self._process.stdin.flush()

    def _start(self) -> None:
        self._end_process()
        self._folder, self._replies = Path(tempfile.mkdtemp(prefix="lookalike-")), 0
        start = Start("panel.service", folder=str(self._folder))
        try:
            with (self._folder / "log").open("a+b") as log:
                self._process = Blender.find().start(start, log)
        except OSError:
            shutil.rmtree(self._folder, ignore_errors=True)
            raise

    def _end_process(self) -> None:
        self._running = None
        if self._process:
            with contextlib.suppress(OSError), self._process:
                self._process.kill()
            self._process.wait()
            self._process = None
            shutil.rmtree(self._folder, ignore_errors=True)


def _subject(request: Request) -> object:
    # Each edit counts, and so does their order.
    if isinstance(request, EditTags):
        return id(request)
    return type(request), getattr(request, "folder", "")
