"""Finding, by their names, the files that indexing has not come to yet."""

from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from ..formats.units import METRES
from ..index.libraries import Library, list_libraries
from ..index.spelling import findable_words, split_words
from ..index.store import Store
from ..index.units import unit_of
from ..index.unread import MOST_UNREAD, listed_unread, still_unread
from .columns import is_library
from .looking import NAMED
from .queries import Filters, Match, Options
from .wording import telling_words


def with_unread(
    found: list[Match], stores: list[Store], text: str, options: Options
) -> list[Match]:
    """The best of `found`, and of the unread files whose names have all the words of `text`."""
    # Nothing is known yet of what the other filters ask for.
    wanted = options.filters.library
    if options.filters != Filters(library=wanted):
        return found
    unread = [
        match
        for store in stores
        for library in list_libraries(store)
        if not wanted or is_library(library, wanted)
        for match in _matches(store, library, text, options.k)
    ]
    if not unread:
        return found
    if options.fold:
        namesakes: dict[tuple[object, str], list[Match]] = {}
        for match in unread:
            namesakes.setdefault((match.library, match.name), []).append(match)
        unread = [replace(first, copies=tuple(rest)) for first, *rest in namesakes.values()]
    return sorted([*found, *unread], key=lambda match: -match.score)[: options.k]


def _matches(store: Store, library: Library, text: str, count: int) -> list[Match]:
    if not (wanted := telling_words(text)):
        return []
    paths = [
        path
        for path in listed_unread(store, library)
        if all(not forms.isdisjoint(_words_of(path)) for forms in wanted)
    ]
    exact = "".join(split_words(text))
    scores = {
        path: 1.0 if "".join(split_words(PurePosixPath(path).stem)) == exact else NAMED
        for path in sorted(still_unread(store, library, paths))
    }
    # More than `count`, since folding joins the formats of a model.
    best = sorted(scores, key=lambda path: -scores[path])[: 8 * count]
    return [_match(library, path, scores[path]) for path in best]


@lru_cache(MOST_UNREAD)
def _words_of(path: str) -> tuple[str, ...]:
    return tuple(findable_words(PurePosixPath(path).stem))


def _match(library: Library, path: str, score: float) -> Match:
    return Match(
        id=0,
        key="",
        path=library.root / path,
        name=PurePosixPath(path).stem,
        kind="file",
        library=library.root,
        catalog="",
        triangles=0,
        size=(0.0, 0.0, 0.0),
        unit=METRES[unit_of(library, path)],
        y_up=False,
        left_out=(),
        tags=(),
        description="",
        score=score,
        copies=(),
    )
