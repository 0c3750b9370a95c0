"""The facts that searches filter on, as arrays with a row an asset."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from difflib import SequenceMatcher
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..assets import display_name
from ..errors import UnknownFilterError
from ..geometry.mesh import Array
from ..index.absences import folders_above
from ..index.libraries import Library
from ..index.scan import is_within
from ..index.store import Store
from .queries import Filters

_SUGGESTED = 5


def _empty(kind: type) -> Callable[[], Array]:
    return partial(np.zeros, 0, kind)


@dataclass
class Columns:
    """`ids` ascend. `names` holds the folded names as UTF-8, each ended by a line break."""

    ids: Array = field(default_factory=_empty(np.int64))
    alive: Array = field(default_factory=_empty(bool))
    libraries: Array = field(default_factory=_empty(np.int32))
    catalogs: Array = field(default_factory=_empty(np.uint32))
    triangles: Array = field(default_factory=_empty(np.int32))
    sizes: Array = field(default_factory=_empty(np.float32))
    names: Array = field(default_factory=_empty(np.uint8))

    def arrays(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    @property
    def last_id(self) -> int:
        return int(self.ids[-1]) if len(self.ids) else 0

    def caught_up(self, store: Store) -> "Columns":
        """These columns, with what has been added to and removed from the store since."""
        rows = store.sql.execute(
            "SELECT assets.id, library, catalog_id, triangles, max(size_x, size_y, size_z), "
            "name, path FROM assets JOIN files ON files.id = file WHERE assets.id > ? ORDER BY 1",
            (self.last_id,),
        )
        columns = self
        while batch := rows.fetchmany(200_000):
            ids, libraries, catalogs, triangles, sizes, names, paths = zip(*batch, strict=True)
            text = "".join(
                _fold(display_name(*pair)) + "\n" for pair in zip(names, paths, strict=True)
            )
            added: list[Any] = [
                ids,
                [True] * len(ids),
                libraries,
                list(map(_code, catalogs)),
                triangles,
                sizes,
            ]
            added.append(np.frombuffer(text.encode(), np.uint8))
            pairs = zip(columns.arrays().values(), added, strict=True)
            columns = Columns(*(np.append(old, np.array(new, old.dtype)) for old, new in pairs))
        if removed := [id for (id,) in store.sql.execute("SELECT asset FROM removed")]:
            columns.alive = columns.alive & ~np.isin(columns.ids, removed)
        return columns

    def select(self, filters: Filters, libraries: list[Library]) -> Array:
        """(n,) true for the assets that pass."""
        passing = self.alive & (self.triangles >= filters.min_triangles)
        passing &= self.triangles <= min(filters.max_triangles, 2**31 - 1)
        passing &= self.sizes >= np.float32(filters.min_size * (1 - 1e-6))
        passing &= self.sizes <= np.float32(filters.max_size * (1 + 1e-6))
        if filters.library:
            passing &= np.isin(self.libraries, _library_ids(filters.library, libraries))
        if filters.catalog:
            passing &= np.isin(self.catalogs, _catalog_codes(filters.catalog, libraries))
        for word in _fold(filters.name).split():
            passing &= self._naming(word.encode())
        return passing

    @cached_property
    def _naming(self) -> Callable[[bytes], Array]:
        """A filter stays set for many searches."""
        return lru_cache(8)(self._find_word)

    def _find_word(self, word: bytes) -> Array:
        starts = np.flatnonzero(self.names[: max(0, len(self.names) - len(word))] == word[0])
        for offset, letter in enumerate(word[1:], 1):
            starts = starts[self.names[starts + offset] == letter]
        found = np.zeros(len(self.ids), bool)
        found[np.searchsorted(self._name_ends, starts)] = True
        return found

    @cached_property
    def _name_ends(self) -> Array:
        return np.flatnonzero(self.names == ord("\n"))


def _fold(text: str) -> str:
    """Without case, accents or line breaks."""
    return re.sub(r"[\u0300-\u036f\n]", "", unicodedata.normalize("NFKD", text)).casefold()


def _code(catalog_id: str) -> int:
    return zlib.crc32(catalog_id.encode())


def _library_ids(wanted: str, libraries: list[Library]) -> list[int]:
    folder = Path(wanted).expanduser().resolve()
    ids = [
        one.id for one in libraries if one.root == folder or _fold(one.root.name) == _fold(wanted)
    ]
    if not ids:
        raise unknown("library", wanted, [str(library.root) for library in libraries])
    return ids


def _catalog_codes(wanted: str, libraries: list[Library]) -> list[int]:
    paths = [item for library in libraries for item in library.state.catalogs.items()]
    codes = [_code(id) for id, path in paths if is_within(_fold(path), _fold(wanted).strip("/"))]
    if not codes:
        levels = {level for _, path in paths for level in (path, *folders_above(path))}
        raise unknown("catalog", wanted, levels - {""})
    return codes


def unknown(what: str, wanted: str, paths: Collection[str]) -> UnknownFilterError:
    """The error for a mistyped path, which names the nearest real ones."""

    def likeness(path: str) -> float:
        forms = (path, re.split(r"[/\\]", path)[-1])
        return max(SequenceMatcher(None, _fold(wanted), _fold(form)).ratio() for form in forms)

    nearest = sorted(sorted(paths), key=likeness, reverse=True)[:_SUGGESTED]
    advice = f"the nearest are: {', '.join(nearest)}" if nearest else "it has none"
    return UnknownFilterError(f"the index has no {what} '{wanted}'; {advice}")
