"""Searching by words or a picture, and letting words steer a picture or a shape."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..descriptors.look import LOOK_WIDTH, LookModel, asking_for
from ..descriptors.table import LOOK
from ..geometry.mesh import Array
from ..index.store import Store
from ..index.vectors import load_vectors
from .queries import Filters
from .ranking import Vectors
from .reader import Reader
from .wording import worded

# The parts of a query beside those of a shape: what is seen of its words, where they are written,
# and its picture.
SEEN, WRITTEN, PICTURE = "seen", "written", "picture"
# If no asset scores this much, nothing matches well. Nonsense seldom reaches it.
WEAK_WORDS, WEAK_PICTURE = 0.37, 0.3
# The likenesses of words and a look that score 0 and 1.
_UNRELATED, _PLAIN_MATCH = 0.06, 0.25
# Scores above this are compressed, so that they stay below 1 and keep their order.
_SQUEEZED_FROM = 0.95
# An asset that has all the words in its name closes this share of the gap to 1.
NAMED = 0.6
# The strength of an exact name. That of all other wordings is from 0 to 1.
_EXACT = 2.0
_WORDS_SHARE = 0.5
# The shortlist's length when words steer: what fits both parts need not be best for either.
_STEERED_DEPTH = 1000
# Text vectors lie far from all looks. A query scaled by this picks clusters by inner product,
# although faiss goes by L2 distance.
_STRETCH = 100


def words_query(vector: Array | None) -> Vectors:
    """`vector` is a row of `word_vectors`, or None for an index that has no looks."""
    written = {WRITTEN: np.ones(1, np.float32)}
    return written if vector is None else written | {SEEN: asking_for(vector)}


@dataclass(frozen=True, eq=False)
class Looking:
    """An index as a `Source` for such queries. It has no `model` if it has no looks."""

    reader: Reader
    model: LookModel | None
    text: str

    @property
    def store(self) -> Store:
        return self.reader.store

    def shortlist(self, query: Vectors, count: int, filters: Filters) -> tuple[Array, Vectors]:
        shape = {kind: one for kind, one in query.items() if kind not in (SEEN, WRITTEN, PICTURE)}
        if WRITTEN in query and (shape or PICTURE in query):
            count = max(count, _STEERED_DEPTH)
        wanted, passing = list(shape.items()), self.reader.passing(filters)
        if SEEN in query:
            wanted.append((LOOK, _STRETCH * query[SEEN]))
        if self.model and PICTURE in query:
            wanted.append((LOOK, _STRETCH * self.model.towards(query[PICTURE])))
        ids, vectors = self.reader.nearest(wanted, count, passing), {}
        if WRITTEN in query:
            ids, vectors[WRITTEN] = self._with_worded(ids, wanted, count, passing)
        if self.model:
            vectors[SEEN] = load_vectors(self.store, LOOK, ids, LOOK_WIDTH)
            if PICTURE in query:
                vectors[PICTURE] = self.model.for_pictures(vectors[SEEN])
        return ids, vectors | (self.reader.vectors(shape, ids) if shape else {})

    def _with_worded(
        self, ids: Array, wanted: list[tuple[str, Array]], count: int, passing: Array
    ) -> tuple[Array, Array]:
        """`ids` and the best assets that have the text's words, with their (n, 1) strengths."""
        known = self.reader.cache.columns.ids
        found = worded(self.store, self.text, passing=known[passing])
        by_id = np.zeros(self.reader.cache.columns.last_id + 1, np.float32)
        by_id[found.ids] = np.where(found.is_exact, _EXACT, found.strengths)
        ids = np.union1d(ids, found.ids[:count])
        if len(found.ids) > count:
            # Of a thousand assets that are all called "chair", the likeliest have to be there.
            are_best = by_id[known] >= np.float32(found.strengths[count])
            ids = np.union1d(ids, self.reader.nearest(wanted, count, are_best))
        return ids, by_id[ids, None]


def combined(of_shape: Callable[..., Array]) -> Callable[..., Array]:
    """The score for any of these queries. `of_shape` combines a shape's descriptors."""

    def combine(
        written: Any = None, seen: Any = None, picture: Any = None, **shape: Array
    ) -> Array:
        base = of_shape(**shape) if shape else picture
        if written is None:
            return base
        looks = np.zeros_like(written) if seen is None else _looks_score(seen)
        words = looks + (1 - looks) * NAMED * np.minimum(written, 1) ** 2
        if base is not None:
            return base + _WORDS_SHARE * (words - base)
        # Scores are cut off at 1 later, so exact names all score that, in the order of their looks.
        return np.where(written >= _EXACT, _EXACT + looks, words)

    return combine


def _looks_score(likeness: Array) -> Array:
    """Below 1, which is kept for an exact name. An asset that has no look scores 0."""
    score = np.nan_to_num((likeness - _UNRELATED) / (_PLAIN_MATCH - _UNRELATED))
    return np.minimum(score, _SQUEEZED_FROM + (score - _SQUEEZED_FROM) / 20)
