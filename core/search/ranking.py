"""From descriptors to a score for each pair, and to an order that also heeds their neighbours."""

import heapq
from collections.abc import Callable

import numpy as np

from ..geometry.mesh import Array

# Re-ranking looks at this many assets, however large the library is.
SHORTLIST = 200
# From this score on, two assets are copies for the purposes of ranking.
_COPY = 0.975

# Re-ranking lifts an asset over another only if their scores differ by no more than this, and by
# no more than this share of the better one.
MAX_GAP, _MAX_GAP_SHARE = 0.15, 0.35

# An edge's weight falls by a factor of e for every so many ranks among a node's neighbours.
_NEIGHBOURS = 4.0
# The weight of an edge that only one of its nodes ranks highly.
_ONE_SIDED = 0.3
# The share of heat that each step of diffusion passes on.
_SPREAD = 0.8
# So much of a node's initial heat is taken off, or it would outweigh that of its neighbours.
_OWN_HEAT_DROPPED = 0.7
# The weight of an asset's own score beside the diffusion.
_OWN_SCORE = 0.3
# Diffusion counts not at all if the best match scores the first of these, and fully at the second.
_TRUSTED_SCORES = (0.35, 0.55)


# By descriptor: a unit vector, or a row of them for each asset.
Vectors = dict[str, Array]


def similarity(first: Vectors, second: Vectors, combine: Callable[..., Array]) -> Array:
    """1 - (L2 distance)² / 2 between the rows of each descriptor, combined into one."""
    return combine(**{kind: first[kind] @ second[kind].T for kind in first})


def rank(
    query: Vectors, assets: Vectors, rerank: bool, combine: Callable[..., Array]
) -> tuple[Array, Array]:
    """The order of the assets' (n, d) descriptors, and their scores (n,) from 0 to 1.

    A score depends on the pair alone. Re-ranking never moves the best match, nor a copy. Assets
    that lack the descriptors for a score are not in the order.
    """
    scores = similarity(query, assets, combine)
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    if rerank and len(order):
        top = order[:SHORTLIST]
        nodes = {kind: np.vstack([query[kind], assets[kind][top]]) for kind in query}
        copies = int(np.count_nonzero(scores >= _COPY))
        # The neighbours of a poor match say little about the query.
        trust = np.interp(scores[top[min(copies, len(top) - 1)]], _TRUSTED_SCORES, (0, 1))
        closeness = trust * _diffuse(similarity(nodes, nodes, combine))[1:]
        closeness += _OWN_SCORE * scores[top]
        closeness[: max(1, copies)] = np.inf
        order[:SHORTLIST] = top[_within_reach(closeness, scores[top])]
    return order, scores.clip(0, 1)


def _within_reach(closeness: Array, scores: Array) -> list[int]:
    """By `closeness`, but no asset comes before one that scores much better. `scores` fall."""
    floors = scores - np.minimum(MAX_GAP, _MAX_GAP_SHARE * np.abs(scores))
    reach = np.searchsorted(-scores, -floors, side="right").tolist()
    keys = (-closeness).tolist()
    waiting: list[tuple[float, int]] = []
    order: dict[int, None] = {}
    admitted = 0
    for best in range(len(scores)):
        for place in range(admitted, reach[best]):
            heapq.heappush(waiting, (keys[place], place))
        admitted = reach[best]
        while best not in order:
            order[heapq.heappop(waiting)[1]] = None
    return list(order)


def _diffuse(pairs: Array) -> Array:
    """(n,) how much the heat from each node of the neighbour graph overlaps that from node 0."""
    # A model kept in five formats is one node, or it would be its own only neighbour.
    first_copies = (pairs >= _COPY).argmax(axis=1)
    kept, node_of = np.unique(first_copies, return_inverse=True)
    if (count := len(kept)) < len(pairs):
        pairs = pairs[np.ix_(kept, kept)]
    # Cutting the weights off keeps denormal numbers, which are slow, out of the inverse.
    by_rank = np.exp(-np.arange(count) / _NEIGHBOURS)
    by_rank = by_rank[by_rank > 1e-6]
    pull = np.zeros_like(pairs)
    np.put_along_axis(pull, np.argsort(-pairs, axis=1)[:, : len(by_rank)], by_rank, axis=1)
    edges = (np.sqrt(pull * pull.T) + _ONE_SIDED * (pull + pull.T) / 2) * pairs.clip(0) ** 3
    np.fill_diagonal(edges, 0)
    scale = (edges.sum(axis=1) + 1e-6) ** -0.5
    identity = np.eye(count, dtype=pairs.dtype)
    heat = np.linalg.inv(identity - _SPREAD * edges * scale * scale[:, None])
    heat -= _OWN_HEAT_DROPPED * identity
    heat = np.sqrt(heat.clip(0))
    heat /= np.linalg.norm(heat, axis=1, keepdims=True)
    return (heat @ heat[0])[node_of]
