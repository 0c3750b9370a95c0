"""Searching an index with files."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ...core.assets import Fault, Reading, Version, version_of
from ...core.errors import LookalikeError, ModelError, UnusableFileError
from ...core.formats.formats import format_of
from ...core.index.files import recall_reading
from ...core.index.models import index_models, sound_models
from ...core.index.snapshots import Follower
from ...core.limits import Limits
from ...core.search.columns import Filters, display_name
from ...core.search.reader import Match, current_id, descriptor_kinds, load_thumbnail
from ..places import PathLike, absolute, asset_file, index_folder, listed
from ..process.launch import Blender, core_count
from ..workers.jobs import Job, Outcome, Recipe
from ..workers.pool import LocalPool

MAX_SHEET_TILES = 600
_MANY_COPIES = 50


@dataclass(frozen=True)
class Answer:
    """The matches for one asset of the `query` file, best first; or the file's `error`."""

    query: Path
    name: str
    results: list[Match] = field(default_factory=list)
    error: str = ""
    thumbnail: bytes = field(default=b"", repr=False)


@dataclass(frozen=True)
class _Query:
    """A file, and what it holds according to `models`."""

    path: Path
    models: dict[str, Path]
    reading: Reading | Future[Outcome]


class _Superseded(Exception):
    """The index has moved to other models since a query was begun."""


class Searcher:
    """An open index. It keeps its Blender warm between searches, so close it, or use `with`."""

    def __init__(self, index: PathLike | None = None, *, blender: PathLike | None = None) -> None:
        self._index = Follower(index_folder(index))
        self._blender = blender
        self._pool: LocalPool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._index.close()

    def search(
        self,
        files: PathLike | Iterable[PathLike],
        k: int = 10,
        *,
        by: str = "both",
        rerank: bool = True,
        filters: Filters | None = None,
        limits: Limits | None = None,
    ) -> Iterator[Answer]:
        """An answer for each asset of each file, in order."""
        if k < 1:
            raise LookalikeError("k must be at least 1")
        paths, limits = [asset_file(path) for path in listed(files)], limits or Limits()
        ahead: deque[_Query] = deque()

        def answer(query: _Query) -> list[Answer]:
            while True:
                # faiss and the cache load while Blender starts.
                self._index.reader().warm_up()
                with suppress(_Superseded):
                    return self._answer(query, k, by, rerank, filters or Filters())
                query = self._begin(query.path, by, limits, len(paths))

        # Files that the index does not know are read ahead, on all cores.
        for path in paths:
            ahead.append(self._begin(path, by, limits, len(paths)))
            if len(ahead) > 2 * core_count():
                yield from answer(ahead.popleft())
        while ahead:
            yield from answer(ahead.popleft())

    def thumbnail(self, match: Match) -> bytes:
        """A WebP picture of a result, or nothing if it has left the index since."""
        store = self._index.reader().store
        with store.consistent():
            return load_thumbnail(store, current_id(store, match))

    def save_sheet(self, answers: Iterable[Answer], out: PathLike) -> Path:
        """Draw each query beside its matches, as a PNG."""
        from ...core.pictures.pictures import Tile, results_sheet, save_png

        groups = [
            [Tile(answer.thumbnail, answer.name, answer.error or "query")]
            + [
                Tile(self.thumbnail(match), match.name, f"{match.score:.2f}  {match.path.name}")
                for match in answer.results
            ]
            for answer in answers
        ]
        if not 0 < sum(map(len, groups)) <= MAX_SHEET_TILES:
            raise LookalikeError(f"a sheet holds 1 to {MAX_SHEET_TILES} pictures; ask for fewer")
        return save_png(results_sheet(groups), absolute(out))

    def _begin(self, path: Path, by: str, limits: Limits, count: int) -> _Query:
        version = _version_or_fault(path, limits)
        store = self._index.reader().store
        with store.consistent():
            models = index_models(store)
            kinds = descriptor_kinds(by, models)
            if isinstance(version, Fault):
                return _Query(path, models, Reading(faults=[version]))
            if known := recall_reading(store, path, version, split=None):
                return _Query(path, models, known[1])
            recipe = Recipe.of(sound_models(store), [*kinds, "thumbnail"])
        self._pool = self._pool or LocalPool(Blender.find(self._blender), files=count)
        return _Query(path, models, self._pool.submit(Job(str(path), recipe, limits)))

    def _answer(
        self, query: _Query, k: int, by: str, rerank: bool, filters: Filters
    ) -> list[Answer]:
        path, reading = query.path, query.reading
        try:
            reading = reading if isinstance(reading, Reading) else reading.result().reading()
        except ModelError:
            # Its snapshot may have been retired, models and all, before a worker came to it.
            if index_models(self._index.reader().store) == query.models:
                raise
            raise _Superseded from None
        answers = [Answer(path, one.name or path.stem, error=one.reason) for one in reading.faults]
        reader = self._index.reader()
        with reader.store.consistent():
            if reader.store.setting("models") != {k: m.name for k, m in query.models.items()}:
                raise _Superseded
            for asset in reading.assets:
                found = reader.search(asset.descriptors, max(k, _MANY_COPIES), by, rerank, filters)
                name = display_name(asset.facts.name, path.name)
                results = _itself_first(found, path, name)[:k]
                answers.append(Answer(path, name, results, "", asset.thumbnail))
        return answers


def _version_or_fault(path: Path, limits: Limits) -> Version | Fault:
    try:
        format_of(path)
        limits.check_file_size(path.stat().st_size)
        return version_of(path)
    except UnusableFileError as error:
        return Fault(str(error))
    except OSError as error:
        return Fault(f"it cannot be opened: {error.strerror}")


def _itself_first(results: list[Match], path: Path, name: str) -> list[Match]:
    """Among equally good copies, the query's own entry leads."""
    return sorted(results, key=lambda match: (match.path, match.name) != (path, name))
