"""The panel's end of a service: a background Blender that answers one request at a time."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..process.launch import Blender, core_count, renderers
from ..process.wire import Message
from . import spool


class Client:
    """Never blocks. A request replaces any with its "do" and "folder" that is not yet done.

    Each reply carries its request's "do", and the last one for a request has "last" set.
    """

    def __init__(self, draws: bool) -> None:
        self._renderers = renderers() if draws else [""]
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = Path()
        self._waiting: dict[str, Message] = {}
        self._running: Message | None = None
        self._refusals: list[Message] = []
        self._replies = self._deaths = 0
        self._started = False

    @property
    def busy(self) -> bool:
        return bool(self._running or self._waiting or self._refusals)

    def ask(self, request: Message) -> None:
        self._waiting[_subject(request)] = request
        self._deaths = 0
        self._send_next()

    def poll(self) -> list[Message]:
        """The replies that have come. Starts the service again if it has died at work."""
        replies, self._refusals = self._refusals, []
        if not (self._process and self._running):
            return replies
        has_died = self._process.poll() is not None
        while self._running and (reply := spool.collect(self._folder / str(self._replies))):
            self._replies += 1
            self._started = True
            request = self._running
            if reply.get("last"):
                self._running = None
            if "hello" not in reply and _subject(request) not in self._waiting:
                replies.append(reply | {"do": request["do"]})
        if has_died and self._running:
            replies += self._recover(self._running)
        self._send_next()
        return replies

    def close(self) -> None:
        """End the service and forget all requests. The next request starts it again."""
        self._waiting.clear()
        self._end_process()

    def _recover(self, request: Message) -> list[Message]:
        said = (self._folder / "log").read_text("utf-8", "replace").strip().splitlines()[-1:]
        self._end_process()
        # Blender aborts at the start where it finds no GL.
        if not self._started and len(self._renderers) > 1:
            del self._renderers[0]
        elif (deaths := self._deaths + 1) > 1:
            cause = "".join(said)[:200] or "no reason given"
            error = f"The background Blender stopped ({cause}). Try again, or update Blender."
            return [{"do": request["do"], "error": error, "last": True}]
        else:
            self._deaths = deaths
        self._waiting.setdefault(_subject(request), request)
        return []

    def _send_next(self) -> None:
        if not self._waiting:
            return
        if self._running:
            # Tells the service to drop what is optional in the request at hand.
            if "search" in self._waiting:
                (self._folder / "hurry").touch()
            return
        request = self._waiting.pop(next(iter(self._waiting)))
        try:
            if not self._process or self._process.poll() is not None:
                self._start()
            (self._folder / "hurry").unlink(missing_ok=True)
            spool.post(self._folder / "request", request)
        except OSError as error:
            cause = f"The background Blender cannot be reached ({error}). Is the disk full?"
            self._refusals.append({"do": request["do"], "error": cause, "last": True})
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
        self._folder = Path(tempfile.mkdtemp(prefix="lookalike-"))
        self._replies, self._started = 0, False
        settings = {"folder": str(self._folder), "renderer": self._renderers[0]}
        with (self._folder / "log").open("a+b") as log:
            self._process = Blender.find().start(
                "panel.service", settings, log, min(4, core_count())
            )

    def _end_process(self) -> None:
        self._running = None
        if self._process:
            with contextlib.suppress(OSError), self._process:
                self._process.kill()
            self._process.wait()
            self._process = None
            shutil.rmtree(self._folder, ignore_errors=True)


def _subject(request: Message) -> str:
    return str(request["do"] + request.get("folder", ""))
