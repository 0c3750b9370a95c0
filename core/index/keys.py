"""The keys by which assets stay known through re-indexing and moves.

The key of an asset that goes becomes spare. An asset that is saved takes the spare key of its path
for the time being. Only once a run has seen every file is it known which content went where.
"""

import os
import uuid
from dataclasses import dataclass

from ..assets import Facts
from .libraries import Library, list_libraries
from .store import Store
from .tags import RENAMED, spare_lost_keys

_COPIES_TRIED = 50
_OF_ITS_PATH = "library = ? AND path = ?"


@dataclass(frozen=True)
class _Unsettled:
    id: int
    key: str
    library: int
    path: str
    digest: str
    kind: str
    name: str


def provisional_key(store: Store, library: Library, path: str, facts: Facts) -> str:
    spares = _spares(store, facts.kind, facts.name, _OF_ITS_PATH, library.id, path)
    return spares[0][0] if spares else _new_key()


def settle_keys(store: Store) -> None:
    """A key follows its content if that has turned up, and else stays with its path.

    The caller commits.
    """
    rows = store.sql.execute(
        "SELECT assets.id, key, library, path, digest, kind, name FROM unsettled "
        "CROSS JOIN assets ON assets.id = asset CROSS JOIN files ON files.id = file"
    )
    waiting, taken = [_Unsettled(*row) for row in rows], set()
    if waiting:
        spare_lost_keys(store)
    for find in (_same_file, _same_content, _same_path):
        left = []
        for asset in waiting:
            if key := find(store, asset):
                if key != asset.key and asset.key not in taken:
                    _note_renaming(store, asset.key, key)
                taken.add(key)
                _give(store, asset, key)
                store.sql.execute("DELETE FROM spare_keys WHERE key = ?", (key,))
            else:
                left.append(asset)
        waiting = left
    roots = {library.id: library.root for library in list_libraries(store)}
    for asset in waiting:
        twins = store.sql.execute(
            "SELECT library, path FROM files WHERE digest = ? LIMIT ?",
            (asset.digest, _COPIES_TRIED),
        ).fetchall()
        # It may have been moved from a place whose entries have not been given up yet.
        may_inherit = len(twins) > 1 and not all(
            os.path.lexists(roots[i] / path) for i, path in twins
        )
        key = _new_key() if asset.key in taken else asset.key
        _give(store, asset, key, is_final=not may_inherit)


def _note_renaming(store: Store, former: str, key: str) -> None:
    """Users may have tagged the asset by its provisional key.

    One that was only borrowed from the asset's path still stands for its own asset.
    """
    store.sql.execute(
        "REPLACE INTO settings SELECT :prefix || :former, json_quote(:key) "
        "WHERE NOT EXISTS (SELECT 1 FROM spare_keys WHERE key = :former)",
        {"prefix": RENAMED, "former": former, "key": key},
    )


def _give(store: Store, asset: _Unsettled, key: str, is_final: bool = True) -> None:
    if key != asset.key:
        store.sql.execute("UPDATE assets SET key = ? WHERE id = ?", (key, asset.id))
    if is_final:
        store.sql.execute("DELETE FROM unsettled WHERE asset = ?", (asset.id,))


def _same_file(store: Store, asset: _Unsettled) -> str:
    place = asset.library, asset.path, asset.digest
    spares = _spares(store, asset.kind, asset.name, f"{_OF_ITS_PATH} AND digest = ?", *place)
    return spares[0][0] if spares else ""


def _same_content(store: Store, asset: _Unsettled) -> str:
    """Of several copies, the one whose path ends most like this one's."""

    def likeness(spare: tuple[str, str]) -> int:
        pairs = zip(spare[1].split("/")[::-1], asset.path.split("/")[::-1], strict=False)
        return sum(theirs == own for theirs, own in pairs)

    spares = _spares(store, asset.kind, asset.name, "digest = ?", asset.digest)
    return max(spares, key=likeness)[0] if spares else ""


def _same_path(store: Store, asset: _Unsettled) -> str:
    spares = _spares(store, asset.kind, asset.name, _OF_ITS_PATH, asset.library, asset.path)
    return spares[0][0] if spares else ""


def _spares(
    store: Store, kind: str, name: str, where: str, *values: object
) -> list[tuple[str, str]]:
    """Keys and their last paths, newest first."""
    return store.sql.execute(
        f"SELECT key, path FROM spare_keys WHERE {where} AND name = ? AND kind = ? "
        "ORDER BY rowid DESC LIMIT 1000",
        (*values, name, kind),
    ).fetchall()


def _new_key() -> str:
    return uuid.uuid4().hex[:16]
