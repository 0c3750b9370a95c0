"""Finding damage in an index's database, and saving what is sound."""

import json
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ..errors import IndexFolderError
from ..files import replace_file
from .folder import DATABASE
from .store import Store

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
        count = len(_unsound_files(store))
    except (sqlite3.DatabaseError, ValueError) as error:
        return str(error)
    return f"the entries of {count:,} files are spoilt" if count else ""


def salvage(folder: Path) -> None:
    """Replace the database with its sound part. The caller holds the writer's lock."""
    with tempfile.TemporaryDirectory(prefix=".salvage-", dir=folder) as scratch:
        with (
            closing(sqlite3.connect(folder / DATABASE)) as old,
            closing(Store(Path(scratch), "mode=rwc")) as new,
        ):
            new.create()
            with new.sql:
                _copy_sound_rows(old, new, folder)
                doomed = [(file,) for file in _unsound_files(new)]
                new.sql.executemany("DELETE FROM files WHERE id = ?", doomed)
                new.set_setting("cache", None)
        replace_file(Path(scratch, DATABASE), folder / DATABASE)


def _copy_sound_rows(old: sqlite3.Connection, new: Store, folder: Path) -> None:
    def copy(table: str, condition: str = "1", *values: object) -> None:
        for row in old.execute(f"SELECT * FROM {table} WHERE {condition}", values).fetchall():
            new.sql.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)

    try:
        # Without this, SQLite reads nothing from a file that has been cut short.
        old.execute("PRAGMA writable_schema = ON")
        copy("settings", "name = 'models'")
        copy("libraries")
        # Ids are never used twice, so that open readers cannot mix assets up.
        copy("sqlite_sequence")
        last = dict(new.sql.execute("SELECT name, seq FROM sqlite_sequence")).get("files", 0)
    except sqlite3.DatabaseError as error:
        raise IndexFolderError(
            f"even the list of libraries in {folder / DATABASE} is lost ({error}); restore that "
            "file from a backup or a published snapshot, or index into a new folder"
        ) from error
    for file in range(1, last + 1):
        try:
            for table, condition in _ROWS_OF_A_FILE.items():
                copy(table, condition, file)
        except sqlite3.DatabaseError:
            new.sql.execute("DELETE FROM files WHERE id = ?", (file,))


def _unsound_files(store: Store) -> set[int]:
    """SQLite checks its own structure, but not what the rows hold."""
    kinds = json.dumps(list(store.setting("models", {})))
    for (state,) in store.sql.execute("SELECT state FROM libraries"):
        json.loads(state)
    rows = store.sql.execute(
        "SELECT id FROM files WHERE NOT json_valid(dependencies) "
        "OR (failure = '' AND id NOT IN (SELECT file FROM assets)) "
        "UNION SELECT file FROM assets LEFT JOIN thumbnails ON asset = id WHERE image IS NULL "
        "OR NOT json_valid(members) "
        "UNION SELECT file FROM assets, json_each(?) AS wanted WHERE NOT EXISTS "
        "(SELECT 1 FROM descriptors WHERE asset = assets.id AND kind = wanted.value)",
        (kinds,),
    )
    unsound = {file for (file,) in rows}
    for table, column, is_sound in (
        ("thumbnails", "image", _is_picture),
        ("descriptors", "vector", _is_unit_vector),
    ):
        rows = store.sql.execute(f"SELECT file, {column} FROM {table} JOIN assets ON id = asset")
        unsound.update(file for file, content in rows if not is_sound(content))
    return unsound


def _is_picture(image: bytes) -> bool:
    return len(image) == 8 + int.from_bytes(image[4:8], "little") and _ZEROS not in image


def _is_unit_vector(blob: bytes) -> bool:
    with suppress(ValueError, TypeError), np.errstate(all="ignore"):
        vector = np.frombuffer(blob, "<f4")
        return bool(abs(vector @ vector - 1) < 1e-4)
    return False
