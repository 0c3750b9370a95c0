"""The `publish` job."""

from pathlib import Path

from ...core.errors import DamagedIndexError
from ...core.index import snapshots
from ...core.index.store import write_store
from ...core.search.reader import save_cache
from ..places import PathLike, absolute, index_folder
from .verify import check_store


def publish(to: PathLike, index: PathLike | None = None, *, allow_removals: bool = False) -> Path:
    """Make the index as it is now the current snapshot in `to`, which readers open as an index.

    A damaged index is refused, and so is an empty one in place of a full one, unless allowed.
    """
    with write_store(index_folder(index), create=False) as store:
        if check := next((check for check in check_store(store) if not check.ok), None):
            damage = f"{check.check}: {check.detail}"
            raise DamagedIndexError(store.folder, damage, f"nothing was published; {check.remedy}")
        snapshots.check_target(store, absolute(to), allow_removals)
        save_cache(store)
        snapshots.publish(store, absolute(to))
    return absolute(to)
