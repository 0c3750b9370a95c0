"""The facts that searches filter on, as arrays with a row an asset."""

import re
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import UnknownFilterError
from ..geometry.mesh import Array
from ..index.absences import folders_above
from ..index.libraries import Library, list_libraries
from ..index.scan import is_within
from ..index.spelling import fold
from ..index.store import Store
from .queries import Filters
from .wording import named

_SUGGESTED = 5


def _empty(kind: type) -> Callable[[], Array]:
    return partial(np.zeros, 0, kind)


@dataclass
class Columns:
    """`ids` ascend."""

    ids: Array = field(default_factory=_empty(np.int64))
    alive: Array = field(default_factory=_empty(bool))
    libraries: Array = field(default_factory=_empty(np.int32))
    catalogs: Array = field(default_factory=_empty(np.uint32))
    triangles: Array = field(default_factory=_empty(np.int32))
    sizes: Array = field(default_factory=_empty(np.float32))

    def arrays(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    @property
    def last_id(self) -> int:
        return int(self.ids[-1]) if len(self.ids) else 0

    def caught_up(self, store: Store) -> "Columns":
        """These columns, with what has been added to and removed from the store since."""
        rows = store.sql.execute(
            "SELECT assets.id, library, catalog_id, triangles, max(size_x, size_y, size_z) "
            "FROM assets JOIN files ON files.id = file WHERE assets.id > ? ORDER BY 1",
            (self.last_id,),
        )
        columns = self
        while batch := rows.fetchmany(200_000):
            ids, libraries, catalogs, triangles, sizes = zip(*batch, strict=True)
            added: list[Any] = [
                ids,
                [True] * len(ids),
                libraries,
                list(map(_code, catalogs)),
                triangles,
                sizes,
            ]
            pairs = zip(columns.arrays().values(), added, strict=True)
            columns = Columns(*(np.append(old, np.array(new, old.dtype)) for old, new in pairs))
        if removed := [id for (id,) in store.sql.execute("SELECT asset FROM removed")]:
            columns.alive = columns.alive & ~np.isin(columns.ids, removed)
        return columns

    def select(self, filters: Filters, store: Store) -> Array:
        """(n,) true for the assets that pass. Call it within `Store.consistent`."""
        libraries = list_libraries(store)
        passing = self.alive & (self.triangles >= filters.min_triangles)
        passing &= self.triangles <= min(filters.max_triangles, 2**31 - 1)
        passing &= self.sizes >= np.float32(filters.min_size * (1 - 1e-6))
        passing &= self.sizes <= np.float32(filters.max_size * (1 + 1e-6))
        if filters.library:
            passing &= np.isin(self.libraries, _library_ids(filters.library, libraries))
        if filters.catalog:
            passing &= np.isin(self.catalogs, _catalog_codes(filters.catalog, libraries))
        if filters.name.strip():
            passing &= named(store, filters.name, self.ids)
        return passing


def _code(catalog_id: str) -> int:
    return zlib.crc32(catalog_id.encode())


def is_library(library: Library, wanted: str) -> bool:
    """`wanted` is its folder, or that folder's name."""
    root = library.root
    return fold(root.name) == fold(wanted) or root == Path(wanted).expanduser().resolve()


def _library_ids(wanted: str, libraries: list[Library]) -> list[int]:
    ids = [one.id for one in libraries if is_library(one, wanted)]
    if not ids:
        raise unknown("library", wanted, [str(library.root) for library in libraries])
    return ids


def _catalog_codes(wanted: str, libraries: list[Library]) -> list[int]:
    paths = [item for library in libraries for item in library.state.catalogs.items()]
    codes = [_code(id) for id, path in paths if is_within(fold(path), fold(wanted).strip("/"))]
    if not codes:
        levels = {level for _, path in paths for level in (path, *folders_above(path))}
        raise unknown("catalog", wanted, levels - {""})
    return codes


def unknown(what: str, wanted: str, paths: Collection[str]) -> UnknownFilterError:
    """The error for a mistyped path, which names the nearest real ones."""

    def likeness(path: str) -> float:
        forms = (path, re.split(r"[/\\]", path)[-1])
        return max(SequenceMatcher(None, fold(wanted), fold(form)).ratio() for form in forms)

    nearest = sorted(sorted(paths), key=likeness, reverse=True)[:_SUGGESTED]
    advice = f"; the nearest are: {', '.join(nearest)}" if nearest else ", nor any other"
    return UnknownFilterError(f"the index has no {what} '{wanted}'{advice}")
