"""The service's answers to the panel: what is indexed, and tiles of results."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from ...core.choosing.rules import Rules
from ...core.descriptors.table import DEFAULT, DESCRIPTORS, measure
from ...core.errors import LookalikeError, UnusableFileError
from ...core.geometry.congruence import Shape, are_same
from ...core.geometry.mesh import Mesh
from ...core.index.files import load_thumbnail
from ...core.index.models import index_models, sound_models
from ...core.index.store import is_index
from ...core.index.summary import summarise
from ...core.limits import Limits
from ...core.models.model_folder import view_settings
from ...core.pictures.pictures import decode_thumbnail
from ...core.search.queries import (
    Match,
    MeshQuery,
    Options,
    PictureQuery,
    Query,
    ShapeQuery,
    StoredQuery,
)
from ...core.search.reader import Follower, Reader, current_id, load_members
from ...core.search.tiles import by_preference
from ..jobs.search_engine import Answer, Engine, Inquiry, job_for
from ..workers.jobs import Recipe
from . import spool, tagging
from .messages import (
    Choice,
    EditTags,
    Found,
    IndexState,
    IsDuplicate,
    LibraryState,
    Model,
    PixelsQuery,
    Reply,
    Search,
    Suggest,
    Suggestion,
    Survey,
    Surveyed,
    Tagged,
)

# An artist is waiting.
LIMITS = Limits(seconds=60, memory_gigabytes=8)
# Marking a duplicate means reading its file, which is not worth a wait.
_COPY_LIMITS = Limits(file_gigabytes=0.05, triangles=200_000, seconds=10, memory_gigabytes=8)
_COPY_SCORE = 0.93
_TETRAHEDRON = MeshQuery(np.eye(4, 3), np.array([[0, 1, 2], [1, 2, 3], [2, 3, 0], [3, 0, 1]]))


class Finder:
    """`folder` is the service's own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_hurried = (folder / spool.HURRY).exists
        self._followers: dict[str, Follower] = {}
        self._indexes: list[str] = []
        self._by: str | None = DEFAULT
        self._engine = Engine(self._readers, is_unwanted=self._is_hurried)
        self._warm = Inquiry(_TETRAHEDRON, LIMITS, [])
        # What is known of the latest query, so that changing a filter costs only the search.
        self._token, self._inquiry = "", self._warm
        self._copies: dict[str, bool] = {}
        self._query_shape = lru_cache(1)(self._shape)

    def survey(self, request: Survey) -> Iterator[Reply]:
        """Describe each index, say which offered folders exist, and then get ready to search."""
        self._use(request.indexes)
        own, *shared = request.indexes
        states = [
            self._state(index) for index in ([own, *shared] if is_index(Path(own)) else shared)
        ]
        offers = [
            replace(offer, folder=os.path.realpath(offer.folder))
            for offer in request.offers
            if os.path.isdir(offer.folder)
        ]
        yield Surveyed(states, offers)
        if not self._is_hurried():
            self._warm_up()

    def search(self, request: Search) -> Iterator[Reply]:
        is_shape = isinstance(request.query, ShapeQuery)
        self._use(request.indexes, request.options.by if is_shape else None)
        count = request.options.k
        answers = self._answers(request, ["views"] if request.views else [])
        # Views need the asset's file, but a stored asset can be searched for without it.
        if request.views and any(answer.error for answer in answers):
            answers = self._answers(request, [])
        if failed := next((answer for answer in answers if answer.error), None):
            # The cause may have passed by the next try.
            self._token = ""
            is_named = failed.query and not isinstance(request.query, PixelsQuery)
            prefix = f"'{failed.name}': " if is_named else ""
            raise UnusableFileError(prefix + failed.error)
        answer, query = answers[0] if answers else Answer(None, ""), self._inquiry.query
        readers = self._readers()
        models = [_model(match, readers) for match in answer.results[:count]]
        yield Found(
            models,
            has_more=len(answer.results) > count,
            views=self._views(),
            tags=tagging.tags_by_key(
                readers, [one for model in models for one in model.choices if one.key]
            ),
            picture=_pixels(answer.thumbnail) if isinstance(query, PictureQuery) else None,
            is_weak=answer.is_weak,
            note=answer.note,
        )
        if isinstance(query, ShapeQuery):
            is_steered = bool(request.options.words)
            for place, model in enumerate(models):
                if not self._is_hurried() and self._is_copy(query, model.choices[0], is_steered):
                    yield IsDuplicate(place)

    def edit_tags(self, request: EditTags) -> Tagged:
        self._use(request.indexes, None)
        return tagging.edit(self._readers(), request)

    def suggest(self, request: Suggest) -> Suggestion:
        self._use(request.indexes)
        return tagging.suggest(self._engine, request, LIMITS)

    def _warm_up(self) -> None:
        """Start a worker. A search by words needs none, so it does not wait for this."""
        outcomes = self._engine.begin(self._warm, DEFAULT).outcomes.values()
        pending = [one for one in outcomes if isinstance(one, Future)]
        for reader in self._readers():
            reader.warm_up()
        while wait(pending, 0.02).not_done:
            if self._is_hurried():
                return
        self._engine.answer(self._warm, Options(1, DEFAULT))

    def _answers(self, request: Search, extras: list[str]) -> list[Answer]:
        if request.token != self._token:
            self._copies = {}
            self._query_shape.cache_clear()
        if (request.token, extras) != (self._token, self._inquiry.extras):
            self._inquiry = Inquiry(self._for_engine(request.query), LIMITS, extras)
            self._token = request.token
        return self._engine.answer(self._inquiry, replace(request.options, k=request.options.k + 1))

    def _for_engine(self, query: Query | PixelsQuery) -> Query:
        if not isinstance(query, PixelsQuery):
            return query
        Image.fromarray(query.pixels).save(self._folder / spool.PICTURE, compress_level=1)
        return PictureQuery(self._folder / spool.PICTURE)

    def _use(self, indexes: list[str], by: str | None = DEFAULT) -> None:
        """Only those of the `indexes` that can be searched `by` this measure, if one is named."""
        self._indexes, self._by = indexes, by
        for index in self._followers.keys() - set(indexes):
            self._followers.pop(index).close()

    def _reader(self, index: str) -> Reader:
        if index not in self._followers:
            self._followers[index] = Follower(Path(index))
        return self._followers[index].reader()

    def _readers(self) -> list[Reader]:
        readers = []
        for index in self._indexes:
            # The survey has already said what is wrong with an index that cannot be used.
            with suppress(LookalikeError):
                reader = self._reader(index)
                with reader.store.consistent():
                    models = sound_models(reader.store)
                if self._by:
                    # Raises if the index lacks a descriptor of this measure.
                    measure(self._by, models)
                readers.append(reader)
        return readers

    def _state(self, index: str) -> IndexState:
        try:
            summary = summarise(store := self._reader(index).store)
            sound_models(store)
        except LookalikeError as error:
            return IndexState(index, error=str(error))
        libraries = [
            LibraryState(
                index,
                one.root,
                one.assets,
                one.reachable,
                one.catalogs,
                Rules(one.leave_out, one.keep),
            )
            for one in summary.libraries
        ]
        failed = {str(one.path): one.reason for one in summary.failed}
        return IndexState(index, libraries, failed, is_outdated=bool(summary.upgrade))

    def _views(self) -> object:
        if (views := self._inquiry.made("views")) is None:
            return None
        models = index_models(self._readers()[0].store)
        loops = next(
            view_settings(one) for kind, one in models.items() if DESCRIPTORS[kind].draws
        ).loops
        return views.reshape(loops, -1, *views.shape[1:])

    def _is_copy(self, query: ShapeQuery, match: Match, is_steered: bool) -> bool:
        # Words lower a copy's score, so an equal triangle count also makes it a candidate.
        is_as_dense = isinstance(query, MeshQuery) and len(query.triangles) == match.triangles
        is_likely = match.score >= _COPY_SCORE or (is_steered and is_as_dense)
        if not is_likely or match.triangles > _COPY_LIMITS.triangles:
            return False
        if (own := self._query_shape(query)) and match.key not in self._copies:
            other = self._shape(StoredQuery(match))
            self._copies[match.key] = bool(other and are_same(own, other))
        return self._copies.get(match.key, False)

    def _shape(self, query: ShapeQuery) -> Shape | None:
        job = job_for(query, Recipe(["surface"]), _COPY_LIMITS, self._readers()[0].store)
        assets = self._engine.wait_for(self._engine.submit(job)).assets
        return Shape(Mesh(*assets[0][1]["surface"])) if assets else None


def _model(match: Match, readers: list[Reader]) -> Model:
    choices, thumbnail = [], b""
    for one in by_preference(match):
        members = []
        for store in (reader.store for reader in readers):
            with store.consistent():
                if id := current_id(store, one):
                    members = load_members(store, id)
                    thumbnail = thumbnail or load_thumbnail(store, id)
                    break
        choices.append(Choice(**vars(replace(one, copies=())), members=members))
    return Model(choices, _pixels(thumbnail))


def _pixels(thumbnail: bytes) -> object:
    return np.asarray(decode_thumbnail(thumbnail))
