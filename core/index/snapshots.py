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
from .cache_files import saved_cache_files
from .folder import (
    DATABASE,
    POINTER,
    TAGS,
    remove_index,
    remove_other_models,
    snapshot_folders,
    unfinished_snapshots,
)
from .integrity import INCOMPLETE
from .libraries import list_libraries
from .models import copy_model, index_models
from .store import IMMUTABLE, Store, is_published, read_store

# Older snapshots stay for a while, since someone may be in the middle of searching one.
_KEPT = 3


def check_target(store: Store, target: Path, allow_removals: bool) -> None:
    if os.path.lexists(target / DATABASE):
        raise IndexFolderError(f"{target} is a working index; publish to a folder of its own")
    if os.path.lexists(target / POINTER) and not is_published(target):
        raise IndexFolderError(
            f"{target / POINTER} was not written by Lookalike; publish to a folder of its own"
        )
    own = store.count_assets()
    is_incomplete = any(one.id in store.setting(INCOMPLETE, []) for one in list_libraries(store))
    if (
        (is_incomplete or not own)
        and not allow_removals
        and (count := _published_assets(target)) > own
    ):
        state = "has not reached all its libraries since it was repaired" if own else "is empty"
        raise IndexFolderError(
            f"{store.folder} {state}, and would replace {count:,} published assets; "
            "if that is meant, confirm with --allow-removals"
        )


def publish(store: Store, target: Path) -> Path:
    """Copy the index, which the caller has locked and checked, to a new snapshot in `target`."""
    for partial in unfinished_snapshots(target):
        remove_index(partial)
    for model in index_models(store).values():
        copy_model(model, target)
    snapshot = target / "snapshots" / f"{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
    with replacing(snapshot) as partial:
        partial.mkdir()
        for file in [store.folder / DATABASE, *saved_cache_files(store)]:
            shutil.copyfile(file, partial / file.name)
        with suppress(FileNotFoundError):
            shutil.copyfile(store.folder / TAGS, partial / TAGS)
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
    _remove_unused_models(target)
    return snapshot


def _published_assets(target: Path) -> int:
    with suppress(IndexFolderError), closing(read_store(target)) as current, current.consistent():
        return current.count_assets()
    return 0


def _remove_unused_models(target: Path) -> None:
    """If a snapshot cannot say which models it uses, they all stay."""
    used: set[str] = set()
    with suppress(IndexFolderError):
        for snapshot in snapshot_folders(target):
            if (snapshot / DATABASE).exists():
                with closing(Store(snapshot, IMMUTABLE, target)) as store, store.consistent():
                    used.update(store.setting("models", {}).values())
        remove_other_models(target, used)
