"""faiss indexes and filter columns: a cache of the store, saved beside it and rebuilt at need."""

import math
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from ..descriptors.table import LOOK, SIGHTED, of_single
from ..geometry.mesh import Array
from ..index.cache_files import checksums, has_checksums, is_intact, newest_asset
from ..index.folder import cache_files
from ..index.store import Store
from ..index.vectors import load_vectors, stack_vectors
from .columns import Columns
from .padding import index_of_width, is_clustered, padded, rows_of_width

# From this many assets on, vectors are clustered and kept as bytes.
CLUSTER_FROM = 50_000
# A clustered search looks at about this many vectors that pass the filters.
_SCANNED = 25_000
_BATCH = 20_000


class SearchCache:
    """An asset may have 0, 1 or 2 vectors in a faiss index. `_rows` maps each to its asset."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._token: str | None = ""
        self._models: dict[str, str] = store.setting("models")
        self._clear()

    def _clear(self) -> None:
        self.columns = Columns()
        self._vectors: dict[str, Any] = {}
        self._rows: dict[str, Array] = {}
        # Without padding, as they are saved.
        self._widths: dict[str, int] = {}

    def refresh(self) -> None:
        """Catch up with the store. Call it within `Store.consistent`."""
        token, models = self._store.setting("cache"), self._store.setting("models")
        if (token, models) != (self._token, self._models):
            self._token, self._models = token, models
            self._load()
        known = self.columns.last_id
        self.columns = self.columns.caught_up(self._store)
        if self.columns.last_id > known:
            for kind in self._kinds():
                self._add_vectors(kind, known)

    def described(self, kind: str, passing: Array) -> Array:
        """The ids of the passing assets, once for each vector of this kind that they have."""
        rows = self._rows.get(kind, np.zeros(0, int))
        return self.columns.ids[rows[passing[rows]]]

    def nearest(
        self, kind: str, queries: Array, count: int, passing: Array, scanned: int = _SCANNED
    ) -> Array:
        """(q, count) ids of the passing assets closest to each query; -1 where none is left."""
        own_rows = self._rows.get(kind, np.zeros(0, int))
        passing = passing.take(own_rows)
        if not (passed := np.count_nonzero(passing)):
            return np.full((len(queries), count), -1)
        index = self._vectors[kind]
        bits = np.packbits(passing, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        if is_clustered(index):
            share = max(scanned, 20 * count) / passed
            probes = min(index.nlist, math.ceil(index.nlist * share))
            options = faiss.SearchParametersIVF(sel=selector, nprobe=probes)
        else:
            options = faiss.SearchParameters(sel=selector)
        _, rows = index.search(rows_of_width(queries, index.d), count, params=options)
        return np.where(rows >= 0, self.columns.ids[own_rows[rows]], -1)

    def save(self) -> None:
        """Write a cache of the whole store, and retire older ones. Only for the index's writer."""
        with self._store.consistent():
            # A cache without checksums may be damaged, so it is built anew and not loaded.
            if not has_checksums(self._store):
                self._token = self._store.setting("cache")
            self.refresh()
            if self._has_outgrown():
                self._clear()
                self.refresh()
        self._token = uuid.uuid4().hex
        for kind, index in self._vectors.items():
            # Python opens the file because faiss cannot open non-ASCII paths on Windows.
            with self._path(f"{kind}.faiss").open("wb") as file:
                unpadded = index_of_width(index, self._widths[kind])
                faiss.write_index(unpadded, faiss.PyCallbackIOWriter(file.write))
        rows = {
            f"rows of {kind}": self._rows.get(kind, np.zeros(0, np.int32)) for kind in self._kinds()
        }
        arrays: dict[str, Any] = self.columns.arrays() | rows
        np.savez(self._path("columns.npz"), **arrays)
        with self._store.sql:
            self._store.set_setting("cache", self._token)
            self._store.set_setting("cache checksums", checksums(self._store))
            self._store.set_setting("cached up to", newest_asset(self._store))
            self._store.sql.execute("DELETE FROM removed")
        for old in cache_files(self._store.folder):
            if self._token not in old.name:
                with suppress(PermissionError):  # Windows, while a reader is loading it.
                    old.unlink()

    def _kinds(self) -> list[str]:
        return [*self._models, LOOK] if SIGHTED in self._models else list(self._models)

    def _path(self, name: str) -> Path:
        return self._store.folder / f"cache-{self._token}-{name}"

    def _load(self) -> None:
        self._clear()
        # A cache without checksums is used only if building it again would take long.
        if has_checksums(self._store):
            if not is_intact(self._store):
                return
        elif self._store.count_assets() < CLUSTER_FROM:
            return
        # Whatever is wrong with a cache, the remedy is the same: build it again from the store.
        with suppress(OSError, RuntimeError, ValueError, EOFError, MemoryError, zipfile.BadZipFile):
            with np.load(self._path("columns.npz")) as saved:
                # Up to format 2, the names were among the columns.
                arrays = {name: saved[name] for name in saved if name != "names"}
            every_row = np.arange(len(arrays["ids"]), dtype=np.int32)
            vectors, rows, widths = {}, {}, {}
            # Padding makes a copy. With the looks first, which are widest, the peak stays low.
            for kind in reversed(self._kinds()):
                rows[kind] = arrays.pop(f"rows of {kind}", every_row)
                if len(rows[kind]):
                    with self._path(f"{kind}.faiss").open("rb") as file:
                        vectors[kind] = faiss.read_index(faiss.PyCallbackIOReader(file.read))
                    widths[kind] = vectors[kind].d
                    vectors[kind] = padded(vectors[kind])
            if all(index.ntotal == len(rows[kind]) for kind, index in vectors.items()):
                self.columns, self._vectors, self._rows = Columns(**arrays), vectors, rows
                self._widths = widths

    def _has_outgrown(self) -> bool:
        living = np.count_nonzero(self.columns.alive)
        too_coarse = any(
            index.ntotal >= CLUSTER_FROM
            and getattr(index, "nlist", 0) < math.isqrt(index.ntotal) / 2
            for index in self._vectors.values()
        )
        return too_coarse or bool(living < 0.75 * len(self.columns.ids))

    def _add_vectors(self, kind: str, after: int) -> None:
        rows = self._store.sql.execute(
            "SELECT asset, vector FROM descriptors WHERE asset > ? AND kind IN (?, ?)",
            (after, kind, of_single(kind)),
        )
        places = [self._rows.get(kind, np.zeros(0, np.int32))]
        while batch := rows.fetchmany(_BATCH):
            ids, vectors = stack_vectors(batch)
            if kind not in self._vectors:
                self._widths[kind] = vectors.shape[1]
                self._vectors[kind] = padded(self._new_index(kind, vectors.shape[1]))
            index = self._vectors[kind]
            index.add(rows_of_width(vectors, index.d))
            places.append(np.searchsorted(self.columns.ids, ids).astype(np.int32))
        self._rows[kind] = np.concatenate(places)

    def _new_index(self, kind: str, width: int) -> Any:
        rows = self._store.sql.execute("SELECT asset FROM descriptors WHERE kind = ?", (kind,))
        ids = np.fromiter((id for (id,) in rows), np.int64)
        if len(ids) < CLUSTER_FROM:
            return faiss.IndexFlatL2(width)
        clusters = math.isqrt(len(ids))
        index = faiss.index_factory(width, f"IVF{clusters},SQ8")
        sample = np.random.default_rng(0).permutation(ids)[: 40 * clusters]
        index.train(load_vectors(self._store, kind, np.sort(sample)))
        return index
