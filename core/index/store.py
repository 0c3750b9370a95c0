"""The SQLite database that is an index's truth."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..errors import IndexFolderError

FORMAT = 1
DATABASE = "index.sqlite"
# In a published index, this file names the current snapshot.
POINTER = "current.json"

_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE libraries (id INTEGER PRIMARY KEY, root TEXT NOT NULL UNIQUE, state TEXT NOT NULL);
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    library INTEGER NOT NULL REFERENCES libraries ON DELETE CASCADE,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL,
    dependencies TEXT NOT NULL,
    failure TEXT NOT NULL,
    reader TEXT NOT NULL,
    split INTEGER NOT NULL,
    UNIQUE (library, path)
);
CREATE INDEX files_by_digest ON files (digest);
CREATE INDEX failed_files ON files (library, path) WHERE failure != '';
CREATE TABLE assets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    catalog_id TEXT NOT NULL,
    triangles INTEGER NOT NULL,
    size_x REAL NOT NULL,
    size_y REAL NOT NULL,
    size_z REAL NOT NULL,
    unit REAL NOT NULL,
    y_up INTEGER NOT NULL,
    members TEXT NOT NULL
);
CREATE INDEX assets_by_file ON assets (file);
CREATE TABLE descriptors (
    asset INTEGER NOT NULL REFERENCES assets ON DELETE CASCADE,
    kind TEXT NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (asset, kind)
);
CREATE TABLE thumbnails (
    asset INTEGER PRIMARY KEY REFERENCES assets ON DELETE CASCADE,
    image BLOB NOT NULL
);
-- The assets that have gone since the search cache was written.
CREATE TABLE removed (asset INTEGER NOT NULL);
CREATE TRIGGER note_removal AFTER DELETE ON assets BEGIN INSERT INTO removed VALUES (old.id); END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """An open index folder. Use `read_store` or `write_store` to get one."""

    def __init__(self, folder: Path, mode: str) -> None:
        self.folder = folder
        # For a snapshot: the published folder, and the way from it to each library.
        self.published: Path | None = None
        self.nearby: dict[str, str] = {}
        # An empty host keeps a Windows share's "//server" in the path, as SQLite requires.
        before_drive = "/" if folder.drive.endswith(":") else ""
        address = f"file://{before_drive}{quote(folder.as_posix(), '/:')}"
        with plain_errors(folder):
            # The default rollback journal is used because WAL does not work on network shares.
            self.sql = sqlite3.connect(f"{address}/{DATABASE}?{mode}", uri=True, timeout=60)
            self.sql.execute("PRAGMA foreign_keys = ON")
            (self.format,) = self.sql.execute("PRAGMA user_version").fetchone()
        if self.format > FORMAT:
            self.close()
            raise IndexFolderError(f"{folder} was made by a newer Lookalike; upgrade to open it")

    def close(self) -> None:
        self.sql.close()

    def setting(self, name: str, default: Any = None) -> Any:
        row = self.sql.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_setting(self, name: str, value: Any) -> None:
        self.sql.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def count_assets(self) -> int:
        return int(self.sql.execute("SELECT count(*) FROM assets").fetchone()[0])

    @contextmanager
    def consistent(self) -> Iterator[None]:
        """Reads in this block see one state of the index, even while it is being updated."""
        with plain_errors(self.folder):
            self.sql.execute("SAVEPOINT reading")
            try:
                yield
            finally:
                self.sql.execute("RELEASE reading")


def is_index(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (DATABASE, POINTER))


def read_store(folder: Path) -> Store:
    """A working index, or the current snapshot of a published one."""
    if (folder / POINTER).is_file():
        try:
            pointer = json.loads((folder / POINTER).read_bytes())
            snapshot, nearby = folder / "snapshots" / pointer["snapshot"], pointer["nearby"]
        except (ValueError, KeyError, TypeError) as error:
            raise IndexFolderError(f"{folder / POINTER} is damaged; publish again") from error
        store = Store(snapshot, "mode=ro&immutable=1")
        store.published, store.nearby = folder, nearby
        return store
    if (folder / DATABASE).is_file():
        # "rw" still opens a write-protected file, and can undo what a killed writer left half done.
        store = Store(folder, "mode=rw")
        if store.format:
            return store
        store.close()
    raise IndexFolderError(f"there is no index in {folder}; make one with `lookalike index FOLDER`")


@contextmanager
def write_store(folder: Path, create: bool = True) -> Iterator[Store]:
    """The index, with other writers locked out."""
    from filelock import FileLock, Timeout

    if not create:
        read_store(folder).close()
    if (folder / POINTER).exists():
        raise IndexFolderError(
            f"{folder} is published and read-only; update the index that it was published from"
        )
    with plain_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / "writer.lock").acquire(timeout=1)
        except Timeout as error:
            raise IndexFolderError(
                f"another process is updating {folder}; try again when it has finished"
            ) from error
        with lock, closing(Store(folder, "mode=rwc")) as store:
            if not store.format:
                store.sql.executescript(_SCHEMA)
            yield store


@contextmanager
def plain_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise IndexFolderError(f"the index in {folder} cannot be used: {error}") from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise IndexFolderError(
            f"the index in {folder} is damaged ({error}); restore it, or delete it and index again"
        ) from error
