"""From descriptors to an order and a score."""

import numpy as np

from .mesh import Array

SHORTLIST = 200


def rank(queries: dict[str, Array], vectors: dict[str, Array], rerank: bool) -> tuple[Array, Array]:
    scores = np.mean([vectors[kind] @ query for kind, query in queries.items()], axis=0)
    return np.argsort(-scores, kind="stable"), scores.clip(0, 1)
