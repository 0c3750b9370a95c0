"""Searching an index with files."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..core.assets import Reading, version_of
from ..core.errors import LookalikeError, UnusableFileError
from ..core.formats import format_of
from ..core.index.columns import Filters, display_name
from ..core.index.files import recall_reading
from ..core.index.models import index_models
from ..core.index.reader import Match, Reader, descriptor_kinds, load_thumbnail
from ..core.index.snapshots import Follower
from ..core.index.store import Store
from ..core.limits import Limits
from .jobs import Job, Recipe
from .launch import Blender, core_count
from .places import PathLike, absolute, absolute_all, index_folder
from .pool import LocalPool
from .supervisor import Outcome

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
        reader = self._index.reader()
        kinds = descriptor_kinds(by, index_models(reader.store))
        for path, reading in self._read(reader, absolute_all(files), kinds, limits or Limits()):
            if reading.failure:
                yield Answer(path, path.stem, error=reading.failure)
            for asset in reading.assets:
                results = reader.search(
                    asset.descriptors, max(k, _MANY_COPIES), by, rerank, filters or Filters()
                )
                name = display_name(asset.facts.name, path.name)
                yield Answer(
                    path, name, _itself_first(results, path, name)[:k], "", asset.thumbnail
                )

    def thumbnail(self, match: Match) -> bytes:
        """A WebP picture of a result."""
        return load_thumbnail(self._index.reader().store, match.id)

    def save_sheet(self, answers: Iterable[Answer], out: PathLike) -> Path:
        """Draw each query beside its matches, as a PNG."""
        from ..core.pictures import Tile, results_sheet, save_png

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

    def _read(
        self, reader: Reader, paths: list[Path], kinds: list[str], limits: Limits
    ) -> Iterator[tuple[Path, Reading]]:
        """Readings in order. Files that the index does not know are read ahead, on all cores."""
        recipe = Recipe.of(index_models(reader.store), [*kinds, "thumbnail"])
        ahead: deque[tuple[Path, Reading | Future[Outcome]]] = deque()

        def take() -> tuple[Path, Reading]:
            path, pending = ahead.popleft()
            return path, pending if isinstance(pending, Reading) else pending.result().reading()

        for path in paths:
            known = _recall(reader.store, path, limits)
            if not known and not self._pool:
                self._pool = LocalPool(Blender.find(self._blender), files=len(paths))
            ahead.append((path, known or self._submit(Job(str(path), recipe, limits))))
            if len(ahead) > 2 * core_count():
                yield take()
        # faiss and the cache load while Blender starts.
        reader.warm_up()
        while ahead:
            yield take()

    def _submit(self, job: Job) -> Future[Outcome]:
        assert self._pool
        return self._pool.submit(job)


def _recall(store: Store, path: Path, limits: Limits) -> Reading | None:
    try:
        format_of(path)
        limits.check_file_size(path.stat().st_size)
        version = version_of(path)
    except UnusableFileError as error:
        return Reading(failure=str(error))
    except OSError as error:
        return Reading(failure=f"it cannot be opened: {error.strerror}")
    with store.consistent():
        known = recall_reading(store, path, version, split=None)
    return known[1] if known else None


def _itself_first(results: list[Match], path: Path, name: str) -> list[Match]:
    """Among equally good copies, the query's own entry leads."""
    return sorted(results, key=lambda match: (match.path, match.name) != (path, name))
