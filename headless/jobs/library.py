"""The `library` jobs: taking a library out of an index, and pointing it at a new folder."""

from contextlib import closing
from pathlib import Path

from ...core.errors import LookalikeError
from ...core.index.absences import save_folder_numbers
from ...core.index.keys import settle_keys
from ...core.index.libraries import Library, list_libraries, map_root, save_state
from ...core.index.scan import check_storable
from ...core.index.store import Store, read_store, write_store
from ...core.index.unread import save_unread
from ...core.search.columns import unknown
from ...core.search.reader import save_cache
from ..places import PathLike, absolute, index_folder


def remove_library(folder: PathLike, index: PathLike | None = None) -> None:
    """Take a library out of the index. Its files are not touched."""
    with write_store(index_folder(index), create=False) as store:
        with store.sql:
            library = _find(store, folder)
            save_unread(store, library, [])
            store.sql.execute("DELETE FROM libraries WHERE id = ?", (library.id,))
            settle_keys(store)
        save_cache(store)


def move_library(folder: PathLike, to: PathLike, index: PathLike | None = None) -> None:
    """Point a library at a new folder. For a published index this holds for this user only."""
    place, root = index_folder(index), absolute(to)
    if not root.is_dir():
        raise LookalikeError(f"{root} is not a folder")
    check_storable(root)
    with closing(read_store(place)) as store:
        if store.published:
            map_root(store, _find(store, folder), root)
            return
    with write_store(place, create=False) as store, store.sql:
        library = _find(store, folder)
        for other in list_libraries(store):
            overlaps = root.is_relative_to(other.root) or other.root.is_relative_to(root)
            if overlaps and other.id != library.id:
                raise LookalikeError(f"{root} overlaps the library {other.root}; remove that first")
        store.sql.execute("UPDATE libraries SET root = ? WHERE id = ?", (str(root), library.id))
        # Its folders have other inodes now, which must not be taken for an unmounted share.
        library.state.mounts = {}
        save_state(store, library)
        save_folder_numbers(store, library, {})


def _find(store: Store, folder: PathLike) -> Library:
    libraries = list_libraries(store)
    for library in libraries:
        # As typed, it may be a path from another operating system.
        if library.root in (Path(folder), absolute(folder)):
            return library
    raise unknown("library", str(folder), [str(library.root) for library in libraries])
