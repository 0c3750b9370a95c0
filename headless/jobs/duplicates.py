"""The `duplicates` job. Every pair is confirmed on the files as they are now."""

import hashlib
import tempfile
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ...core.assets import Fault, display_name, version_of
from ...core.index.files import all_dependencies, asset_dependencies, load_thumbnail
from ...core.index.libraries import list_libraries
from ...core.index.store import Store, read_store
from ...core.index.summary import Failure
from ...core.learning.cached import Cached
from ...core.limits import Limits
from ...core.search.duplicates import Groups, Pair, similar_pairs
from ...core.search.queries import Entry
from ...core.search.reader import Reader, load_entries, load_members
from ...core.traits import SOURCES, Trait, differences
from ..places import PathLike, index_folder
from ..process.launch import Blender
from ..workers.comparer import Comparer, Comparison
from ..workers.jobs import Job, Recipe
from ..workers.pool import LocalPool, Pool, run_jobs
from .index_update import Progress


@dataclass(frozen=True)
class Copy(Entry):
    """An asset in a group, with what there is to weigh before deleting its file.

    Byte-identical files have one `digest`, and each is `identical_to` the first of the others.
    `differences` gives this asset's side of each trait in which the group's assets differ.
    `used_by` lists the indexed files that link, reference or lead to its file.
    """

    modified: str
    bytes: int
    digest: str
    identical_to: Path | None
    differences: dict[str, str]
    used_by: list[Path]


@dataclass(frozen=True)
class Group:
    """`tier` is "exact" or "near". A near group has one asset from each exact group in it."""

    tier: str
    assets: list[Copy]
    thumbnails: list[bytes] = field(repr=False)

    @property
    def differs(self) -> list[str]:
        return list(self.assets[0].differences)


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
        store.plain_errors(),
        closing(LocalPool(Blender.find(blender), jobs)) as pool,
        closing(Comparer()) as comparer,
        tempfile.TemporaryDirectory() as folder,
    ):
        reader = Reader(store)
        shapes = _Shapes(store, pool, comparer, Path(folder), limits or Limits(), progress)
        exact = Groups(lambda one, other: shapes.match(one, other, near=False))
        # Many copies fill each other's lists of neighbours, so look again without those grouped.
        while shapes.compare(similar_pairs(reader, exact.followers() | shapes.unusable), exact):
            pass
        close = Groups(lambda one, other: shapes.match(one, other, near=True))
        if near:
            shapes.compare(similar_pairs(reader, exact.followers() | shapes.unusable), close)
        describer, groups = _Describer(store, shapes), []
        for tier, found in (("exact", exact), ("near", close)):
            listed = [describer.copies(ids) for ids in found.members.values()]
            for copies in sorted(listed, key=lambda copies: [(c.path, c.name) for c in copies]):
                if len(copies) > 1:
                    thumbnails = [load_thumbnail(store, one.id) for one in copies]
                    groups.append(Group(tier, copies, thumbnails))
    return DuplicateReport(groups, [Failure(*item) for item in sorted(shapes.failures.items())])


@dataclass(frozen=True)
class _Read:
    surface: Cached
    digest: bytes
    traits: dict[str, Trait]


class _Shapes:
    """The assets that are in some pair, read once. Their geometry is kept on disk."""

    def __init__(
        self,
        store: Store,
        pool: Pool,
        comparer: Comparer,
        folder: Path,
        limits: Limits,
        progress: Progress,
    ) -> None:
        self._store, self._pool, self._comparer, self._folder = store, pool, comparer, folder
        self._limits, self._progress = limits, progress
        self.read: dict[int, _Read] = {}
        self.entries: dict[int, Entry] = {}
        self.unusable: set[int] = set()
        self.failures: dict[Path, str] = {}

    def compare(self, pairs: list[Pair], groups: Groups) -> bool:
        """True if any groups were joined."""
        self._fetch({id for pair in pairs for id in pair} - self.entries.keys())
        joined = False
        for done, pair in enumerate(pairs, 1):
            if all(id in self.read for id in pair):
                joined |= groups.consider(pair)
            self._progress(done, len(pairs))
        return joined

    def match(self, one: int, other: int, near: bool) -> bool:
        first, second = self.read[one], self.read[other]
        if first.digest == second.digest:
            return True
        asked = Comparison(first.surface, second.surface, near, self._limits)
        verdict = self._comparer.compare(asked)
        if isinstance(verdict, Fault):
            reason = f"it could not be compared with {self.entries[other].path}: {verdict}"
            self.failures.setdefault(self.entries[one].path, reason)
        return verdict is True

    def _fetch(self, ids: set[int]) -> None:
        files: dict[Path, list[Entry]] = defaultdict(list)
        for entry in load_entries(self._store, sorted(ids)):
            self.entries[entry.id] = entry
            files[entry.path].append(entry)
        recipe = Recipe(["surface", "traits"])
        rules = {library.root: library.state.rules for library in list_libraries(self._store)}

        def job(entry: Entry) -> Job:
            split = entry.kind != "file"
            return Job(str(entry.path), recipe, self._limits, split, rules[entry.library])

        jobs = ((path, job(entries[0])) for path, entries in files.items())
        self._progress(0, len(files))
        for done, (path, outcome) in enumerate(run_jobs(self._pool, jobs), 1):
            found = {(f.kind, display_name(f.name, path.name)): made for f, made in outcome.assets}
            for entry in files[path]:
                if made := found.get((entry.kind, entry.name)):
                    self.read[entry.id] = self._keep(entry, made)
                else:
                    self.unusable.add(entry.id)
                    changed = f"it no longer has '{entry.name}'; index again"
                    self.failures.setdefault(path, outcome.failure or changed)
            self._progress(done, len(files))

    def _keep(self, entry: Entry, made: dict) -> _Read:
        store, digest = self._folder / f"{entry.id}.npz", hashlib.sha256()
        np.savez(store, **{f"0.surface.{part}": one for part, one in enumerate(made["surface"])})
        for array in made["surface"]:
            digest.update(array)
        surface = Cached(str(entry.path), entry.kind, entry.name, "", str(store), 0)
        return _Read(surface, digest.digest(), made["traits"])


class _Describer:
    def __init__(self, store: Store, shapes: _Shapes) -> None:
        self._store, self._shapes = store, shapes
        self._digest = cache(lambda path: version_of(path).digest)

    def copies(self, ids: list[int]) -> list[Copy]:
        members = [self._shapes.entries[id] for id in ids]
        origins = {entry: self._shapes.read[entry.id].traits[SOURCES] for entry in members}
        entries = [entry for entry in _independent(self._store, origins) if entry.path.exists()]
        traits = [self._shapes.read[entry.id].traits for entry in entries]
        if len({entry.path for entry in entries}) == 1:
            traits = [one | {"other_content": Trait()} for one in traits]
        sides = differences(traits)
        twins: dict[str, dict[Path, None]] = defaultdict(dict)
        links: dict[Path, set[Path]] = defaultdict(set)
        for entry in entries:
            twins[self._digest(entry.path)][entry.path] = None
        for member in (one for one in members if one.path.is_symlink()):
            links[member.path.resolve()].add(member.path)
        copies = []
        for entry, side in zip(entries, sides, strict=True):
            status, file, digest = entry.path.stat(), entry.path.resolve(), self._digest(entry.path)
            saved = datetime.fromtimestamp(status.st_mtime).astimezone()
            copy = Copy(
                **vars(entry),
                modified=saved.isoformat(timespec="seconds"),
                bytes=status.st_size,
                digest=digest,
                identical_to=next((one for one in twins[digest] if one != entry.path), None),
                differences=side,
                used_by=sorted((self._users[file] | links[file]) - {entry.path}),
            )
            copies.append(copy)
        return copies

    @cached_property
    def _users(self) -> dict[Path, set[Path]]:
        users, resolve = defaultdict(set), cache(Path.resolve)
        for user, need in all_dependencies(self._store):
            users[resolve(need)].add(user)
        return users


def _independent(store: Store, origins: dict[Entry, Trait]) -> list[Entry]:
    """Without those that are only another way to the same data: deleting one would lose both.

    Those are links, files whose geometry comes from another in the group, and a collection beside
    its own object. `origins` has each entry's `SOURCES` trait.
    """
    files = {entry: _identity(entry.path) for entry in origins}
    kept: list[Entry] = []
    taken: set[tuple[object, str]] = set()
    # Real files are preferred to links, and objects to collections.
    preferred = sorted(
        origins, key=lambda one: (one.path != one.path.resolve(), one.kind != "object")
    )
    for entry in preferred:
        own_name = "" if entry.kind == "file" else entry.name
        parts = {(files[entry], name) for name in load_members(store, entry.id) or [own_name]}
        paths = origins[entry].files
        if not origins[entry].is_known:
            paths = asset_dependencies(store, entry.id, entry.path)
        sources = set(map(_identity, paths)) - {files[entry]}
        if taken.isdisjoint(parts) and sources.isdisjoint(files.values()):
            kept.append(entry)
            taken |= parts
    return sorted(kept, key=lambda one: (one.path, one.name))


def _identity(path: Path) -> object:
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return path.resolve()
