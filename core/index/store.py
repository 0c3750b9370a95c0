"""The SQLite database that is an index's truth."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from ..errors import DamagedIndexError, IndexFolderError
from . import schema
from .folder import DATABASE, LOCK, POINTER, cache_files, is_snapshot, snapshot_folders

IMMUTABLE = "mode=ro&immutable=1"
_REPAIR = "run `lookalike verify --repair`"
START_AGAIN = (
    f"restore {DATABASE} from a backup or a published snapshot, or index into a new folder"
)
_PUBLISH_AGAIN = "verify the index that it was published from, and publish again"

Value = TypeVar("Value")


class Store:
    """An open index folder. Use `read_store` or `write_store` to get one."""

    def __init__(self, folder: Path, mode: str, published: Path | None = None) -> None:
        self.folder = folder
        # For a snapshot: the published folder, and the way from it to each library.
        self.published = published
        self.nearby: dict[str, str] = {}
        self.found_roots: dict[int, Path] = {}
        # What readers have worked out, and keep for as long as the store is open.
        self.notes: dict[str, Any] = {}
        self.remedy = _PUBLISH_AGAIN if published else _REPAIR
        # An empty host keeps a Windows share's "//server" in the path, as SQLite requires.
        before_drive = "/" if folder.drive.endswith(":") else ""
        address = f"file://{before_drive}{quote(os.fsencode(folder.as_posix()), '/:')}"
        with self.plain_errors(), ExitStack() as on_failure:
            # The default rollback journal is used because WAL does not work on network shares.
            self.sql = sqlite3.connect(f"{address}/{DATABASE}?{mode}", uri=True, timeout=60)
            on_failure.callback(self.close)
            self.sql.execute("PRAGMA foreign_keys = ON")
            self.format = schema.format_of(self.sql)
            tables = {name for (name,) in self.sql.execute("SELECT name FROM sqlite_master")}
            if tables and not (self.format and {"libraries", "descriptors"} <= tables):
                raise IndexFolderError(
                    f"{folder / DATABASE} was not written by Lookalike; choose another folder"
                )
            if not tables and cache_files(folder):
                raise DamagedIndexError(folder, f"{DATABASE} is empty", START_AGAIN)
            self._follow_format()
            on_failure.pop_all()

    @property
    def models_home(self) -> Path:
        """Since format 2, snapshots share the models in their published folder."""
        return (
            self.folder.parents[1] if is_snapshot(self.folder) and self.format > 1 else self.folder
        )

    def upgrade(self, to: int = schema.FORMAT) -> None:
        """Bring the database to a newer format. The caller commits."""
        if self.format < to:
            schema.present_as_newest(self.sql, schema.FORMAT)
            schema.upgrade(self.sql, to)
            self.format = to

    def _follow_format(self) -> None:
        self.format = schema.format_of(self.sql)
        if self.format > schema.FORMAT:
            raise IndexFolderError(
                f"{self.folder} was made by a newer Lookalike; upgrade to open it"
            )
        schema.present_as_newest(self.sql, self.format)

    def close(self) -> None:
        self.sql.close()

    def setting(self, name: str, default: Any = None) -> Any:
        row = self.sql.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return self.parse(row[0]) if row else default

    def parse(self, text: str) -> Any:
        try:
            return json.loads(text)
        except (ValueError, TypeError) as error:
            raise DamagedIndexError(self.folder, "a value is garbled", self.remedy) from error

    def set_setting(self, name: str, value: Any) -> None:
        self.sql.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def remembered(self, name: str, inputs: object, compute: Callable[[], Value]) -> Value:
        """The result of `compute`, which is kept until `inputs` or the database change."""
        (version,) = self.sql.execute("PRAGMA data_version").fetchone()
        state = version, self.sql.total_changes, inputs
        if name not in self.notes or self.notes[name][0] != state:
            self.notes[name] = state, compute()
        return self.notes[name][1]

    def count_assets(self) -> int:
        return int(self.sql.execute("SELECT count(*) FROM assets").fetchone()[0])

    @contextmanager
    def consistent(self) -> Iterator[None]:
        """Reads in this block see one state of the index, even while it is being updated."""
        with self.plain_errors():
            self.sql.execute("SAVEPOINT reading")
            try:
                # A writer may have migrated the index since it was opened.
                if schema.format_of(self.sql) != self.format:
                    self._follow_format()
                yield
            finally:
                self.sql.execute("RELEASE reading")

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if re.match("no such (table|column)|Could not decode", str(error)):
                raise DamagedIndexError(self.folder, str(error)[:80], self.remedy) from error
            raise IndexFolderError(f"the index in {self.folder} cannot be used: {error}") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise DamagedIndexError(self.folder, str(error), self.remedy) from error


def is_index(folder: Path) -> bool:
    return os.path.isfile(folder / DATABASE) or is_published(folder)


def is_published(folder: Path) -> bool:
    """Other programs write files of the pointer's name too."""
    if os.path.isfile(folder / DATABASE) or not os.path.isfile(folder / POINTER):
        return False
    with suppress(ValueError):
        pointer = json.loads((folder / POINTER).read_bytes())
        return isinstance(pointer, dict) and {"snapshot", "nearby"} <= pointer.keys()
    return bool(snapshot_folders(folder))


def read_store(folder: Path) -> Store:
    """A working index, or the current snapshot of a published one."""
    if is_published(folder):
        try:
            pointer = json.loads((folder / POINTER).read_bytes())
            snapshot, nearby = folder / "snapshots" / pointer["snapshot"], dict(pointer["nearby"])
        except (ValueError, TypeError) as error:
            raise DamagedIndexError(folder, f"{POINTER}: {error}", _PUBLISH_AGAIN) from error
        if not os.path.isfile(snapshot / DATABASE) or not (snapshot / DATABASE).stat().st_size:
            raise DamagedIndexError(folder, "its current snapshot is missing", _PUBLISH_AGAIN)
        store = Store(snapshot, IMMUTABLE, folder)
        store.nearby = nearby
        return store
    if (folder / DATABASE).is_file():
        # "rw" still opens a write-protected file, and can undo what a killed writer left half done.
        store = Store(folder, "mode=rw")
        if store.format:
            return store
        store.close()
    raise IndexFolderError(f"there is no index in {folder}; make one with `lookalike index FOLDER`")


@contextmanager
def write_store(folder: Path, create: bool = True, rehearsal: bool = False) -> Iterator[Store]:
    """The index in the newest format, with other writers locked out.

    In a `rehearsal` nothing is committed, not even the migration.
    """
    if not create:
        read_store(folder).close()
    with writer_lock(folder):
        # Caches without a database are left over from an index that was deleted on purpose.
        if not os.path.lexists(folder / DATABASE):
            for cache in cache_files(folder):
                cache.unlink()
        with closing(Store(folder, "mode=rwc")) as store, store.plain_errors():
            store.upgrade()
            if not rehearsal:
                store.sql.commit()
            yield store


@contextmanager
def writer_lock(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if is_published(folder) or is_snapshot(folder):
        raise IndexFolderError(
            f"{folder} is published and read-only; update the index that it was published from"
        )
    # Taking the lock empties its file.
    if os.path.isfile(folder / LOCK) and (folder / LOCK).stat().st_size:
        raise IndexFolderError(
            f"{folder / LOCK} was not written by Lookalike; choose another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=1)
    except Timeout as error:
        raise IndexFolderError(
            f"another process is updating {folder}; try again when it has finished"
        ) from error
    with lock:
        yield
