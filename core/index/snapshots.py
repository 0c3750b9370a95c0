"""Published indexes: immutable snapshots, and a pointer to the current one that swaps atomically.

Nothing here takes a lock, because locks on network shares are unreliable.
"""

import json
import os
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path

from ..errors import IndexFolderError
from ..files import replacing
from .libraries import list_libraries
from .models import index_models
from .reader import Reader
from .store import DATABASE, POINTER, Store, read_store

# Older snapshots stay for a while, since someone may be in the middle of searching one.
_KEPT = 3


def publish(store: Store, target: Path) -> Path:
    """Copy the index, which the caller has locked, to a new snapshot under `target`."""
    if (target / DATABASE).exists():
        raise IndexFolderError(f"{target} is a working index; publish to a folder of its own")
    # What an interrupted publication left.
    for partial in target.glob("snapshots/.*-*-*"):
        shutil.rmtree(partial, ignore_errors=True)
    snapshot = target / "snapshots" / f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
    with replacing(snapshot) as partial:
        partial.mkdir()
        for file in [store.folder / DATABASE, *store.folder.glob("cache-*")]:
            shutil.copyfile(file, partial / file.name)
        for model in index_models(store).values():
            shutil.copytree(model, partial / "models" / model.name)
    # Where the libraries lie as seen from here finds them again on a share mounted elsewhere.
    nearby = {}
    for library in list_libraries(store):
        with suppress(ValueError):
            nearby[library.id] = Path(os.path.relpath(library.root, target)).as_posix()
    with replacing(target / POINTER) as partial:
        partial.write_text(json.dumps({"snapshot": snapshot.name, "nearby": nearby}), "utf-8")
    for old in sorted(snapshot.parent.glob("[0-9]*-*"))[:-_KEPT]:
        if old != snapshot and (old / DATABASE).exists():
            shutil.rmtree(old, ignore_errors=True)
    return snapshot


class Follower:
    """A reader of an index folder that moves on to each newly published snapshot."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pointer = self._read_pointer()
        self._reader = Reader(read_store(folder))

    def reader(self) -> Reader:
        if (pointer := self._read_pointer()) != self._pointer:
            previous, self._reader = self._reader, Reader(read_store(self.folder))
            previous.store.close()
            self._pointer = pointer
        return self._reader

    def close(self) -> None:
        self._reader.store.close()

    def _read_pointer(self) -> object:
        with suppress(OSError):
            return (self.folder / POINTER).read_bytes()
        # A working index that was deleted and made anew is another file.
        with suppress(OSError):
            return (self.folder / DATABASE).stat().st_ino
        return None
