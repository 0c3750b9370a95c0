"""Walking a library's folders for asset files."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import LookalikeError
from ..files import is_storable
from ..formats.catalogs import CATALOG_FILE
from ..formats.formats import FORMATS, UNREAD_FORMATS
from ..stamps import stamp_of
from .libraries import Library

# Recycle bins, snapshots and the like, as Windows, macOS and file servers name them.
_HOUSEKEEPING = re.compile(
    r"(^|/)(\$recycle\.bin|[#@]recycle(bin)?|recycler/s-1-[\d-]+|network trash folder"
    r"|[#~]snapshots?|@recently-snapshot|@sharesnap|@eadir|__macosx|lost\+found"
    r"|system volume information)$",
    re.IGNORECASE,
)


@dataclass
class Scan:
    """Paths are relative to the library.

    `unreachable` folders exist but cannot be listed. `missing` ones were expected, as where a
    link leads nowhere. `numbers` has the inode number of each folder that was listed.
    """

    stamps: dict[str, str] = field(default_factory=dict)
    unreachable: dict[str, str] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    mounts: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    catalog_files: list[Path] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)


_NOT_STORABLE = "its path is not valid UTF-8; rename it"


def check_storable(*folders: Path) -> None:
    for folder in folders:
        if not is_storable(str(folder)):
            raise LookalikeError(f"{folder}: {_NOT_STORABLE}")


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def tidy_patterns(patterns: list[str]) -> list[str]:
    return [*filter(None, (pattern.replace("\\", "/").rstrip("/") for pattern in patterns))]


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    """Tests a relative path: by its last name for a pattern without "/", else by all of it."""
    if not patterns:
        return lambda path: False
    rules = [
        ("/" in pattern, re.compile(fnmatch.translate(pattern.lstrip("/")), re.IGNORECASE))
        for pattern in patterns
    ]
    return lambda path: any(
        rule.match(path if whole else path.rpartition("/")[2]) for whole, rule in rules
    )


def passed_over(library: Library) -> Callable[[str], bool]:
    """Tests the relative path of a file or folder, but not the folders above it."""
    is_excluded = matcher(library.state.exclude)
    return lambda path: is_excluded(path) or bool(_HOUSEKEEPING.search(path))


def scan_library(library: Library, start: str, known_folders: set[str]) -> Scan:
    """Find the asset files under `start`. Hidden files and folders are passed over."""
    scan = Scan()
    is_excluded = passed_over(library)
    seen: set[str] = set()
    # Links wait until last, so that a folder that has a real path in the library goes by that.
    folders: list[tuple[str, int | None]] = [(start, None)]
    links: list[tuple[str, int | None]] = []
    while folders or links:
        folder, parent_device = (folders or links).pop()
        try:
            status = (library.root / folder).stat()
            with os.scandir(library.root / folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
        except (FileNotFoundError, NotADirectoryError):
            scan.missing.add(folder)
            continue
        except OSError as error:
            scan.unreachable[folder] = f"the folder is unreachable: {error.strerror}"
            continue
        identity = f"{status.st_dev}:{status.st_ino}"
        # Some network drives number no files, and there only the path can reveal a loop.
        place = identity if status.st_ino else os.path.realpath(library.root / folder)
        if place in seen:
            continue
        seen.add(place)
        scan.numbers[folder] = status.st_ino
        if status.st_dev != parent_device:
            scan.mounts[folder] = identity
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            # It is no asset, so a pattern such as "*.txt" is not meant for it.
            if entry.name == CATALOG_FILE:
                scan.catalog_files.append(Path(entry.path))
                continue
            if entry.name.startswith(".") or is_excluded(path):
                continue
            if entry.is_symlink():
                if path in known_folders or os.path.isdir(entry):
                    links.append((path, None))
                    continue
            elif entry.is_dir():
                folders.append((path, status.st_dev))
                continue
            suffix = entry.name[entry.name.rfind(".") :].lower()
            is_asset = suffix in FORMATS
            if is_asset and not is_storable(path):
                scan.unreachable[path] = _NOT_STORABLE
            elif is_asset:
                scan.stamps[path] = stamp_of(entry.path)
            elif suffix in UNREAD_FORMATS:
                scan.skipped[suffix] += 1
    return scan
