"""Answering searches from an index."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..assets import display_name
from ..choosing.rules import LeftOut
from ..descriptors.table import of_single
from ..errors import IndexFolderError
from ..files import is_storable
from ..geometry.mesh import Array
from ..index import cache_files
from ..index.folder import DATABASE, POINTER
from ..index.libraries import Library, library_of, list_libraries
from ..index.store import Store, read_store
from ..index.tags import UserTags, all_user_tags, user_tags
from ..index.vectors import load_vectors
from .queries import Entry, Filters
from .ranking import Vectors

if TYPE_CHECKING:
    from .cache import SearchCache

_ENTRIES_KEPT = 20_000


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

    def shortlist(self, query: Vectors, count: int, filters: Filters) -> tuple[Array, Vectors]:
        """See `Source`. Call it within `Store.consistent`."""
        ids = self.nearest(query.items(), count, self.passing(filters))
        return ids, self.vectors(query, ids)

    def passing(self, filters: Filters) -> Array:
        """For each row of the cache's columns, whether its asset passes."""
        self.cache.refresh()
        return self.cache.columns.select(filters, self.store)

    def nearest(self, wanted: Iterable[tuple[str, Array]], count: int, passing: Array) -> Array:
        """The ascending ids of at least the `count` nearest to each vector of a descriptor."""
        # Scoring them all is then quicker than choosing.
        if np.count_nonzero(passing) <= 2 * count:
            found = [self.cache.described(kind, passing) for kind, _ in wanted]
        else:
            found = [self.cache.nearest(kind, one[None], count, passing)[0] for kind, one in wanted]
        ids = np.concatenate([np.zeros(0, np.int64), *found])
        return np.unique(ids[ids >= 0])

    def vectors(self, query: Vectors, ids: Array) -> Vectors:
        vectors = {kind: self._rows(kind, ids, len(query[kind])) for kind in query}
        # An asset that is several copies of a shape counts as that shape, if it scores better so.
        lead, wanted = next(iter(query.items()))
        singles = self._rows(of_single(lead), ids, len(wanted))
        nearer = np.flatnonzero(singles @ wanted > vectors[lead] @ wanted)
        if not len(nearer):
            return vectors
        for kind in query:
            rows = vectors[kind] = vectors[kind].copy()
            rows[nearer] = load_vectors(self.store, of_single(kind), ids[nearer], len(query[kind]))
        return vectors

    def _rows(self, kind: str, ids: Array, width: int) -> Array:
        """In a small library, or with a large `k`, every query has the same shortlist."""
        load = partial(load_vectors, self.store, kind, ids, width)
        return self.store.remembered(f"rows of {kind}", (ids.tobytes(), width), load)


class Follower:
    """A reader of an index folder that moves on to each newly published snapshot.

    A reader is good only until the next is asked for.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pointer = self._read_pointer()
        self._reader = Reader(read_store(folder))

    def reader(self) -> Reader:
        if (pointer := self._read_pointer()) != self._pointer:
            # A share that is down, or a copy that is half synced, leaves the open snapshot in use.
            with suppress(IndexFolderError):
                previous, self._reader = self._reader, Reader(read_store(self.folder))
                previous.store.close()
                self._pointer = pointer
        return self._reader

    def close(self) -> None:
        self._reader.store.close()

    def _read_pointer(self) -> object:
        # A working index that was repaired, or deleted and made anew, is another file.
        with suppress(OSError):
            return (self.folder / DATABASE).stat().st_ino
        with suppress(OSError):
            return (self.folder / POINTER).read_bytes()
        return None


def save_cache(store: Store) -> None:
    """Rewrite the cache if it is missing, damaged or behind. Otherwise faiss is not even loaded."""
    if not cache_files.is_up_to_date(store):
        Reader(store).cache.save()


def load_entries(store: Store, ids: list[int]) -> list[Entry]:
    libraries = {library.id: library for library in list_libraries(store)}
    # A batch of queries finds the same assets again and again.
    known: dict[int, Entry] = store.remembered("entries", (libraries, all_user_tags(store)), dict)
    if len(known) > _ENTRIES_KEPT:
        known.clear()
    rows = store.sql.execute(
        "SELECT library, assets.id, assets.key, files.path, name, kind, catalog_id, triangles, "
        "size_x, size_y, size_z, unit, y_up, left_out, tags, description "
        "FROM json_each(?) AS wanted "
        "CROSS JOIN assets ON assets.id = wanted.value CROSS JOIN files ON files.id = file",
        (str([id for id in ids if id not in known]),),
    ).fetchall()
    edits = user_tags(store, [row[2] for row in rows])
    known |= {row[1]: _entry(libraries[row[0]], edits[row[2]], row[1:]) for row in rows}
    return [known[id] for id in ids if id in known]


def current_id(store: Store, entry: Entry) -> int:
    """The id that an asset from an earlier state of the index has now, or 0 if it is gone."""
    # In format 1 a key is computed from the path, and has no index.
    if store.format > 1:
        row = store.sql.execute("SELECT id FROM assets WHERE key = ?", (entry.key,)).fetchone()
        if row:
            return int(row[0])
    ids = [one.id for one in list_libraries(store) if one.root == entry.library]
    path = entry.path.relative_to(entry.library).as_posix()
    row = store.sql.execute(
        "SELECT assets.id FROM files JOIN assets ON file = files.id "
        "WHERE library = ? AND path = ? AND kind = ? AND name IN (?, '')",
        (min(ids, default=0), path, entry.kind, entry.name),
    ).fetchone()
    return int(row[0]) if row else 0


def ids_in_file(store: Store, path: Path) -> list[int]:
    """Links are followed only as far as it takes: an indexed link has assets of its own."""
    libraries = list_libraries(store)
    for form in (path, path.parent.resolve() / path.name, path.resolve()):
        if (library := library_of(libraries, form)) and is_storable(str(form)):
            rows = store.sql.execute(
                "SELECT assets.id FROM files JOIN assets ON file = files.id "
                "WHERE library = ? AND path = ? ORDER BY name",
                (library.id, library.relative(form)),
            ).fetchall()
            if rows:
                return [id for (id,) in rows]
    return []


def load_members(store: Store, asset: int) -> list[str]:
    row = store.sql.execute("SELECT members FROM assets WHERE id = ?", (asset,)).fetchone()
    return list(json.loads(row[0])) if row else []


def _entry(library: Library, edits: UserTags, row: tuple) -> Entry:
    id, key, path, name, kind, catalog_id, triangles, x, y, z, unit, y_up, *notes = row
    left_out, tags, description = notes
    return Entry(
        id=id,
        key=key,
        path=library.root / path,
        name=display_name(name, path),
        kind=kind,
        library=library.root,
        catalog=library.state.catalogs.get(catalog_id, ""),
        triangles=triangles,
        size=(x, y, z),
        unit=unit,
        y_up=bool(y_up),
        left_out=tuple(LeftOut(*pair) for pair in json.loads(left_out)),
        tags=edits.applied_to(json.loads(tags)),
        description=description,
    )
