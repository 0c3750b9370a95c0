"""The `search` job: the assets that are like some files, meshes, pictures or words."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

from ...core.descriptors.table import DEFAULT
from ...core.errors import LookalikeError
from ...core.index.files import all_dependencies, load_thumbnail
from ...core.limits import Limits
from ...core.outputs import check_output
from ...core.search.queries import (
    OTHER_PICTURE_SUFFIXES,
    PICTURE_SUFFIXES,
    Entry,
    FileQuery,
    Filters,
    Match,
    Options,
    PictureQuery,
    Query,
    StoredQuery,
    WordsQuery,
)
from ...core.search.reader import Follower, Reader, current_id
from ..places import PathLike, absolute, asset_file, index_folder, listed
from ..process.launch import core_count
from .search_answers import Answer
from .search_engine import Engine, Inquiry

MAX_SHEET_TILES = 600

Asked = PathLike | Query | Entry


class Searcher:
    """Open indexes. It keeps its Blender warm between searches, so close it, or use `with`."""

    def __init__(
        self, index: PathLike | Iterable[PathLike] | None = None, *, blender: PathLike | None = None
    ) -> None:
        if not (folders := listed("" if index is None else index)):
            raise LookalikeError("the list of indexes to search is empty")
        self._indexes = [Follower(index_folder(one)) for one in folders]
        self._engine = Engine(self._readers, blender)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()
        for index in self._indexes:
            index.close()

    def search(
        self,
        files: Asked | Iterable[Asked] = (),
        k: int = 10,
        *,
        words: str | Iterable[str] = (),
        by: str = DEFAULT,
        rerank: bool = True,
        filters: Filters | None = None,
        fold: bool = False,
        limits: Limits | None = None,
    ) -> Iterator[Answer]:
        """An answer for each asset of each query, in order.

        Without `files`, each of the `words` is a query. With them, the words steer each.
        """
        texts = listed(words)
        queries = list(map(_query, [files] if isinstance(files, Asked) else files))
        options = Options(k, by, rerank, filters or Filters(), fold)
        if queries:
            options = replace(options, words=" ".join(texts))
        queries = queries or [WordsQuery(text) for text in texts]
        self._engine.expect(len(queries))
        # Queries that the indexes do not know are described ahead, on all cores.
        ahead: deque[Inquiry] = deque()
        for query in queries:
            ahead.append(self._engine.begin(Inquiry(query, limits or Limits(), ["thumbnail"]), by))
            if len(ahead) > 2 * core_count():
                yield from self._engine.answer(ahead.popleft(), options)
        while ahead:
            yield from self._engine.answer(ahead.popleft(), options)

    def thumbnail(self, match: Match) -> bytes:
        """A WebP picture of a result, or nothing if it has left the index since."""
        for reader in self._readers():
            with reader.store.consistent():
                if id := current_id(reader.store, match):
                    return load_thumbnail(reader.store, id)
        return b""

    def check_sheet(self, out: PathLike) -> Path:
        """Even an earlier sheet is not replaced once an asset uses it."""
        sheet = check_output(absolute(out), ".png")
        if not sheet.exists():
            return sheet
        for reader in self._readers():
            for user, need in all_dependencies(reader.store):
                if need == sheet:
                    raise LookalikeError(f"{sheet} is a texture of {user}; choose another name")
        return sheet

    def save_sheet(self, answers: Iterable[Answer], out: PathLike) -> Path:
        """Draw each query beside its matches, as a PNG."""
        from ...core.pictures.pictures import Tile, results_sheet, save_png

        groups = [
            [Tile(answer.thumbnail, answer.name, answer.error or _caption(answer))]
            + [
                Tile(self.thumbnail(match), match.name, f"{match.score:.2f}  {match.path.name}")
                for match in answer.results
            ]
            for answer in answers
        ]
        if not 0 < sum(map(len, groups)) <= MAX_SHEET_TILES:
            raise LookalikeError(f"a sheet holds 1 to {MAX_SHEET_TILES} pictures; ask for fewer")
        return save_png(results_sheet(groups), self.check_sheet(out))

    def _readers(self) -> list[Reader]:
        return [index.reader() for index in self._indexes]


def _caption(answer: Answer) -> str:
    return "nothing matches well" if answer.is_weak else "query"


def _query(asked: Asked) -> Query:
    if isinstance(asked, PathLike):
        path = asset_file(asked)
        is_picture = path.suffix.lower() in PICTURE_SUFFIXES + OTHER_PICTURE_SUFFIXES
        return PictureQuery(path) if is_picture else FileQuery(path)
    return StoredQuery(asked) if isinstance(asked, Entry) else asked
