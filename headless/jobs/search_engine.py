"""From a query of any kind to its answers. The command line, the API and the panel all use this."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.assets import Fault, Reading, Version, display_name
from ...core.choosing.rules import Rules
from ...core.descriptors.table import LOOK, SIGHTED, measure
from ...core.errors import LookalikeError, UnusableFileError, cannot_be_opened
from ...core.formats.formats import format_of
from ...core.geometry.mesh import checked_mesh
from ...core.geometry.standing import scene_hints
from ...core.index.files import current_version, load_asset, recall_reading
from ...core.index.libraries import library_of, list_libraries
from ...core.index.models import index_models, sound_models
from ...core.index.store import Store
from ...core.limits import Limits
from ...core.search.queries import (
    FileQuery,
    MeshQuery,
    Options,
    Query,
    ShapeQuery,
    StoredQuery,
    WordsQuery,
)
from ...core.search.reader import Reader, current_id
from ..places import PathLike
from ..process.launch import Blender
from ..workers.jobs import Job, Outcome, Recipe
from ..workers.pool import LocalPool
from .search_answers import Answer, as_file, picture_answer, shape_answers, words_answer
from .search_senses import Senses, checked_words

# Work that is no longer wanted gets this long to end, since a new Blender costs as much.
_GRACE_SECONDS, _GRACE_TO_START = 2.0, 20.0


@dataclass(frozen=True)
class Inquiry:
    """A query, and what has been made of it so far, by the models that were used.

    `extras` are the products that are wanted besides descriptors.
    """

    query: Query
    limits: Limits
    extras: list[str]
    outcomes: dict[tuple[str, ...], Outcome | Future[Outcome]] = field(default_factory=dict)

    def made(self, product: str) -> Any:
        """The product for the query's first asset, once it has been answered; else None."""
        done = (one for one in self.outcomes.values() if isinstance(one, Outcome))
        return next(
            (made[product] for one in done for _, made in one.assets if product in made), None
        )


class Abandoned(LookalikeError):
    """A worker was stopped, because its result is no longer wanted."""


class Engine:
    """`readers` gives the indexes as they are now. `is_unwanted` says when to stop waiting."""

    def __init__(
        self,
        readers: Callable[[], list[Reader]],
        blender: PathLike | None = None,
        is_unwanted: Callable[[], bool] = lambda: False,
    ) -> None:
        self._readers, self._blender, self._is_unwanted = readers, blender, is_unwanted
        self._pool: LocalPool | None = None
        self._expected = 1
        self._is_warm = False
        self._senses = Senses()

    def close(self) -> None:
        if self._pool:
            self._pool.close()
            self._pool, self._is_warm = None, False

    def expect(self, queries: int) -> None:
        """A few queries get workers with more threads."""
        self._expected = queries

    def begin(self, inquiry: Inquiry, by: str) -> Inquiry:
        """Start describing a shape for each index's models, where that has not been done."""
        if isinstance(inquiry.query, ShapeQuery):
            for reader in self._readers():
                models = _models_used(reader.store, by)
                if models not in inquiry.outcomes:
                    inquiry.outcomes[models] = self._describe(
                        inquiry.query, inquiry, reader.store, by
                    )
        return inquiry

    def answer(self, inquiry: Inquiry, options: Options) -> list[Answer]:
        query, words = inquiry.query, options.words
        if isinstance(query, WordsQuery):
            words = f"{query.text} {words}"
        options = replace(options, words=checked_words(words))
        self._senses.prepare(options.words, self._readers())
        if isinstance(query, ShapeQuery):
            with self._described(inquiry, options.by) as described:
                return shape_answers(query, described, options, self._senses)
        if not (readers := self._readers()):
            return []
        with ExitStack() as locks:
            for reader in readers:
                locks.enter_context(reader.store.consistent())
            if isinstance(query, WordsQuery):
                return [words_answer(query, readers, options, self._senses)]
            return [picture_answer(query, readers, options, self._senses)]

    def outcomes(self, inquiry: Inquiry, by: str) -> list[tuple[Reader, Outcome]]:
        """What each index's models make of a shape."""
        with self._described(inquiry, by) as described:
            return described

    @contextmanager
    def _described(self, inquiry: Inquiry, by: str) -> Iterator[list[tuple[Reader, Outcome]]]:
        """Meanwhile, each index is held as it is."""
        # An index may move to other models at any moment, and the query then has to follow.
        while True:
            self.begin(inquiry, by)
            for reader in self._readers():
                # faiss and the cache load while Blender works.
                reader.warm_up()
                models = _models_used(reader.store, by)
                if isinstance(pending := inquiry.outcomes.get(models), Future):
                    del inquiry.outcomes[models]
                    inquiry.outcomes[models] = self.wait_for(pending)
            with ExitStack() as locks:
                described = []
                for reader in (readers := self._readers()):
                    locks.enter_context(reader.store.consistent())
                    outcome = inquiry.outcomes.get(_models_used(reader.store, by))
                    if isinstance(outcome, Outcome):
                        described.append((reader, outcome))
                if len(described) == len(readers):
                    yield described
                    return

    def submit(self, job: Job) -> Future[Outcome]:
        self._pool = self._pool or LocalPool(Blender.find(self._blender), files=self._expected)
        return self._pool.submit(job)

    def wait_for(self, pending: Future[Outcome]) -> Outcome:
        while not wait([pending], _GRACE_SECONDS if self._is_warm else _GRACE_TO_START).done:
            if self._is_unwanted():
                self.close()
                raise Abandoned
        self._is_warm = True
        return pending.result()

    def _describe(
        self, query: ShapeQuery, inquiry: Inquiry, store: Store, by: str
    ) -> Outcome | Future[Outcome]:
        kinds = measure(by, index_models(store)).parts
        products = [*kinds, *(one for one in inquiry.extras if one != LOOK or SIGHTED in kinds)]
        # The views are those of the index's models, whichever descriptors the search goes by.
        needed = None if "views" in products else kinds
        if not isinstance(query, MeshQuery):
            known = _recall(query, store, inquiry.limits)
            if known and all(made.keys() >= set(products) for _, made in known.assets):
                return known
        recipe = Recipe.of(sound_models(store, needed), products)
        return self.submit(job_for(query, recipe, inquiry.limits, store))


def job_for(query: ShapeQuery, recipe: Recipe, limits: Limits, store: Store) -> Job:
    if isinstance(query, MeshQuery):
        return Job(
            "",
            recipe,
            limits,
            mesh=checked_mesh(query.vertices, query.triangles),
            is_whole=query.is_whole,
            hints=scene_hints(query.up),
        )
    file = as_file(query)
    return Job(
        str(file.path),
        recipe,
        limits,
        split=file.kind != "file",
        rules=_rules_for(file.path, store),
        only=file.name,
        only_kind=file.kind,
    )


def _rules_for(path: Path, store: Store) -> Rules:
    """Those of the file's library. A file from elsewhere follows those of all libraries."""
    libraries = list_libraries(store)
    own = library_of(libraries, path)
    return Rules.joined(library.state.rules for library in ([own] if own else libraries))


def _models_used(store: Store, by: str) -> tuple[str, ...]:
    with store.consistent():
        models = index_models(store)
    return tuple(models[kind].name for kind in measure(by, models).parts)


def _recall(query: FileQuery | StoredQuery, store: Store, limits: Limits) -> Outcome | None:
    """What the index already knows of the query, or why no worker could read it."""
    if isinstance(query, StoredQuery):
        with store.consistent():
            if id := current_id(store, query.entry):
                return Outcome.of(Reading([load_asset(store, id)]))
    file = as_file(query)
    version = _version_or_fault(file.path, store, limits)
    if isinstance(version, Fault):
        return Outcome(faults=[version])
    with store.consistent():
        known = recall_reading(store, file.path, version, None, _rules_for(file.path, store))
    assets = [
        asset
        for asset in (known[1].assets if known else [])
        if file.name is None
        or (asset.facts.kind, display_name(asset.facts.name, file.path.name))
        == (file.kind, file.name)
    ]
    return Outcome.of(Reading(assets)) if assets else None


def _version_or_fault(path: Path, store: Store, limits: Limits) -> Version | Fault:
    try:
        format_of(path)
        limits.check_file_size(path.stat().st_size)
        return current_version(store, path)
    except UnusableFileError as error:
        return Fault(str(error))
    except OSError as error:
        return Fault(cannot_be_opened(error))
