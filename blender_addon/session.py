"""All that the panel shows, kept up to date from the background Blenders by a timer."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ..core.choosing.rules import Rules
from ..core.errors import LookalikeError
from ..core.search.queries import Filters, MeshQuery, Options, WordsQuery
from ..headless.panel import messages
from . import sidebar
from .icons import Icons
from .pictures import image_query, is_reference_image
from .preferences import asset_libraries, index_folders, preferences
from .query import Question, chosen_objects, new_token, object_query
from .state import PAGE, Indexing, Results, Tile
from .timer import Timer

_BUSY_INTERVAL, _CALM_INTERVAL = 0.01, 0.1
_SURVEY_INTERVAL = 5.0
# Below this score, the nearest shapes are rarely the same kind of thing.
_SIMILAR = 0.4


class Session:
    def __init__(self) -> None:
        self._icons = Icons()
        self._clients: dict[str, Any] = {}
        self._timer = Timer(self.tick)
        self.close()

    def close(self) -> None:
        self._timer.stop()
        while self._clients:
            self._clients.popitem()[1].close()
        self._icons.close()
        sidebar.stop()
        self.results = Results()
        # None until the first survey is back.
        self.indexes: list[messages.IndexState] | None = None
        self.indexing: Indexing | None = None
        self.unreadable: dict[str, str] = {}
        self.in_doubt = 0
        self.upgrade_blocked: messages.UpgradeBlocked | None = None
        self.offers: list[messages.Offer] = []
        self._last_survey: messages.Survey | None = None
        self.notice = self._survey_error = ""
        self._selection: object = None
        self._surveyed = -_SURVEY_INTERVAL
        self._may_update = True

    def wake(self) -> None:
        """Safe to call while drawing: the work starts on the timer."""
        self._timer.start()

    def libraries(self) -> list[messages.LibraryState]:
        return [library for index in self.indexes or [] for library in index.libraries]

    def name_of(self, library: messages.LibraryState) -> str:
        """Its name in Blender's preferences, or else its folder's."""
        # The service's offers have their symlinks resolved, but lack the offline libraries.
        offers = [*self.offers, *(self._last_survey.offers if self._last_survey else [])]
        names = (one.name for one in offers if one.name and Path(one.folder) == library.root)
        return next(names, library.root.name or str(library.root))

    def own_folders(self) -> list[str]:
        own = index_folders()[0]
        return [str(library.root) for library in self.libraries() if library.index == own]

    def rules(self) -> Rules:
        return Rules.joined(one.rules for one in self.libraries())

    def offers_upgrade(self) -> bool:
        if self.indexing and self.indexing.upgrade:
            return False
        own = index_folders()[0]
        return any(index.is_outdated and index.index == own for index in self.indexes or [])

    def failures(self) -> dict[str, str]:
        stored = {path: why for index in self.indexes or [] for path, why in index.failed.items()}
        return stored | self.unreadable

    @property
    def busy(self) -> bool:
        return any(client.busy for client in self._clients.values())

    def survey(self) -> None:
        self._surveyed = time.monotonic()
        request = messages.Survey(index_folders(), asset_libraries())
        if request != self._last_survey:
            # Shown at once; the service then drops those that do not exist, which may be slow.
            self.offers, self._last_survey = request.offers, request
        self._ask("finder", request)

    def index(
        self,
        folders: list[str],
        retry: bool = False,
        allow_removals: bool = False,
        upgrade: bool = False,
        anyway: bool = False,
    ) -> None:
        """Index `folders` too. A run that is under way starts again, and keeps what it has done."""
        running = self.indexing or Indexing([])
        folders = list(dict.fromkeys([*running.folders, *folders]))
        upgrade = upgrade or running.upgrade
        self.cancel_indexing()
        self.indexing, self.notice, self._may_update = Indexing(folders, upgrade=upgrade), "", False
        if upgrade:
            self.upgrade_blocked = None
        own = index_folders()[0]
        self._ask(
            "indexer", messages.IndexFolders(folders, own, retry, allow_removals, upgrade, anyway)
        )

    def cancel_indexing(self) -> None:
        if self.indexing:
            self._clients.pop("indexer").close()
            self.indexing = None
            self.survey()

    def manage(self, request: messages.Forget | messages.Locate | messages.EditTags) -> None:
        self.notice = ""
        self._ask("finder", request)

    def search(self, query: Question | None, words: str | None = None) -> None:
        """The words on show stay, unless others are given."""
        old = self.results
        words = old.words if words is None else words.strip()
        if not (query or words):
            self.results = Results()
            return
        # The old results stay until new ones come. If the panel shrank, Blender would animate it.
        picture = old.picture if query is old.query else 0
        self.results = replace(old, query=query, words=words, count=PAGE, picture=picture)
        self.search_again()

    def search_objects(self, context: Any, roots: list[Any], as_one: bool = False) -> None:
        try:
            if all(map(is_reference_image, roots)):
                self.search(image_query(roots[0].data))
            else:
                self.search(object_query(context, roots, self.rules(), roots if as_one else None))
        except LookalikeError as error:
            self.results = Results(words=self.results.words, error=str(error))

    def search_again(self) -> None:
        results, chosen = self.results, bpy.context.window_manager.lookalike
        if not results.is_asked:
            return
        asked = results.query or Question(WordsQuery(results.words), results.words)
        results.searching, results.error = True, ""
        options = Options(
            k=results.count,
            by=chosen.by,
            filters=Filters(**chosen.filters()),
            fold=True,
            leave_out=asked.origins,
            words=results.steering_words,
        )
        views = chosen.show_views and asked.is_shape
        self._ask(
            "finder", messages.Search(asked.token, asked.query, index_folders(), options, views)
        )

    def is_following(self) -> bool:
        """Following pauses during a search by words alone, so that its results can be used."""
        is_paused = self.results.is_by_words_alone and not self.results.error
        return bool(bpy.context.window_manager.lookalike.follow and not is_paused)

    def change_scope(self, context: Any) -> None:
        """A search with objects is made again, with those that the new scope gives."""
        asked, self._selection = self.results.query, None
        is_by_objects = isinstance(asked.query, MeshQuery) if asked else not self.results.words
        if is_by_objects and (asked or self.results.error) and (roots := self.notice_selection()):
            self.search_objects(context, roots)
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
        if follows and (roots := self.notice_selection()) and self.is_following():
            self.search_objects(bpy.context, roots)
            sidebar.redraw()
        is_stale = self.indexing and time.monotonic() - self._surveyed > _SURVEY_INTERVAL
        if is_stale or self._last_survey != messages.Survey(index_folders(), asset_libraries()):
            self.survey()
        for client in list(self._clients.values()):
            for request, reply in client.poll():
                self._take(request, reply)
                sidebar.redraw()
        if self.results.searching:
            return _BUSY_INTERVAL
        return _CALM_INTERVAL if self.busy or follows else None

    def _ask(self, who: str, request: messages.Request) -> None:
        from ..headless.panel.client import Client

        if who not in self._clients:
            self._clients[who] = Client()
        self._clients[who].ask(request)
        self.wake()

    def _take(self, request: messages.Request, reply: messages.Reply) -> None:
        match reply:
            case messages.Found() if self.results.is_asked:
                self._show(reply)
            case messages.IsDuplicate() if self.results.query:
                self.results.tiles[reply.place].is_duplicate = True
            case messages.Tagged():
                self.results.tags |= reply.tags
            case messages.UpgradeBlocked():
                self.upgrade_blocked = reply
            case messages.Surveyed():
                self._take_survey(reply)
            case messages.Progress() if self.indexing:
                self.indexing.done, self.indexing.total = reply.done, reply.total
                if reply.is_upgrading and not self.indexing.is_upgrading:
                    self.indexing.is_upgrading, self.indexing.started = True, 0.0
                if reply.done and not self.indexing.started:
                    self.indexing.started = time.monotonic()
            case messages.Indexed():
                self.unreadable, self.in_doubt = reply.failed, reply.in_doubt
            case messages.Done():
                self._finish(request, reply.error)

    def _show(self, found: messages.Found) -> None:
        results = self.results
        results.tiles = [
            Tile(model.choices, self._icons.show(f"tile {place}", model.pixels))
            for place, model in enumerate(found.models)
        ]
        results.views = [
            [self._icons.show(f"view {row} {column}", view) for column, view in enumerate(loop)]
            for row, loop in enumerate([] if found.views is None else found.views)
        ]
        if found.picture is not None:
            results.picture = self._icons.show("picture", found.picture)
        results.tags, results.is_weak, results.note = found.tags, found.is_weak, found.note
        if results.query and results.query.is_shape and not results.steering_words:
            results.is_weak = all(tile.asset.score < _SIMILAR for tile in results.tiles)
        results.has_more, results.searching = found.has_more, False
        # A shared index may have been published anew.
        if time.monotonic() - self._surveyed > 6 * _SURVEY_INTERVAL:
            self.survey()

    def _take_survey(self, reply: messages.Surveyed) -> None:
        self.indexes, self.offers = reply.indexes, reply.offers
        if self.notice == self._survey_error:
            self.notice = ""
        if self._may_update:
            self._may_update = False
            if preferences().auto_update and (folders := self.own_folders()):
                self.index(folders)

    def _finish(self, request: messages.Request, error: str) -> None:
        match request:
            case messages.Search():
                if error and self.results.searching:
                    self.results = Results(self.results.query, self.results.words, error=error)
            case messages.EditTags():
                self.notice = error
            case messages.Survey():
                self.indexes = self.indexes or []
                if error:
                    self.notice = self._survey_error = error
            case messages.IndexFolders():
                has_news = bool(self.indexing and self.indexing.total) or request.allow_removals
                self.notice = error
                self.cancel_indexing()
                if request.upgrade and not (error or self.upgrade_blocked):
                    self._take_upgrade(request.index)
                elif has_news:
                    self.search_again()
            case _:
                self.notice = error
                self.survey()
                self.search_again()

    def _take_upgrade(self, index: str) -> None:
        # Otherwise Upgrade would be offered again until the next survey arrives.
        for place, state in enumerate(indexes := self.indexes or []):
            if state.index == index:
                indexes[place] = replace(state, is_outdated=False)
        if asked := self.results.query:
            # The service caches by token, and its views were drawn for the old model.
            self.results.query = replace(asked, token=new_token())
        self.search_again()


session = Session()
