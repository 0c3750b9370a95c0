"""Walking a library's folders for asset files."""

import fnmatch
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..assets import stamp_of
from ..catalogs import CATALOG_FILE
from ..formats import FORMATS
from .libraries import Library


@dataclass
class Scan:
    """Paths are relative to the library. What lies in an `unreachable` one may well still exist."""

    stamps: dict[str, str] = field(default_factory=dict)
    unreachable: dict[str, str] = field(default_factory=dict)
    mounts: dict[str, str] = field(default_factory=dict)
    catalog_files: list[Path] = field(default_factory=list)


NOT_STORABLE = "its path is not valid UTF-8; rename it"


def is_storable(path: str) -> bool:
    return path.isascii() or not re.search("[\ud800-\udfff]", path)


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


def scan_library(library: Library, start: str, known_folders: set[str]) -> Scan:
    """Find the asset files under `start`. Hidden files and folders are passed over."""
    scan = Scan()
    is_excluded = matcher(library.state.exclude)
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
        except OSError as error:
            scan.unreachable[folder] = f"the folder is unreachable: {error.strerror}"
            continue
        identity = f"{status.st_dev}:{status.st_ino}"
        # Some network drives number no files, and there only the path can reveal a loop.
        place = identity if status.st_ino else os.path.realpath(library.root / folder)
        if place in seen:
            continue
        seen.add(place)
        # An unmounted share leaves an empty folder, and not the same one.
        if not entries and library.state.mounts.get(folder, identity) != identity:
            scan.unreachable[folder] = "the folder is unreachable: it looks unmounted"
            continue
        if status.st_dev != parent_device:
            scan.mounts[folder] = identity
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.name.startswith(".") or is_excluded(path):
                continue
            if entry.is_symlink():
                if path in known_folders or os.path.isdir(entry):
                    links.append((path, None))
                    continue
            elif entry.is_dir():
                folders.append((path, status.st_dev))
                continue
            is_asset = entry.name[entry.name.rfind(".") :].lower() in FORMATS
            if is_asset and not is_storable(path):
                scan.unreachable[path] = NOT_STORABLE
            elif is_asset:
                scan.stamps[path] = stamp_of(entry.path)
            elif entry.name == CATALOG_FILE:
                scan.catalog_files.append(Path(entry.path))
    return scan
