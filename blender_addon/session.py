"""All that the panel shows, kept up to date from the background Blenders by a timer."""

import time
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..core.errors import LookalikeError
from . import sidebar
from .icons import Icons
from .preferences import asset_libraries, index_folders, preferences
from .query import chosen_objects, object_query

PAGE = 12
_BUSY_INTERVAL, _CALM_INTERVAL = 0.01, 0.1
_SURVEY_INTERVAL = 5.0

Message = dict[str, Any]


@dataclass
class Tile:
    """One model. `formats` describes each of its files, and `chosen` is the one to use."""

    formats: list[Message]
    icon: int
    chosen: int = 0
    is_duplicate: bool = False

    @property
    def asset(self) -> Message:
        return self.formats[self.chosen]


@dataclass
class Results:
    query: Message | None = None
    count: int = PAGE
    tiles: list[Tile] = field(default_factory=list)
    views: list[list[int]] = field(default_factory=list)
    has_more: bool = False
    searching: bool = False
    error: str = ""


@dataclass
class Indexing:
    folders: list[str]
    done: int = 0
    total: int = 0
    started: float = 0.0

    @property
    def seconds_left(self) -> float | None:
        # The clock starts at the first file, so that starting Blender does not count.
        pace = (time.monotonic() - self.started) / max(1, self.done - 1)
        return pace * (self.total - self.done) if self.done >= 3 else None


class Session:
    def __init__(self) -> None:
        self._icons = Icons()
        self._clients: dict[str, Any] = {}
        # Timers are told apart by identity, and each look-up of a method makes a new object.
        self._timer = self.tick
        self.close()

    def close(self) -> None:
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        while self._clients:
            self._clients.popitem()[1].close()
        self._icons.close()
        sidebar.stop()
        self.results = Results()
        # None until the first survey is back.
        self.indexes: list[Message] | None = None
        self.indexing: Indexing | None = None
        self.unreadable: list[list[str]] = []
        self.in_doubt = 0
        self.offers: list[list[str]] = []
        self._asset_libraries: list[list[str]] | None = None
        self.notice = self._survey_error = ""
        self._selection: object = None
        self._surveyed = -_SURVEY_INTERVAL
        self._may_update = True

    def wake(self) -> None:
        """Safe to call while drawing: the work starts on the timer."""
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer, persistent=True)

    def libraries(self) -> list[Message]:
        return [
            library | {"index": index["index"]}
            for index in self.indexes or []
            for library in index.get("libraries", [])
        ]

    def failures(self) -> list[list[str]]:
        stored = {
            failure["path"]: failure["reason"]
            for index in self.indexes or []
            for failure in index.get("failed", [])
        }
        return [[*item] for item in (dict(self.unreadable) | stored).items()]

    @property
    def busy(self) -> bool:
        return any(client.busy for client in self._clients.values())

    def survey(self) -> None:
        self._surveyed = time.monotonic()
        if asset_libraries() != self._asset_libraries:
            # Shown at once; the service then drops those that do not exist, which may be slow.
            self.offers = self._asset_libraries = asset_libraries()
        request = {"do": "survey", "indexes": index_folders(), "offers": self._asset_libraries}
        self._ask("finder", request)

    def index(self, folders: list[str], retry: bool = False, allow_removals: bool = False) -> None:
        """Index `folders` too. A run that is under way starts again, and keeps what it has done."""
        folders = list(dict.fromkeys([*(self.indexing.folders if self.indexing else []), *folders]))
        self.cancel_indexing()
        self.indexing, self.notice, self._may_update = Indexing(folders), "", False
        request = {"do": "index", "folders": folders, "index": index_folders()[0], "retry": retry}
        self._ask("indexer", request | {"allow_removals": allow_removals})

    def cancel_indexing(self) -> None:
        if self.indexing:
            self._clients.pop("indexer").close()
            self.indexing = None
            self.survey()

    def manage(self, request: Message) -> None:
        self.notice = ""
        self._ask("finder", request)

    def search(self, query: Message) -> None:
        self.results = Results(query, tiles=self.results.tiles, views=self.results.views)
        self.search_again()

    def search_objects(self, context: Any, roots: list[Any]) -> None:
        try:
            self.search(object_query(context, roots))
        except LookalikeError as error:
            self.results = Results(error=str(error))

    def search_again(self) -> None:
        if self.results.query:
            options = bpy.context.window_manager.lookalike
            self.results.searching, self.results.error = True, ""
            request = {"do": "search", "query": self.results.query, "indexes": index_folders()}
            request |= {"by": options.by, "filters": options.filters(), "views": options.show_views}
            self._ask("finder", request | {"count": self.results.count})

    def follow_afresh(self) -> None:
        self._selection = None
        self.wake()

    def notice_selection(self) -> list[Any]:
        """The objects to search with, if they are not the ones that were noticed last."""
        roots = chosen_objects(bpy.context, bpy.context.window_manager.lookalike.scope)
        selection = [root.session_uid for root in roots]
        is_new, self._selection = selection != self._selection, selection
        return roots if is_new else []

    def tick(self) -> float | None:
        """Take in replies and start what is due. Returns when to be called next, if ever."""
        follows = bpy.context.window_manager.lookalike.follow
        if follows and (roots := self.notice_selection()):
            self.search_objects(bpy.context, roots)
            sidebar.redraw()
        is_stale = self.indexing and time.monotonic() - self._surveyed > _SURVEY_INTERVAL
        if is_stale or asset_libraries() != self._asset_libraries:
            self.survey()
        for client in list(self._clients.values()):
            for reply in client.poll():
                getattr(self, f"_take_{reply['do']}", self._take_other)(reply)
                sidebar.redraw()
        if self.results.searching:
            return _BUSY_INTERVAL
        return _CALM_INTERVAL if self.busy or follows else None

    def _ask(self, who: str, request: Message) -> None:
        from ..headless.panel.client import Client

        if who not in self._clients:
            self._clients[who] = Client(draws=who == "finder")
        self._clients[who].ask(request)
        self.wake()

    def _take_search(self, reply: Message) -> None:
        results = self.results
        if not results.query:
            return
        if "tiles" in reply:
            results.tiles = [
                Tile(tile["formats"], self._icons.show(f"tile {place}", tile["pixels"]))
                for place, tile in enumerate(reply["tiles"])
            ]
            loops = [] if reply.get("views") is None else reply["views"]
            results.views = [
                [self._icons.show(f"view {row} {column}", view) for column, view in enumerate(loop)]
                for row, loop in enumerate(loops)
            ]
            results.has_more, results.searching = reply["more"], False
            # A shared index may have been published anew.
            if time.monotonic() - self._surveyed > 6 * _SURVEY_INTERVAL:
                self.survey()
        elif "duplicate" in reply:
            results.tiles[reply["duplicate"]].is_duplicate = True
        elif "error" in reply and results.searching:
            self.results = Results(results.query, error=reply["error"])

    def _take_survey(self, reply: Message) -> None:
        self.indexes = reply.get("indexes", self.indexes or [])
        self.offers = reply.get("offers", self.offers)
        if "error" in reply:
            self.notice = self._survey_error = reply["error"]
        elif "indexes" in reply and self.notice == self._survey_error:
            self.notice = ""
        if self._may_update and "indexes" in reply:
            self._may_update = False
            if preferences().auto_update and (folders := self.own_folders()):
                self.index(folders)

    def own_folders(self) -> list[str]:
        own = index_folders()[0]
        return [library["root"] for library in self.libraries() if library["index"] == own]

    def _take_index(self, reply: Message) -> None:
        if self.indexing and "done" in reply:
            self.indexing.done, self.indexing.total = reply["done"], reply["total"]
            self.indexing.started = self.indexing.started or time.monotonic() * (reply["done"] > 0)
        self.unreadable = reply.get("failed", self.unreadable)
        self.in_doubt = reply.get("in_doubt", self.in_doubt)
        if reply.get("last"):
            has_news = bool(self.indexing and self.indexing.total)
            self.notice = reply.get("error", "")
            self.cancel_indexing()
            if has_news:
                self.search_again()

    def _take_other(self, reply: Message) -> None:
        self.notice = reply.get("error", "")
        self.survey()
        self.search_again()


session = Session()
