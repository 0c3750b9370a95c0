"""Levels of detail, of which only the best is the model."""

import itertools
from collections import defaultdict

from . import names
from .parts import Part, box_of, triangles_of

# A lower level has at most this share of the best one's triangles.
_LESS_DETAIL = 0.7
# The least intersection over union of two levels' boxes.
_IN_ITS_PLACE = 0.4
# For levels that lie side by side: their greatest difference in size, and the fewest triangles
# of the best one.
_SAME_SIZE, _FINE = 0.15, 100


def lesser_levels(parts: list[Part]) -> list[Part]:
    unnumbered = [part for part in parts if not names.level_of_detail(part.names)]
    return [*_numbered(parts), *_grouped(unnumbered), *_graded(unnumbered)]


def _numbered(parts: list[Part]) -> list[Part]:
    families: dict[str, dict[int, list[Part]]] = defaultdict(lambda: defaultdict(list))
    plain = []
    for part in parts:
        if found := names.level_of_detail(part.names):
            families[found[0]][found[1]].append(part)
        else:
            plain.append(part)
    # Level 0 often has no number.
    for part in plain:
        levels = families.get(" ".join(names.words(part.title)))
        if levels and 0 not in levels:
            levels[-1].append(part)
    lesser: list[Part] = []
    best: dict[int, list[list[Part]]] = defaultdict(list)
    for levels in families.values():
        top = max(sorted(levels), key=lambda level: triangles_of(levels[level]))
        lesser += [part for level in levels if level != top for part in levels[level]]
        best[top].append(levels[top])
    # Far levels are often merged into one object of another name.
    for level in (level for level in best if level > 0):
        rivals = [part for at in best if at < level for own in best[at] for part in own] or plain
        if rivals:
            box, most = box_of(rivals), _LESS_DETAIL * triangles_of(rivals)
            for own in best[level]:
                if triangles_of(own) <= most and box_of(own).overlap(box) > _IN_ITS_PLACE:
                    lesser += own
    return lesser


def _grouped(parts: list[Part]) -> list[Part]:
    groups: dict[str, dict[str, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        for child, parent in itertools.pairwise(part.names):
            if names.is_level_group(parent):
                groups[parent][child].append(part)
    coarser = (sorted(levels.values(), key=triangles_of)[:-1] for levels in groups.values())
    return [part for levels in coarser for level in levels for part in level]


def _graded(parts: list[Part]) -> list[Part]:
    """Those that are named "low", "mid" and the like."""
    families: dict[str, dict[str, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in parts:
        graded = (n for n in part.names if names.without_quality(n) != " ".join(names.words(n)))
        name = next(graded, part.title)
        families[names.without_quality(name)][" ".join(names.words(name))].append(part)
    lesser: list[Part] = []
    for levels in (levels for levels in families.values() if len(levels) > 1):
        best = max(levels.values(), key=triangles_of)
        for level in levels.values():
            share, box = triangles_of(level) / triangles_of(best), box_of(level)
            # Side by side, "Shelf_High" and "Shelf_Low" are two shelves unless one is far finer.
            is_far_coarser = share <= _LESS_DETAIL / 2 and triangles_of(best) >= _FINE
            is_apart = is_far_coarser and box.is_sized_like(box_of(best), _SAME_SIZE)
            if is_apart or (share <= _LESS_DETAIL and box.overlap(box_of(best)) > _IN_ITS_PLACE):
                lesser += level
    return lesser
