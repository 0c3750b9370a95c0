"""The saved search cache as files, which can be checked without loading faiss."""

import zlib
from contextlib import suppress
from pathlib import Path

from .folder import cache_files
from .store import Store

_CHUNK = 1 << 20


def saved_cache_files(store: Store) -> list[Path]:
    start = f"cache-{store.setting('cache')}-"
    return [file for file in cache_files(store.folder) if file.name.startswith(start)]


def checksums(store: Store) -> dict[str, int]:
    sums = {}
    for path in saved_cache_files(store):
        sums[path.name] = 0
        with suppress(OSError), path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                sums[path.name] = zlib.crc32(chunk, sums[path.name])
    return sums


def has_checksums(store: Store) -> bool:
    """False for a cache that release 0.1.0 saved."""
    return any(str(store.setting("cache")) in name for name in store.setting("cache checksums", {}))


def is_intact(store: Store) -> bool:
    return has_checksums(store) and checksums(store) == store.setting("cache checksums")


def newest_asset(store: Store) -> int:
    return int(store.sql.execute("SELECT coalesce(max(id), 0) FROM assets").fetchone()[0])


def is_up_to_date(store: Store) -> bool:
    has_removals = store.sql.execute("SELECT 1 FROM removed LIMIT 1").fetchone()
    is_behind = has_removals or store.setting("cached up to") != newest_asset(store)
    return not is_behind and is_intact(store)
