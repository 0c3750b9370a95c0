"""Finding damage in an index's database, and saving what is sound."""

import sqlite3
import tempfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ..errors import DamagedIndexError, IndexFolderError
from ..files import replace_file
from . import schema
from .folder import DATABASE
from .libraries import read_state
from .store import START_AGAIN, Store
from .tags import RENAMED
from .words import are_words_sound, save_words

# The setting that lists the libraries which have not been seen whole since a repair.
INCOMPLETE = "incomplete libraries"
# Compressed pictures never hold such a run, and a lost disk block leaves one.
_ZEROS = bytes(128)
_ROWS_OF_A_FILE = {
    "files": "id = ?",
    "assets": "file = ?",
    "descriptors": "asset IN (SELECT id FROM assets WHERE file = ?)",
    "thumbnails": "asset IN (SELECT id FROM assets WHERE file = ?)",
}


def database_damage(store: Store) -> str:
    """What is wrong with the database, or nothing."""
    try:
        (verdict,) = store.sql.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            return str(verdict.splitlines()[-1])
        if store.sql.execute("PRAGMA foreign_key_check").fetchone():
            return "some rows belong to nothing"
        with closing(sqlite3.connect(":memory:")) as fresh:
            schema.upgrade(fresh, store.format)
            if not schema.columns_of(fresh) <= schema.columns_of(store.sql):
                return "its tables are garbled"
        # Reading a row is what finds text that cannot be decoded.
        for table in ("files", "assets", "libraries"):
            for _ in store.sql.execute(f"SELECT * FROM main.{table}"):
                pass
        for _, value in store.sql.execute("SELECT name, value FROM settings"):
            store.parse(value)
        for (state,) in store.sql.execute("SELECT state FROM libraries"):
            read_state(store, state)
        count = len(_unsound_files(store))
        with store.consistent():
            if not count and store.format >= 3 and not are_words_sound(store.sql):
                return "its words are garbled"
    except DamagedIndexError as error:
        return error.damage
    except (sqlite3.DatabaseError, ValueError) as error:
        return str(error)[:80]
    return f"the entries of {count:,} files are spoilt" if count else ""


def salvage(folder: Path) -> list[Path]:
    """Replace the database with its sound part. The caller holds the writer's lock.

    Returns the roots of the libraries that lost their patterns and units.
    """
    with tempfile.TemporaryDirectory(prefix=".salvage-", dir=folder) as scratch:
        with (
            closing(sqlite3.connect(folder / DATABASE)) as old,
            closing(Store(Path(scratch), "mode=rwc")) as new,
        ):
            with new.sql:
                _copy_sound_rows(old, new, folder)
            with new.sql:
                new.upgrade()
                _drop_unsound_files(new)
                reset = _reset_garbled_libraries(new)
                libraries = new.sql.execute("SELECT id FROM libraries")
                new.set_setting(INCOMPLETE, [library for (library,) in libraries])
                save_words(new.sql, "1")
        replace_file(Path(scratch, DATABASE), folder / DATABASE)
    return reset


def _drop_unsound_files(store: Store) -> None:
    doomed = [(file,) for file in _unsound_files(store)]
    store.sql.executemany("DELETE FROM files WHERE id = ?", doomed)


def _reset_garbled_libraries(store: Store) -> list[Path]:
    roots = []
    for library, root, state in store.sql.execute(
        "SELECT id, root, state FROM libraries"
    ).fetchall():
        try:
            read_state(store, state)
        except DamagedIndexError:
            store.sql.execute("UPDATE libraries SET state = '{}' WHERE id = ?", (library,))
            roots.append(Path(root))
    return roots


def _copy_sound_rows(old: sqlite3.Connection, new: Store, folder: Path) -> None:
    def copy(table: str, condition: str = "1", *values: object) -> None:
        for row in old.execute(f"SELECT * FROM {table} WHERE {condition}", values).fetchall():
            new.sql.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)

    try:
        # Without this, SQLite reads nothing from a file that has been cut short.
        old.execute("PRAGMA writable_schema = ON")
        new.upgrade(min(schema.format_of(old), schema.FORMAT))
        copy("settings", "name = 'models'")
        copy("libraries")
        # Ids are never used twice, so that open readers cannot mix assets up.
        copy("sqlite_sequence")
        last = dict(new.sql.execute("SELECT name, seq FROM sqlite_sequence")).get("files", 0)
        new.setting("models")
    except (sqlite3.DatabaseError, DamagedIndexError) as error:
        raise IndexFolderError(
            f"{folder / DATABASE} no longer says what its libraries and models are; {START_AGAIN}"
        ) from error
    with suppress(sqlite3.DatabaseError):
        copy("spare_keys")
    with suppress(sqlite3.DatabaseError):
        copy("settings", "name GLOB ? AND json_valid(value)", f"{RENAMED}*")
    for file in range(1, last + 1):
        try:
            for table, condition in _ROWS_OF_A_FILE.items():
                copy(table, condition, file)
        except sqlite3.DatabaseError:
            new.sql.execute("DELETE FROM files WHERE id = ?", (file,))


def _unsound_files(store: Store) -> set[int]:
    """SQLite checks its own structure, but not what the rows hold."""
    rows = store.sql.execute(
        "SELECT id FROM files WHERE NOT json_valid(dependencies) "
        "OR (failure = '' AND id NOT IN (SELECT file FROM assets)) "
        "UNION SELECT file FROM assets LEFT JOIN thumbnails ON asset = id WHERE image IS NULL "
        "OR NOT json_valid(members) OR NOT json_valid(left_out) OR NOT json_valid(tags)"
    )
    unsound = {file for (file,) in rows}
    rows = store.sql.execute(
        "SELECT file, image, checksum FROM thumbnails JOIN assets ON id = asset"
    )
    unsound.update(file for file, image, checksum in rows if not _is_picture(image, checksum))
    rows = store.sql.execute("SELECT file, vector FROM descriptors JOIN assets ON id = asset")
    return unsound.union(file for file, vector in rows if not _is_unit_vector(vector))


def _is_picture(image: bytes, checksum: int | None) -> bool:
    if not isinstance(image, bytes):
        return False
    if checksum is None:
        # Format 1 has no checksums. A WebP file's header gives the length of what follows it.
        return len(image) == 8 + int.from_bytes(image[4:8], "little") and _ZEROS not in image
    return zlib.crc32(image) == checksum


def _is_unit_vector(blob: bytes) -> bool:
    with suppress(ValueError, TypeError), np.errstate(all="ignore"):
        vector = np.frombuffer(blob, "<f4")
        return bool(abs(vector @ vector - 1) < 1e-4)
    return False
