"""Answering searches from an index."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..errors import LookalikeError
from ..geometry.mesh import Array
from ..index.libraries import Library, list_libraries
from ..index.store import Store
from ..index.vectors import load_vectors
from .columns import Filters, display_name
from .ranking import SHORTLIST, rank

if TYPE_CHECKING:
    from .cache import SearchCache


@dataclass(frozen=True)
class Entry:
    """An asset in an index. See `Facts` for `kind`, `size`, `unit` and `y_up`."""

    id: int
    path: Path
    name: str
    kind: str
    library: Path
    catalog: str
    triangles: int
    size: tuple[float, float, float]
    unit: float
    y_up: bool


@dataclass(frozen=True)
class Match(Entry):
    """`score` is the pair's own similarity: 1 for the same shape, about 0 for unrelated ones."""

    score: float


class Reader:
    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def cache(self) -> "SearchCache":
        from .cache import SearchCache

        return SearchCache(self.store)

    def warm_up(self) -> None:
        with self.store.consistent():
            self.cache.refresh()

    def search(
        self,
        descriptors: dict[str, Array],
        k: int,
        by: str,
        rerank: bool,
        filters: Filters,
    ) -> list[Match]:
        """The best `k` of the assets that pass `filters`."""
        queries = {kind: descriptors[kind] for kind in descriptor_kinds(by, descriptors)}
        with self.store.consistent():
            self.cache.refresh()
            columns = self.cache.columns
            passing = columns.select(filters, list_libraries(self.store))
            count = min(max(k, SHORTLIST), int(np.count_nonzero(passing)))
            if count == 0:
                return []
            found = [
                self.cache.nearest(kind, query[None], count, passing)
                for kind, query in queries.items()
            ]
            ids = np.setdiff1d(np.concatenate(found), [-1])
            vectors = {kind: load_vectors(self.store, kind, ids) for kind in queries}
            order, scores = rank(queries, vectors, rerank)
            entries = load_entries(self.store, ids[order[:k]].tolist())
        return [
            Match(**vars(entry), score=round(float(score), 4))
            for entry, score in zip(entries, scores[order[:k]], strict=True)
        ]


def descriptor_kinds(by: str, available: Collection[str]) -> list[str]:
    if by != "both" and by not in available:
        raise LookalikeError(f"cannot search by '{by}'; choose from both, {', '.join(available)}")
    return list(available) if by == "both" else [by]


def load_entries(store: Store, ids: list[int]) -> list[Entry]:
    libraries = {library.id: library for library in list_libraries(store)}
    rows = store.sql.execute(
        "SELECT library, assets.id, files.path, name, kind, catalog_id, triangles, size_x, size_y, "
        "size_z, unit, y_up FROM json_each(?) AS wanted JOIN assets ON assets.id = wanted.value "
        "JOIN files ON files.id = file ORDER BY wanted.key",
        (str(ids),),
    )
    return [_entry(libraries[row[0]], row[1:]) for row in rows]


def current_id(store: Store, entry: Entry) -> int:
    """The id that an asset from an earlier state of the index has now, or 0 if it is gone."""
    ids = [one.id for one in list_libraries(store) if one.root == entry.library]
    path = entry.path.relative_to(entry.library).as_posix()
    row = store.sql.execute(
        "SELECT assets.id FROM files JOIN assets ON file = files.id "
        "WHERE library = ? AND path = ? AND kind = ? AND name IN (?, '')",
        (min(ids, default=0), path, entry.kind, entry.name),
    ).fetchone()
    return int(row[0]) if row else 0


def load_thumbnail(store: Store, asset: int) -> bytes:
    """A WebP image, or nothing if the asset has gone since it was found."""
    row = store.sql.execute("SELECT image FROM thumbnails WHERE asset = ?", (asset,)).fetchone()
    return row[0] if row else b""


def load_members(store: Store, asset: int) -> list[str]:
    row = store.sql.execute("SELECT members FROM assets WHERE id = ?", (asset,)).fetchone()
    return list(json.loads(row[0])) if row else []


def _entry(library: Library, row: tuple) -> Entry:
    id, path, name, kind, catalog_id, triangles, x, y, z, unit, y_up = row
    return Entry(
        id=id,
        path=library.root / path,
        name=display_name(name, path),
        kind=kind,
        library=library.root,
        catalog=library.state.catalogs.get(catalog_id, ""),
        triangles=triangles,
        size=(x, y, z),
        unit=unit,
        y_up=bool(y_up),
    )
