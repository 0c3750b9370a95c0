"""Descriptors as the store holds them."""

import numpy as np

from ..geometry.mesh import Array
from .store import Store


def load_vectors(store: Store, kind: str, ids: Array, width: int = 1) -> Array:
    """(n, d) the assets' exact descriptors, in order, and NaN for those that have none.

    `width` is d if none of them has one.
    """
    rows = store.sql.execute(
        "SELECT wanted.key, vector FROM json_each(?) AS wanted "
        "CROSS JOIN descriptors ON asset = wanted.value AND kind = ?",
        (str(ids.tolist()), kind),
    ).fetchall()
    if not rows:
        return np.full((len(ids), width), np.nan, np.float32)
    places, found = stack_vectors(rows)
    vectors = np.full((len(ids), found.shape[1]), np.nan, np.float32)
    vectors[places] = found
    return vectors


def stack_vectors(rows: list[tuple[int, bytes]]) -> tuple[Array, Array]:
    """(n,) the rows' numbers and (n, d) their vectors."""
    numbers, blobs = zip(*rows, strict=True)
    return np.array(numbers), np.frombuffer(b"".join(blobs), "<f4").reshape(len(rows), -1)
