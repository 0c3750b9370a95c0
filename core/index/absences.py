"""Whether a file that is not there has been deleted, or may only be out of reach."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..formats.formats import FORMATS
from .libraries import Library
from .scan import Scan, is_within
from .store import Store

CONFIRM = "if they are really gone, confirm with --allow-removals"


@dataclass(frozen=True)
class Layout:
    """A library's folders as last seen: where other disks begin, and each one's inode number."""

    mounts: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)

    def place_of(self, folder: str) -> tuple[int | None, int | None]:
        """The disk that began at the folder, and the folder's number, if they are known."""
        if folder not in self.mounts:
            return None, self.numbers.get(folder)
        disk, number = self.mounts[folder].split(":")
        return int(disk), int(number)


def folder_numbers(store: Store, library: Library) -> dict[str, int]:
    """The `numbers` of the library's `Layout`."""
    return dict(store.setting(_numbers_setting(library), {}))


def save_folder_numbers(store: Store, library: Library, numbers: dict[str, int]) -> None:
    """The caller commits."""
    if numbers != folder_numbers(store, library):
        store.set_setting(_numbers_setting(library), numbers)


def _numbers_setting(library: Library) -> str:
    return f"folders of {library.id}"


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to the library's root, which is ""."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def doubtful_folders(
    library: Library, start: str, scan: Scan, known: Collection[str], before: Layout
) -> dict[str, str]:
    """The folders under `start` whose `known` files are all missing as in an outage, and why."""
    missing = [path for path in known if path not in scan.stamps]
    if not missing:
        return {}
    survivors = _all_folders(path for path in known if path in scan.stamps)
    occupied = _all_folders(scan.stamps)
    doubts: dict[str, str] = {}
    for folder in sorted(_all_folders(missing)):
        if not is_within(folder, start) or not doubts.keys().isdisjoint(folders_above(folder)):
            continue
        disk, number = before.place_of(folder)
        is_bare = folder not in occupied
        is_another = number is not None and scan.numbers.get(folder, number) != number
        if folder in scan.missing:
            doubts[folder] = "it is missing"
            continue
        if folder in survivors:
            # Some files are there, but they may be old copies that the mounted disk used to hide.
            is_unmounted = is_another and disk not in (None, _disk_of(library.root / folder))
        elif not folder or disk not in (None, _disk_of((library.root / folder).parent)):
            is_unmounted = is_bare or is_another
        else:
            # A bind mount from the same disk that has gone leaves an empty folder of another inode.
            is_unmounted = is_bare and is_another
        if is_unmounted:
            doubts[folder] = "it looks unmounted"
    return doubts


def may_be_offline(path: Path) -> bool:
    """False if a missing file's folder still holds models, or files of its type."""
    with suppress(OSError), os.scandir(path.parent) as entries:
        suffixes = (Path(entry.name).suffix.lower() for entry in entries)
        return path.is_symlink() or {*FORMATS, path.suffix.lower()}.isdisjoint(suffixes)
    return True


def _all_folders(paths: Iterable[str]) -> set[str]:
    own = {path.rpartition("/")[0] for path in paths}
    return own.union(*map(folders_above, own))


def _disk_of(folder: Path) -> int | None:
    with suppress(OSError):
        return folder.stat().st_dev
    return None
