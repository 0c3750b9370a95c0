"""The `duplicates` job. Every pair is confirmed on the files as they are now."""

import tempfile
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..core.cached import Cached
from ..core.congruence import Shape, are_near, are_same
from ..core.index.columns import display_name
from ..core.index.duplicates import Groups, Pair, similar_pairs
from ..core.index.files import asset_dependencies
from ..core.index.reader import Entry, Reader, load_entries, load_members, load_thumbnail
from ..core.index.store import Store, read_store
from ..core.index.summary import Failure
from ..core.limits import Limits
from ..core.mesh import Mesh
from .dataset_cache import cache_products
from .indexing import Progress
from .jobs import Job, Recipe
from .launch import Blender
from .places import PathLike, index_folder
from .pool import LocalPool, Pool


@dataclass(frozen=True)
class Group:
    """`tier` is "exact" or "near". A near group has one asset from each exact group in it."""

    tier: str
    assets: list[Entry]
    thumbnails: list[bytes] = field(repr=False)


@dataclass(frozen=True)
class DuplicateReport:
    groups: list[Group]
    failed: list[Failure]


def find_duplicates(
    index: PathLike | None = None,
    *,
    near: bool = False,
    jobs: int | None = None,
    blender: PathLike | None = None,
    limits: Limits | None = None,
    progress: Progress = lambda done, total: None,
) -> DuplicateReport:
    """Groups of assets with the same geometry, and with `near` those that are almost the same."""
    with (
        closing(read_store(index_folder(index))) as store,
        closing(LocalPool(Blender.find(blender), jobs)) as pool,
        tempfile.TemporaryDirectory() as folder,
    ):
        reader = Reader(store)
        shapes = _Shapes(reader, pool, Path(folder), limits or Limits(), progress)
        exact = Groups(lambda one, other: are_same(shapes.get(one), shapes.get(other)))
        # Many copies crowd out each other's other neighbours, so look again without them.
        while shapes.compare(similar_pairs(reader, exact.followers() | shapes.unusable), exact):
            pass
        close = Groups(lambda one, other: are_near(shapes.get(one), shapes.get(other)))
        if near:
            shapes.compare(similar_pairs(reader, exact.followers() | shapes.unusable), close)
        groups = []
        for tier, found in (("exact", exact), ("near", close)):
            listed = (
                _independent(store, [shapes.entries[id] for id in ids])
                for ids in found.members.values()
            )
            for entries in sorted(
                listed, key=lambda entries: [(one.path, one.name) for one in entries]
            ):
                if len(entries) > 1:
                    groups.append(
                        Group(tier, entries, [load_thumbnail(store, one.id) for one in entries])
                    )
    return DuplicateReport(groups, [Failure(*item) for item in sorted(shapes.failures.items())])


class _Shapes:
    """The geometry of the assets that are in some pair, read once and kept on disk."""

    def __init__(
        self, reader: Reader, pool: Pool, folder: Path, limits: Limits, progress: Progress
    ):
        self._reader, self._pool, self._folder = reader, pool, folder
        self._limits, self._progress = limits, progress
        self._cached: dict[int, Cached] = {}
        self.entries: dict[int, Entry] = {}
        self.unusable: set[int] = set()
        self.failures: dict[Path, str] = {}
        self.get = lru_cache(16)(self._load)

    def compare(self, pairs: list[Pair], groups: Groups) -> bool:
        """True if any groups were joined."""
        self._fetch({id for pair in pairs for id in pair} - self.entries.keys())
        joined = False
        for done, pair in enumerate(pairs, 1):
            if all(id in self._cached for id in pair):
                joined |= groups.consider(pair)
            self._progress(done, len(pairs))
        return joined

    def _fetch(self, ids: set[int]) -> None:
        entries = load_entries(self._reader.store, sorted(ids))
        jobs = {
            entry.path: Job(
                str(entry.path), Recipe(["surface"]), self._limits, entry.kind != "file"
            )
            for entry in entries
        }
        assets, failures = cache_products(
            list(jobs.values()), self._folder, self._pool, self._progress
        )
        self.failures |= failures
        found = {
            (Path(one.path), one.kind, display_name(one.name, Path(one.path).name)): one
            for one in assets
        }
        for entry in entries:
            self.entries[entry.id] = entry
            if cached := found.get((entry.path, entry.kind, entry.name)):
                self._cached[entry.id] = cached
            else:
                self.unusable.add(entry.id)
                self.failures.setdefault(
                    entry.path, f"it no longer has '{entry.name}'; index again"
                )

    def _load(self, id: int) -> Shape:
        return Shape(Mesh(*self._cached[id].arrays("surface")))


def _independent(store: Store, entries: list[Entry]) -> list[Entry]:
    """Without those that are only another way to the same data: deleting one would lose both.

    Those are links, files that link or reference another in the group, and a collection beside
    its own object.
    """
    files = {entry: _identity(entry.path) for entry in entries}
    kept: list[Entry] = []
    taken: set[tuple[object, str]] = set()
    for entry in sorted(
        entries, key=lambda one: (one.path != one.path.resolve(), one.kind != "object")
    ):
        parts = {
            (files[entry], name)
            for name in load_members(store, entry.id) or [entry.name * (entry.kind != "file")]
        }
        sources = set(map(_identity, asset_dependencies(store, entry.id, entry.path)))
        if taken.isdisjoint(parts) and sources.isdisjoint(files.values()):
            kept.append(entry)
            taken |= parts
    return sorted(kept, key=lambda one: (one.path, one.name))


def _identity(path: Path) -> object:
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return path.resolve()
