"""The names of an index's own files. Any others in its folder are never touched."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ..descriptors.table import DESCRIPTORS

DATABASE = "index.sqlite"
LOCK = "writer.lock"
TAGS = "user-tags.json"
# In a published index, this file names the current snapshot.
POINTER = "current.json"

_PARTIAL = r"\.[0-9a-f]{8}-"
_SNAPSHOT = r"\d{20}-[0-9a-f]{8}"


def cache_files(folder: Path) -> list[Path]:
    return _named(folder, r"cache-[0-9a-f]{32}-([\w-]+\.faiss|columns\.npz)")


def model_folders(folder: Path) -> list[Path]:
    return _named(folder / "models", f"({_PARTIAL})?[0-9a-f]{{16}}")


def remove_other_models(folder: Path, kept: Collection[str]) -> None:
    for model in model_folders(folder):
        if model.name not in kept:
            _remove_model(model)


def staging_folders(folder: Path) -> list[Path]:
    """Those that release 0.1.0 left of migrations that were not finished."""
    return _named(folder, r"migrating(-[0-9a-f]{16})+")


def snapshot_folders(published: Path) -> list[Path]:
    """Oldest first."""
    return _named(published / "snapshots", _SNAPSHOT)


def is_snapshot(folder: Path) -> bool:
    return folder.parent.name == "snapshots" and bool(re.fullmatch(_SNAPSHOT, folder.name))


def unfinished_snapshots(published: Path) -> list[Path]:
    return _named(published / "snapshots", _PARTIAL + _SNAPSHOT)


def _remove_model(folder: Path) -> None:
    own = {"model.json"}.union(*(descriptor.networks for descriptor in DESCRIPTORS.values()))
    names = "|".join(map(re.escape, own))
    _remove(folder, _named(folder, rf"({_PARTIAL})?({names})"))


def remove_index(folder: Path) -> None:
    """Remove a snapshot or a staging folder. What is in use or is not ours stays behind."""
    remove_other_models(folder, ())
    _remove(folder / "models", [])
    own = [folder / name for name in (DATABASE, f"{DATABASE}-journal", LOCK, TAGS)]
    _remove(folder, own + cache_files(folder))


def _remove(folder: Path, files: list[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
    with suppress(OSError):
        folder.rmdir()


def _named(folder: Path, pattern: str) -> list[Path]:
    found = sorted(folder.iterdir()) if os.path.isdir(folder) else []
    return [path for path in found if re.fullmatch(pattern, path.name) and not path.is_symlink()]
