"""The libraries' duplicates, as the panel pages through them."""

from dataclasses import dataclass
from typing import Any

from ..headless.panel import messages
from . import sidebar
from .icons import Icons
from .timer import Timer

_COPIES_A_PAGE = 6
_INTERVAL = 0.05


@dataclass(frozen=True)
class Page:
    """Some or all of the group with this `number`, counted from 0."""

    number: int
    start: int
    group: messages.DuplicateGroup

    @property
    def copies(self) -> list[messages.Duplicate]:
        return self.group.copies[self.start : self.start + _COPIES_A_PAGE]


class Duplicates:
    """It has a service of its own, so that searches go on and cancelling is just ending it."""

    def __init__(self) -> None:
        self._client: Any = None
        self._icons = Icons()
        self._timer = Timer(self.tick)
        self.close()

    @property
    def page(self) -> Page | None:
        return self.pages[self.place] if self.pages else None

    def close(self) -> None:
        self._timer.stop()
        if self._client:
            self._client.close()
        self._icons.close()
        self.progress: messages.Progress | None = None
        self.found: messages.DuplicatesFound | None = None
        self.pages: list[Page] = []
        self.place = 0
        self.icons: list[int] = []
        self.error = ""

    def find(self, indexes: list[str], near: bool) -> None:
        self.close()
        self.progress = messages.Progress(0, 0)
        self._ask(messages.FindDuplicates(indexes, near))

    def turn_to(self, place: int) -> None:
        """Wraps around at either end."""
        if self.pages:
            self.place, self.icons = place % len(self.pages), []
            self._ask(messages.Decode([one.thumbnail for one in self.pages[self.place].copies]))

    def tick(self) -> float | None:
        for request, reply in self._client.poll():
            self._take(request, reply)
            sidebar.redraw()
        return _INTERVAL if self._client.busy else None

    def _ask(self, request: messages.Request) -> None:
        from ..headless.panel.client import Client

        self._client = self._client or Client()
        self._client.ask(request)
        self._timer.start()

    def _take(self, request: messages.Request, reply: messages.Reply) -> None:
        match reply:
            case messages.Progress():
                self.progress = reply
            case messages.DuplicatesFound():
                self.found = reply
                self.pages = [
                    Page(number, start, group)
                    for number, group in enumerate(reply.groups)
                    for start in range(0, len(group.copies), _COPIES_A_PAGE)
                ]
                self.turn_to(0)
            case messages.Decoded():
                self.icons = [self._icons.show(str(n), one) for n, one in enumerate(reply.pixels)]
            case messages.Done():
                self.error = reply.error
                if isinstance(request, messages.FindDuplicates):
                    self.progress = None


duplicates = Duplicates()
