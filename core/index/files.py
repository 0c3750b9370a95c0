"""The index's record of each file, and whether that record still holds."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..assets import UNSETTLED, Asset, Facts, Needs, Reading, Version, in_words, version_of
from ..choosing.rules import LeftOut, Rules
from ..files import is_storable
from ..formats.formats import revision_of
from ..stamps import stamp_of
from .keys import provisional_key
from .libraries import Library, library_of, list_libraries
from .store import Store
from .units import apply_unit
from .words import save_words

_COLUMNS = "id, path, stamp, digest, dependencies, failure, reader, split, revision, rules"


@dataclass(frozen=True)
class FileRecord:
    """`dependencies` is JSON: [path from the file's folder, stamp, digest] for each."""

    id: int
    path: str
    stamp: str
    digest: str
    dependencies: str
    failure: str
    reader: str
    split: bool
    revision: int
    rules: str

    def is_current(self, root: Path, stamp: str) -> bool:
        """True if neither the file, nor what it depends on, nor its reader has changed."""
        if self.revision < revision_of(self.path):
            return False
        if stamp != self.stamp or self.dependencies == "[]":
            return stamp == self.stamp
        folder = (root / self.path).parent
        needs = json.loads(self.dependencies)
        return all(stamp_of(_resolve(folder, name)) == known for name, known, _ in needs)

    def lost_needs(self, root: Path) -> list[Path]:
        """The files that it depends on which were there, and are not now."""
        folder, needs = (root / self.path).parent, json.loads(self.dependencies)
        paths = [_resolve(folder, name) for name, stamp, _ in needs if stamp]
        return [path for path in paths if not stamp_of(path)]


def list_files(store: Store, library: Library) -> dict[str, FileRecord]:
    rows = store.sql.execute(f"SELECT {_COLUMNS} FROM files WHERE library = ?", (library.id,))
    return {row[1]: FileRecord(*row) for row in rows}


def asset_names(store: Store, library: Library) -> dict[int, list[str]]:
    """The names of each file's assets, by the file's id."""
    rows = store.sql.execute(
        "SELECT file, name FROM assets JOIN files ON files.id = file WHERE library = ?",
        (library.id,),
    )
    names: dict[int, list[str]] = {}
    for file, name in rows:
        names.setdefault(file, []).append(name)
    return names


def lacking_descriptors(
    store: Store, library: Library, kinds: Iterable[str]
) -> dict[int, list[str]]:
    """By a file's id, those of `kinds` that some asset in it lacks."""
    lacking: dict[int, list[str]] = {}
    for kind in kinds:
        rows = store.sql.execute(
            "SELECT DISTINCT file FROM assets JOIN files ON files.id = file WHERE library = ? AND "
            "NOT EXISTS (SELECT 1 FROM descriptors WHERE asset = assets.id AND kind = ?)",
            (library.id, kind),
        )
        for (file,) in rows:
            lacking.setdefault(file, []).append(kind)
    return lacking


def current_version(store: Store, path: Path) -> Version:
    """A file that has not changed since it was indexed is not hashed again."""
    stamp = stamp_of(path)
    with store.consistent():
        library = library_of(list_libraries(store), path)
        row = None
        if library and is_storable(str(path)):
            row = store.sql.execute(
                "SELECT digest FROM files WHERE library = ? AND path = ? AND stamp = ?",
                (library.id, library.relative(path), stamp),
            ).fetchone()
    return Version(stamp, row[0]) if row else version_of(path)


def recall_reading(
    store: Store, path: Path, version: Version, split: bool | None, rules: Rules
) -> tuple[FileRecord, Reading] | None:
    """What the index knows of this content, under any name.

    `split` is whether it must have been split into its objects. None, for a search, takes the
    reading that the index ranks by, whichever way and by whichever reader it was made.
    """
    if version == UNSETTLED:
        return None
    rows = store.sql.execute(
        f"SELECT {_COLUMNS} FROM files WHERE digest = ? AND failure = '' "
        # The file's own record comes first, so that touching it changes nothing.
        "ORDER BY path = substr(?, -length(path)) DESC LIMIT 20",
        (version.digest, _storable(path.as_posix())),
    )
    for record in [FileRecord(*row) for row in rows]:
        digests = {
            _resolve(path.parent, name): digest
            for name, _, digest in json.loads(record.dependencies)
        }
        needs = Needs()
        needs.add(*digests)
        is_current = record.split == split and record.revision >= revision_of(record.path)
        if (
            Path(record.path).suffix.lower() == path.suffix.lower()
            and record.rules == rules.identity
            and (split is None or is_current)
            and UNSETTLED.digest not in digests.values()
            and all(_version(need).digest == digest for need, digest in digests.items())
        ):
            return record, Reading(load_assets(store, record), needs=needs)
    return None


def load_assets(store: Store, record: FileRecord) -> list[Asset]:
    rows = store.sql.execute("SELECT id FROM assets WHERE file = ? ORDER BY id", (record.id,))
    return [load_asset(store, id) for (id,) in rows.fetchall()]


def load_asset(store: Store, id: int) -> Asset:
    *row, members, left_out, tags, description = store.sql.execute(
        "SELECT kind, name, catalog_id, triangles, size_x, size_y, size_z, unit, y_up, members, "
        "left_out, tags, description FROM assets WHERE id = ?",
        (id,),
    ).fetchone()
    kind, name, catalog_id, triangles, *size, unit, y_up = row
    facts = Facts(
        kind,
        name,
        catalog_id,
        triangles,
        size,
        unit,
        bool(y_up),
        store.parse(members),
        [LeftOut(*pair) for pair in store.parse(left_out)],
        store.parse(tags),
        description,
    )
    return Asset(facts, load_descriptors(store, id), load_thumbnail(store, id))


def load_thumbnail(store: Store, asset: int) -> bytes:
    """A WebP image, or nothing if the asset has gone since it was found."""
    row = store.sql.execute("SELECT image FROM thumbnails WHERE asset = ?", (asset,)).fetchone()
    return row[0] if row else b""


def load_descriptors(store: Store, asset: int) -> dict[str, np.ndarray]:
    rows = store.sql.execute("SELECT kind, vector FROM descriptors WHERE asset = ?", (asset,))
    return {kind: np.frombuffer(vector, "<f4") for kind, vector in rows}


def asset_dependencies(store: Store, asset: int, path: Path) -> list[Path]:
    """The other files that are needed by the asset's file, which is at `path`."""
    rows = store.sql.execute(
        "SELECT dependencies FROM files JOIN assets ON file = files.id WHERE assets.id = ?",
        (asset,),
    )
    return [_resolve(path.parent, name) for (needs,) in rows for name, _, _ in json.loads(needs)]


def all_dependencies(store: Store) -> Iterator[tuple[Path, Path]]:
    """Each indexed file that needs another, with that other."""
    roots = {library.id: library.root for library in list_libraries(store)}
    rows = store.sql.execute(
        "SELECT library, path, dependencies FROM files WHERE dependencies != '[]'"
    ).fetchall()
    for library, name, needs in rows:
        path = roots[library] / name
        yield from ((path, _resolve(path.parent, need)) for need, _, _ in json.loads(needs))


def save_file(
    store: Store,
    library: Library,
    path: str,
    version: Version,
    reading: Reading,
    reader: str,
    split: bool,
) -> None:
    """Replace the record of the file at `path`. The caller commits."""
    needs, failure = _describe_needs(library.root / path, reading), in_words(reading.faults)
    store.sql.execute("DELETE FROM files WHERE library = ? AND path = ?", (library.id, path))
    record = (version.stamp, version.digest, needs, _storable(failure), reader, split)
    file = store.sql.execute(
        "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (library.id, path, *record, revision_of(path), library.state.rules.identity),
    ).lastrowid
    assert file
    for asset in reading.assets:
        facts = asset.facts
        id = store.sql.execute(
            "INSERT INTO assets VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                file,
                facts.kind,
                facts.name,
                facts.catalog_id,
                facts.triangles,
                *facts.size,
                facts.unit,
                facts.y_up,
                json.dumps(facts.members),
                provisional_key(store, library, path, facts),
                json.dumps([[one.name, one.reason] for one in facts.left_out]),
                json.dumps([_storable(tag) for tag in facts.tags]),
                _storable(facts.description),
            ),
        ).lastrowid
        assert id
        store.sql.execute("INSERT INTO unsettled VALUES (?)", (id,))
        _save_descriptors(store, id, asset)
        _save_thumbnail(store, id, asset.thumbnail)
    apply_unit(store, library, file, path)
    save_words(store.sql, "file = ?", file)


def add_descriptors(store: Store, record: FileRecord, assets: list[Asset]) -> None:
    """Give the stored assets of an unchanged file more descriptors. The caller commits.

    An asset that comes with a thumbnail has a new up axis, so its size is saved too.
    """
    rows = store.sql.execute("SELECT kind, name, id FROM assets WHERE file = ?", (record.id,))
    ids = {(kind, name): id for kind, name, id in rows}
    for asset in assets:
        if id := ids.get((asset.facts.kind, asset.facts.name)):
            _save_descriptors(store, id, asset)
            if asset.thumbnail:
                _save_thumbnail(store, id, asset.thumbnail)
                store.sql.execute(
                    "UPDATE assets SET size_x = ? * unit, size_y = ? * unit, size_z = ? * unit, "
                    "y_up = ? WHERE id = ?",
                    (*(side / asset.facts.unit for side in asset.facts.size), asset.facts.y_up, id),
                )
            # The search cache only ever catches up with new assets.
            if not asset.descriptors.keys().isdisjoint(store.setting("models")):
                store.set_setting("cache", None)


def _save_thumbnail(store: Store, id: int, image: bytes) -> None:
    store.sql.execute(
        "INSERT OR REPLACE INTO thumbnails VALUES (?, ?, ?)", (id, image, zlib.crc32(image))
    )


def _save_descriptors(store: Store, id: int, asset: Asset) -> None:
    store.sql.executemany(
        "INSERT OR IGNORE INTO descriptors VALUES (?, ?, ?)",
        [(id, kind, vector.astype("<f4").tobytes()) for kind, vector in asset.descriptors.items()],
    )


def restamp_file(
    store: Store, library: Library, record: FileRecord, version: Version, reading: Reading
) -> None:
    """Note the new stamps of a file whose content is as it was."""
    store.sql.execute(
        "UPDATE files SET stamp = ?, dependencies = ? WHERE id = ?",
        (version.stamp, _describe_needs(library.root / record.path, reading), record.id),
    )


def remove_files(store: Store, records: list[FileRecord]) -> None:
    store.sql.executemany("DELETE FROM files WHERE id = ?", [(record.id,) for record in records])


def _describe_needs(path: Path, reading: Reading) -> str:
    described = []
    for need, stamp in sorted(reading.needs.stamps.items()):
        version = _version(Path(need))
        if version.stamp != stamp:
            version = UNSETTLED
        described.append([_name_from(path.parent, Path(need)), version.stamp, version.digest])
    return json.dumps(described)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _resolve(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def _name_from(folder: Path, need: Path) -> str:
    # On Windows there is no way from one drive to another.
    with suppress(ValueError):
        need = Path(os.path.relpath(need, folder))
    return need.as_posix()


def _version(path: Path) -> Version:
    return _version_at(path, stamp_of(path))


@lru_cache(4096)
def _version_at(path: Path, stamp: str) -> Version:
    """Hashes a library or texture once, however many files use it."""
    try:
        return version_of(path)
    except ValueError:
        return Version(stamp, "")
    except OSError:
        # It may be readable next time without having changed.
        return UNSETTLED if stamp else Version("", "")
