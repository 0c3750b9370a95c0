"""Finding assets by the words that people have given them."""

from dataclasses import dataclass

import numpy as np

from ..geometry.mesh import Array
from ..index.cache_files import newest_asset
from ..index.libraries import list_libraries
from ..index.spelling import findable_words, fold, wanted_words
from ..index.store import Store
from ..index.words import catalog_term, context_term, whole_name_term
from .lookup import Lookup

# What a word counts for in the name or the tags, and in the folders, catalog or description.
_OWN, _CONTEXT = 5, 3
_STOP_WORDS = {"a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "s", "the"}
_STOP_WORDS |= {"to", "with"}
# Each word costs a look-up, and a pasted page must not hold up a search.
_MOST_WORDS = 32


@dataclass(frozen=True)
class Wording:
    """Assets, best first. `strengths` run from 0 to 1; `is_exact` says the text is the name."""

    ids: Array
    strengths: Array
    is_exact: Array


def worded(
    store: Store, text: str, limit: int | None = None, passing: Array | None = None
) -> Wording:
    """The assets that have words of `text`, out of the ascending ids in `passing`.

    Call it within `Store.consistent`.
    """
    lookup, wanted = Lookup.of(store), telling_words(text)
    points = np.zeros(newest_asset(store) + 1, np.uint8)
    for forms in wanted:
        catalogs = [term for term, own in _catalog_words(store) if not own.isdisjoint(forms)]
        earned = np.zeros_like(points)
        earned[lookup.having([*map(context_term, forms), *catalogs])] = _CONTEXT
        earned[lookup.having(forms)] = _OWN
        points += earned
    full = _OWN * max(1, len(wanted))
    if wanted_words(text):
        # The exact name outranks all that merely have the words.
        points[lookup.having([whole_name_term(text)])] = full + 1
    ids = np.flatnonzero(points) if passing is None else passing[points[passing] > 0]
    ids = ids[np.argsort(full + 1 - points[ids], kind="stable")[:limit]]
    return Wording(ids, np.minimum(points[ids], full) / full, points[ids] > full)


def telling_words(text: str) -> list[set[str]]:
    """For each word of `text` that is worth looking up, the forms that answer it."""
    wanted = [forms for word, forms in wanted_words(text).items() if word not in _STOP_WORDS]
    return wanted[:_MOST_WORDS]


def named(store: Store, text: str, ids: Array) -> Array:
    """For each of `ids`, whether its name and tags have every word and pattern in `text`."""
    # Punctuation between words is passed over, but by itself it is no asset's word.
    if "*" not in text and not wanted_words(text):
        return np.zeros(len(ids), bool)
    lookup, passing = Lookup.of(store), np.ones(len(ids), bool)
    for part in text.split():
        if "*" in part:
            found = [lookup.fitting(fold(part))]
        else:
            found = [lookup.having(forms) for forms in wanted_words(part).values()]
        for some in found:
            passing &= np.isin(ids, some, kind="table")
    return passing


def _catalog_words(store: Store) -> list[tuple[str, set[str]]]:
    def split() -> list[tuple[str, set[str]]]:
        return [
            (catalog_term(id), set(findable_words(path)))
            for library in list_libraries(store)
            for id, path in library.state.catalogs.items()
        ]

    return store.remembered("catalog words", None, split)
