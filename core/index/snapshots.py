"""Published indexes: immutable snapshots, and a pointer to the current one that swaps atomically.

Nothing here takes a lock, because locks on network shares are unreliable.
"""

import json
import os
import shutil
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

from ..errors import IndexFolderError
from ..files import replacing
from ..models.model_folder import model_files
from ..search.reader import Reader
from .cache_files import saved_cache_files
from .folder import DATABASE, POINTER, remove_index, snapshot_folders, unfinished_snapshots
from .libraries import list_libraries
from .models import index_models
from .store import Store, is_published, read_store

# Older snapshots stay for a while, since someone may be in the middle of searching one.
_KEPT = 3


def check_target(store: Store, target: Path, allow_removals: bool) -> None:
    if os.path.lexists(target / DATABASE):
        raise IndexFolderError(f"{target} is a working index; publish to a folder of its own")
    if os.path.lexists(target / POINTER) and not is_published(target):
        raise IndexFolderError(
            f"{target / POINTER} was not written by Lookalike; publish to a folder of its own"
        )
    if not (store.count_assets() or allow_removals) and (count := _published_assets(target)):
        raise IndexFolderError(
            f"{store.folder} is empty, and would replace {count:,} published assets; "
            "if that is meant, confirm with --allow-removals"
        )


def publish(store: Store, target: Path) -> Path:
    """Copy the index, which the caller has locked and checked, to a new snapshot in `target`."""
    for partial in unfinished_snapshots(target):
        remove_index(partial)
    snapshot = target / "snapshots" / f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
    with replacing(snapshot) as partial:
        models = index_models(store).values()
        own = [model / name for model in models for name in model_files(model)]
        for file in [store.folder / DATABASE, *saved_cache_files(store), *own]:
            copy = partial / file.relative_to(store.folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    # Where the libraries lie as seen from here finds them again on a share mounted elsewhere.
    nearby = {}
    for library in list_libraries(store):
        with suppress(ValueError):
            nearby[library.id] = Path(os.path.relpath(library.root, target)).as_posix()
    with replacing(target / POINTER) as partial:
        partial.write_text(json.dumps({"snapshot": snapshot.name, "nearby": nearby}), "utf-8")
    for old in snapshot_folders(target)[:-_KEPT]:
        if old != snapshot:
            remove_index(old)
    return snapshot


def _published_assets(target: Path) -> int:
    with suppress(IndexFolderError), closing(read_store(target)) as current, current.consistent():
        return current.count_assets()
    return 0


class Follower:
    """A reader of an index folder that moves on to each newly published snapshot.

    A reader is good only until the next is asked for.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pointer = self._read_pointer()
        self._reader = Reader(read_store(folder))

    def reader(self) -> Reader:
        if (pointer := self._read_pointer()) != self._pointer:
            # A share that is down, or a copy that is half synced, leaves the open snapshot in use.
            with suppress(IndexFolderError):
                previous, self._reader = self._reader, Reader(read_store(self.folder))
                previous.store.close()
                self._pointer = pointer
        return self._reader

    def close(self) -> None:
        self._reader.store.close()

    def _read_pointer(self) -> object:
        # A working index that was repaired, or deleted and made anew, is another file.
        with suppress(OSError):
            return (self.folder / DATABASE).stat().st_ino
        with suppress(OSError):
            return (self.folder / POINTER).read_bytes()
        return None
