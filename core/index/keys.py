"""The keys by which assets stay known through re-indexing and moves."""

import uuid
from collections.abc import Callable
from pathlib import Path

from ..assets import Facts
from .libraries import Library, list_libraries
from .store import Store

_COPIES_TRIED = 200


def claim_key(store: Store, library: Library, path: str, digest: str, facts: Facts) -> str:
    """The key that this asset last had: in a file of this path, or else of this content."""
    for condition, values in (
        ("library = ? AND path = ?", (library.id, path)),
        ("digest = ?", (digest,)),
    ):
        row = store.sql.execute(
            f"SELECT rowid, key FROM spare_keys WHERE {condition} AND name = ? AND kind = ? "
            "ORDER BY rowid DESC LIMIT 1",
            (*values, facts.name, facts.kind),
        ).fetchone()
        if row:
            store.sql.execute("DELETE FROM spare_keys WHERE rowid = ?", row[:1])
            return str(row[1])
    return uuid.uuid4().hex[:16]


def release_moved_keys(store: Store, digest: str, has_left: Callable[[int, Path], bool]) -> int:
    """Make the keys of a file of this content spare, if `has_left` says so of its id and path.

    Returns that file's id, or 0. Its record stays for now, under new keys.
    """
    rows = store.sql.execute("SELECT id, library, path FROM files WHERE digest = ?", (digest,))
    roots: dict[int, Path] = {}
    for file, library, path in rows.fetchmany(_COPIES_TRIED):
        roots = roots or {one.id: one.root for one in list_libraries(store)}
        if has_left(file, roots[library] / path):
            store.sql.execute(
                "INSERT INTO spare_keys SELECT key, NULL, '', ?, kind, name FROM assets "
                "WHERE file = ?",
                (digest, file),
            )
            store.sql.execute(
                "UPDATE assets SET key = lower(hex(randomblob(8))) WHERE file = ?", (file,)
            )
            return int(file)
    return 0
