"""The one search: a query's descriptors against any number of sources, ranked together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from ..errors import UnknownFilterError
from ..geometry.mesh import Array
from ..index.store import Store
from .queries import Filters
from .ranking import SHORTLIST, Vectors, rank


class Source(Protocol):
    def shortlist(self, query: Vectors, count: int, filters: Filters) -> tuple[Array, Vectors]:
        """The ids and descriptors of at least the `count` nearest assets that pass `filters`.

        A descriptor that an asset lacks is a row of NaN.
        """


class Indexed(Source, Protocol):
    @property
    def store(self) -> Store: ...


S = TypeVar("S", bound=Source)


@dataclass(frozen=True)
class Ranking(Generic[S]):
    """Best first: the place of each asset's source in `sources`, its id there, and its score."""

    sources: Sequence[S]
    places: Array
    ids: Array
    scores: Array


def search(
    asked: Sequence[tuple[S, Vectors]],
    count: int,
    combine: Callable[..., Array],
    rerank: bool,
    filters: Filters,
) -> Ranking[S]:
    """The best `count` assets. Each source comes with the query as its own models describe it."""
    pools: dict[bytes, list[tuple[int, Array, Vectors]]] = {}
    refusals = []
    for place, (source, query) in enumerate(asked):
        try:
            ids, vectors = source.shortlist(query, max(count, SHORTLIST), filters)
        except UnknownFilterError as refusal:
            refusals.append(refusal)
            continue
        # Descriptors of other models cannot be compared, so their sources are ranked apart.
        models = b"".join(vector.tobytes() for vector in query.values())
        pools.setdefault(models, []).append((place, ids, vectors))
    if refusals and not pools:
        raise refusals[0]
    # Each pool's places, ids, scores and sort keys. The empty first row serves if there is no pool.
    columns = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0))]
    for pool in pools.values():
        query = asked[pool[0][0]][1]
        places = np.concatenate([np.full(len(ids), place) for place, ids, _ in pool])
        ids = np.concatenate([ids for _, ids, _ in pool])
        vectors = pool[0][2]
        if len(pool) > 1:
            vectors = {kind: np.concatenate([part[kind] for *_, part in pool]) for kind in query}
        order, scores = rank(query, vectors, rerank, combine)
        # Re-ranking leaves scores out of order, so pools are interleaved by their sorted scores.
        columns.append((places[order], ids[order], scores[order], -np.sort(-scores[order])))
    places, ids, scores, keys = map(np.concatenate, zip(*columns, strict=True))
    best = np.argsort(-keys, kind="stable")[:count]
    return Ranking([source for source, _ in asked], places[best], ids[best], scores[best])


@dataclass(frozen=True)
class _AllBut:
    """Descriptors in memory, less one row."""

    vectors: Vectors
    row: int

    def shortlist(self, query: Vectors, count: int, filters: Filters) -> tuple[Array, Vectors]:
        ids = np.delete(np.arange(len(next(iter(self.vectors.values())))), self.row)
        return ids, {kind: rows[ids] for kind, rows in self.vectors.items()}


def leave_one_out(vectors: Vectors, combine: Callable[..., Array], rerank: bool) -> Array:
    """(n, n − 1) for each row, the others as a search would order them if it were a new query."""
    count, orders = len(next(iter(vectors.values()))), []
    for row in range(count):
        asked = [(_AllBut(vectors, row), {kind: rows[row] for kind, rows in vectors.items()})]
        orders.append(search(asked, count, combine, rerank, Filters()).ids.astype(np.int32))
    return np.array(orders)
