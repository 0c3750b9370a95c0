"""Grouping an index's assets: descriptors propose pairs, and the geometry decides."""

from collections.abc import Callable, Iterator

import numpy as np

from ..descriptors.table import DESCRIPTORS
from ..geometry.mesh import Array
from ..index.vectors import load_vectors
from .reader import Reader

_NEIGHBOURS = 8
_BATCH = 4096

Pair = tuple[int, int]


def similar_pairs(reader: Reader, without: set[int]) -> list[Pair]:
    """Each asset's nearest few, where they are alike enough to be copies; the most alike first."""
    found: dict[Pair, float] = {}
    after, left_out = 0, np.array(list(without), int)
    while True:
        # A lock for each batch lets a run of `index` go on meanwhile.
        with reader.store.consistent():
            reader.cache.refresh()
            columns = reader.cache.columns
            passing = columns.alive & ~np.isin(columns.ids, left_out)
            batch = columns.ids[passing & (columns.ids > after)][:_BATCH]
            if not len(batch):
                break
            for kind, descriptor in DESCRIPTORS.items():
                if descriptor.copies_from:
                    found.update(_batch_pairs(reader, kind, descriptor.copies_from, batch, passing))
        after = batch[-1]
    return sorted(found, key=lambda pair: (-found[pair], pair))


def _batch_pairs(
    reader: Reader, kind: str, least: float, ids: Array, passing: Array
) -> Iterator[tuple[Pair, float]]:
    vectors = load_vectors(reader.store, kind, ids)
    is_described = ~np.isnan(vectors[:, 0])
    if not is_described.any():
        return
    ids, vectors = ids[is_described], vectors[is_described]
    neighbours = reader.cache.nearest(kind, vectors, _NEIGHBOURS + 1, passing, scanned=4000)
    neighbours = np.where(neighbours < 0, ids[:, None], neighbours)
    others, places = np.unique(neighbours, return_inverse=True)
    theirs = load_vectors(reader.store, kind, others)[places.reshape(neighbours.shape)]
    similarity = np.einsum("nd,nkd->nk", vectors, theirs)
    alike = (similarity >= least) & (neighbours != ids[:, None])
    for row, column in zip(*np.nonzero(alike), strict=True):
        one, other = sorted((int(ids[row]), int(neighbours[row, column])))
        yield (one, other), float(similarity[row, column])


class Groups:
    """Each group is known by its first member, and only that member is compared.

    So small differences cannot add up along a chain of copies.
    """

    def __init__(self, matches: Callable[[int, int], bool]) -> None:
        self._matches = matches
        self._leaders: dict[int, int] = {}
        self._compared: set[Pair] = set()
        self.members: dict[int, list[int]] = {}

    def followers(self) -> set[int]:
        return {member for member, leader in self._leaders.items() if member != leader}

    def consider(self, pair: Pair) -> bool:
        """Join the pair's groups if they match. True if they were joined."""
        one, other = (self._leaders.get(member, member) for member in pair)
        if one == other or (key := (min(one, other), max(one, other))) in self._compared:
            return False
        self._compared.add(key)
        if not self._matches(one, other):
            return False
        if len(self.members.get(other, ())) > len(self.members.get(one, ())):
            one, other = other, one
        joining = self.members.pop(other, [other])
        self.members.setdefault(one, [one]).extend(joining)
        self._leaders.update(dict.fromkeys(joining, one))
        return True
