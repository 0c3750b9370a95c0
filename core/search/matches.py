"""From a ranking of indexes to the matches that people see."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..descriptors.table import measure
from ..geometry.mesh import Array
from .queries import Entry, Match, Options, Origin
from .ranking import Vectors
from .reader import load_entries
from .sources import Indexed, Ranking, search
from .tiles import fold

# At least this many are ranked, since the query's own entry may tie with its copies.
_MANY_COPIES = 50


def find_matches(
    asked: Sequence[tuple[Indexed, Vectors]],
    options: Options,
    itself: Origin | Entry | None = None,
    combine: Callable[..., Array] | None = None,
) -> list[Match]:
    """The caller holds each store consistent. The entry of the query `itself` comes first."""
    combine = combine or measure(options.by).combine
    depth = max(8 * options.k if options.fold else options.k, _MANY_COPIES)
    while True:
        ranking = search(asked, depth, combine, options.rerank, options.filters)
        found = _load(ranking)
        found.sort(key=lambda pair: not _is_itself(pair[1], itself))
        matches = _shown(found, options)
        if len(matches) == options.k or len(ranking.ids) < depth // 2:
            return matches
        depth *= 4


def _load(ranking: Ranking[Indexed]) -> list[tuple[Indexed, Match]]:
    entries = []
    for place, source in enumerate(ranking.sources):
        ids: Array = ranking.ids[ranking.places == place]
        entries.append({one.id: one for one in load_entries(source.store, ids.tolist())})
    scores = np.round(ranking.scores.astype(float), 4).tolist()
    rows = zip(ranking.places.tolist(), ranking.ids.tolist(), scores, strict=True)
    found = [
        (ranking.sources[place], Match.of(entries[place][id], score)) for place, id, score in rows
    ]
    return _each_once(found) if len(ranking.sources) > 1 else found


def _each_once(found: list[tuple[Indexed, Match]]) -> list[tuple[Indexed, Match]]:
    """Two indexes may cover one asset, and a query may be asked in two forms."""
    best: dict[object, tuple[Indexed, Match]] = {}
    for source, match in found:
        asset = match.path, match.kind, match.name
        if asset not in best or match.score > best[asset][1].score:
            best[asset] = source, match
    return list(best.values())


def _shown(found: list[tuple[Indexed, Match]], options: Options) -> list[Match]:
    """The first k, folded and without those to leave out, if the options ask for either."""
    if not (options.fold or options.leave_out):
        return [match for _, match in found[: options.k]]
    groups = fold(found) if options.fold else [[match] for _, match in found]
    if options.leave_out:
        groups = [kept for group in groups if (kept := _without(group, options.leave_out))]
    first = groups[: options.k]
    return [replace(best, copies=tuple(rest)) if rest else best for best, *rest in first]


def _is_itself(match: Match, query: Origin | Entry | None) -> bool:
    if isinstance(query, Entry):
        return match.key == query.key
    return query is not None and match.name == query.name and match.path == query.path


def _without(group: list[Match], origins: list[Origin]) -> list[Match]:
    """An asset that is left out takes its exports with it, which are its namesakes."""
    names = {match.name for match in group for origin in origins if _is_at(match, origin)}
    return [match for match in group if match.name not in names]


def _is_at(match: Match, origin: Origin) -> bool:
    if match.kind != "file" and match.name != origin.name:
        return False
    # Following links is slow on a share, so it is done only where one is likely.
    may_be_linked = match.path.name == origin.path.name or match.score > 0.9
    return may_be_linked and os.path.realpath(match.path) == os.path.realpath(origin.path)
