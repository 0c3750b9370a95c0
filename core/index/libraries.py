"""The folders that an index covers."""

import glob
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from ..choosing.rules import Rules
from ..errors import DamagedIndexError
from ..files import fingerprint, replacing, user_folder
from .store import Store
from .words import save_words

# So many of a library's files are looked for, to tell where it is mounted.
_FILES_TRIED = 16


@dataclass
class LibraryState:
    """`mounts` identifies the folders where another disk begins; `catalogs` names catalog ids.

    `units` are those of the files that name none, by folder.
    """

    mounts: dict[str, str] = field(default_factory=dict)
    catalogs: dict[str, str] = field(default_factory=dict)
    exclude: list[str] = field(default_factory=list)
    split: list[str] = field(default_factory=list)
    leave_out: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def rules(self) -> Rules:
        return Rules(self.leave_out, self.keep)


@dataclass(frozen=True)
class Library:
    id: int
    root: Path
    state: LibraryState

    def relative(self, path: Path) -> str:
        """How `path` is stored: from the root, with forward slashes, and "" for the root."""
        return "" if path == self.root else path.relative_to(self.root).as_posix()


def list_libraries(store: Store) -> list[Library]:
    rows = store.sql.execute("SELECT id, root, state FROM libraries ORDER BY root")
    return [
        Library(id, _local_root(store, id, root), read_state(store, state))
        for id, root, state in rows
    ]


def read_state(store: Store, text: str) -> LibraryState:
    try:
        return LibraryState(**store.parse(text))
    except TypeError as error:
        raise DamagedIndexError(store.folder, "a value is garbled", store.remedy) from error


def mapped_roots(published: Path) -> dict[str, str]:
    """Where this user has said that the libraries of a published index are mounted."""
    file = _roots_file(published)
    return json.loads(file.read_bytes()) if file.exists() else {}


def map_root(store: Store, library: Library, root: Path) -> None:
    assert store.published
    (stored,) = store.sql.execute(
        "SELECT root FROM libraries WHERE id = ?", (library.id,)
    ).fetchone()
    with replacing(_roots_file(store.published)) as partial:
        partial.write_text(json.dumps(mapped_roots(store.published) | {stored: str(root)}), "utf-8")


def _roots_file(published: Path) -> Path:
    return user_folder("data") / "roots" / f"{fingerprint(str(published))}.json"


def _local_root(store: Store, id: int, root: str) -> Path:
    """The library's folder on this machine, which for a snapshot may not be its publisher's."""
    if not store.published:
        return Path(root)
    if mapped := mapped_roots(store.published).get(root):
        return Path(mapped)
    if id in store.found_roots:
        return store.found_roots[id]
    # Beside a copy of the published folder there may be any other folder, so files are looked for.
    nearby = Path(os.path.normpath(store.published / store.nearby.get(str(id), root)))
    rows = store.sql.execute("SELECT path FROM files WHERE library = ? LIMIT ?", (id, _FILES_TRIED))
    names = [name for (name,) in rows]
    counts = {
        place: sum(os.path.isfile(place / name) for name in names) if os.path.isdir(place) else 0
        for place in dict.fromkeys([nearby, Path(root)])
    }
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return Path(root)
    if counts[best] == len(names):
        store.found_roots[id] = best
    return best


def library_of(libraries: list[Library], path: Path) -> Library | None:
    return next((library for library in libraries if path.is_relative_to(library.root)), None)


def add_library(store: Store, root: Path) -> Library:
    """The library that holds `root`. A new one takes over those inside it: none ever overlap."""
    libraries = list_libraries(store)
    if existing := library_of(libraries, root):
        return existing
    row = store.sql.execute("INSERT INTO libraries VALUES (NULL, ?, '{}')", (str(root),))
    library = Library(row.lastrowid or 0, root, LibraryState())
    for inner in libraries:
        if inner.root.is_relative_to(root):
            _take_over(store, library, inner)
    # The assets that it took over have more folders above them now.
    save_words(store.sql, "library = ?", library.id)
    save_state(store, library)
    return library


def save_state(store: Store, library: Library) -> None:
    # An earlier release refuses a key that it does not know, so unused ones are left out.
    used = {key: value for key, value in asdict(library.state).items() if value}
    state = json.dumps(used, sort_keys=True)
    store.sql.execute(
        "UPDATE libraries SET state = :state WHERE id = :id AND state != :state",
        {"state": state, "id": library.id},
    )


def _take_over(store: Store, outer: Library, inner: Library) -> None:
    prefix = PurePosixPath(outer.relative(inner.root))
    for table in ("files", "spare_keys"):
        store.sql.execute(
            f"UPDATE {table} SET library = ?, path = ? || path WHERE library = ?",
            (outer.id, f"{prefix}/", inner.id),
        )
    store.sql.execute("DELETE FROM libraries WHERE id = ?", (inner.id,))
    state = outer.state
    state.mounts |= {str(prefix / folder): mark for folder, mark in inner.state.mounts.items()}
    state.units |= {str(prefix / folder): unit for folder, unit in inner.state.units.items()}
    state.catalogs |= inner.state.catalogs
    state.leave_out += inner.state.leave_out
    state.keep += inner.state.keep
    for patterns, inner_patterns in (
        (state.exclude, inner.state.exclude),
        (state.split, inner.state.split),
    ):
        patterns += [
            f"{glob.escape(str(prefix))}/{start}{pattern.lstrip('/')}"
            for pattern in inner_patterns
            for start in (("",) if "/" in pattern else ("", "*/"))
        ]
    # The cached columns name each asset's library.
    store.set_setting("cache", None)
