"""Looking after an index: what it holds, where its libraries are, and sharing it."""

from contextlib import closing
from pathlib import Path

from ...core.errors import DamagedIndexError, LookalikeError
from ...core.index import snapshots
from ...core.index.cache_files import save_cache
from ...core.index.libraries import Library, list_libraries, map_root, save_state
from ...core.index.store import Store, read_store, write_store
from ...core.index.summary import Summary, summarise
from ...core.search.columns import unknown
from ..places import PathLike, absolute, index_folder
from .verify import check_store


def info(index: PathLike | None = None) -> Summary:
    with closing(read_store(index_folder(index))) as store:
        return summarise(store)


def remove_library(folder: PathLike, index: PathLike | None = None) -> None:
    """Take a library out of the index. Its files are not touched."""
    with write_store(index_folder(index), create=False) as store:
        with store.sql:
            store.sql.execute("DELETE FROM libraries WHERE id = ?", (_find(store, folder).id,))
        save_cache(store)


def move_library(folder: PathLike, to: PathLike, index: PathLike | None = None) -> None:
    """Point a library at a new folder. For a published index this holds for this user only."""
    place, root = index_folder(index), absolute(to)
    if not root.is_dir():
        raise LookalikeError(f"{root} is not a folder")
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
        # Its folders are other ones now, which must not look like stand-ins for a share.
        library.state.mounts = {}
        save_state(store, library)
        store.set_setting(f"folders of {library.id}", {})


def publish(to: PathLike, index: PathLike | None = None, *, allow_removals: bool = False) -> Path:
    """Make the index as it is now the current snapshot in `to`, which readers open as an index.

    A damaged index is refused, and so is an empty one in place of a full one, unless allowed.
    """
    with write_store(index_folder(index), create=False) as store:
        for check in (check for check in check_store(store) if not check.ok):
            damage = f"{check.check}: {check.detail}"
            raise DamagedIndexError(store.folder, damage, f"nothing was published; {check.remedy}")
        snapshots.check_target(store, absolute(to), allow_removals)
        save_cache(store)
        snapshots.publish(store, absolute(to))
    return absolute(to)


def _find(store: Store, folder: PathLike) -> Library:
    libraries = list_libraries(store)
    for library in libraries:
        # As typed, it may be a path from another operating system.
        if library.root in (Path(folder), absolute(folder)):
            return library
    raise unknown("library", str(folder), [str(library.root) for library in libraries])
