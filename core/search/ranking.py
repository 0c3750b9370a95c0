"""From descriptors to a score for each pair, and to an order that also heeds their neighbours."""

from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Array

# Re-ranking looks at this many assets, however large the library is.
SHORTLIST = 200
# From this score on, two assets are copies for the purposes of ranking.
_COPY = 0.975
_LOOKS_IDENTICAL = 0.2

_NEIGHBOURS = 4.0
_ONE_SIDED = 0.3
_SPREAD = 0.8
_OWN_SCORE = 0.3
_TRUSTED_SCORES = (0.35, 0.55)


@dataclass(frozen=True)
class Fusion:
    """How the pose similarity moves the shape similarity. `scripts/fit_fusion.py` fits it.

    It always has its `share`. Above `sure_from`, which only the same thing in another pose tends
    to reach, it also closes up to `lift` of the gap that is left to 1.
    """

    share: float = 0.05
    sure_from: float = 0.94
    lift: float = 0.9

    def __call__(self, shape: Array, pose: Array) -> Array:
        # Shapes that look identical are alike whatever their spectra say: those of an asset made
        # of many parts can change with which of the parts just touch.
        doubt = ((1 - shape) / _LOOKS_IDENTICAL).clip(0, 1)
        mixed = shape + self.share * doubt * (pose - shape)
        sureness = ((pose - self.sure_from) / (1 - self.sure_from)).clip(0, 1)
        return mixed + self.lift * sureness * (1 - mixed)


FUSION = Fusion()


def similarity(first: dict[str, Array], second: dict[str, Array], fuse: Fusion = FUSION) -> Array:
    """1 - (L2 distance)² / 2 between the rows of unit descriptors, fused if there are two kinds."""
    cosines = {kind: first[kind] @ second[kind].T for kind in first}
    return fuse(**cosines) if len(cosines) > 1 else cosines.popitem()[1]


def rank(
    query: dict[str, Array], assets: dict[str, Array], rerank: bool, fuse: Fusion = FUSION
) -> tuple[Array, Array]:
    """The order (n,) of the assets' (n, d) descriptors, and their scores (n,) from 0 to 1.

    A score depends on the pair alone. Re-ranking never moves the best match, nor a copy.
    """
    scores = similarity(query, assets, fuse)
    order = np.argsort(-scores, kind="stable")
    if rerank:
        top = order[:SHORTLIST]
        nodes = {kind: np.vstack([query[kind], assets[kind][top]]) for kind in query}
        copies = np.count_nonzero(scores >= _COPY)
        # The neighbours of a poor match say little about the query.
        trust = np.interp(scores[top[min(copies, len(top) - 1)]], _TRUSTED_SCORES, (0, 1))
        closeness = trust * _diffuse(similarity(nodes, nodes, fuse))[1:] + _OWN_SCORE * scores[top]
        closeness[: max(1, copies)] = np.inf
        order[:SHORTLIST] = top[np.argsort(-closeness, kind="stable")]
    return order, scores.clip(0, 1)


def _diffuse(pairs: Array) -> Array:
    """(n,) how much the heat from each node of the neighbour graph overlaps that from node 0."""
    # A model kept in five formats is one node, or it would be its own only neighbour.
    first_copies = (pairs >= _COPY).argmax(axis=1)
    kept, node_of = np.unique(first_copies, return_inverse=True)
    pairs, count = pairs[np.ix_(kept, kept)], len(kept)
    pull = np.empty_like(pairs)
    by_place = np.exp(-np.arange(count) / _NEIGHBOURS)
    # Far places get none at all, which also keeps denormal numbers out of the solve.
    np.put_along_axis(pull, np.argsort(-pairs, axis=1), by_place * (by_place > 1e-6), axis=1)
    edges = (np.sqrt(pull * pull.T) + _ONE_SIDED * (pull + pull.T) / 2) * pairs.clip(0) ** 3
    np.fill_diagonal(edges, 0)
    scale = (edges.sum(axis=1) + 1e-6) ** -0.5
    stay = np.eye(count, dtype=pairs.dtype)
    heat = np.linalg.inv(stay - _SPREAD * edges * scale * scale[:, None]) - 0.7 * stay
    heat = np.sqrt(heat.clip(0))
    heat /= np.linalg.norm(heat, axis=1, keepdims=True)
    return (heat @ heat[0])[node_of]
