"""Descriptors as the store holds them."""

import numpy as np

from ..geometry.mesh import Array
from .store import Store


def load_vectors(store: Store, kind: str, ids: Array) -> Array:
    """(n, d) the exact descriptors of the assets with these ascending `ids`."""
    rows = store.sql.execute(
        "SELECT vector FROM descriptors WHERE kind = ? "
        "AND asset IN (SELECT value FROM json_each(?)) ORDER BY asset",
        (kind, str(ids.tolist())),
    )
    return stack_vectors(rows.fetchall())


def stack_vectors(rows: list[tuple[bytes]]) -> Array:
    return np.frombuffer(b"".join(vector for (vector,) in rows), "<f4").reshape(len(rows), -1)
