"""Levels of detail, of which only the best is the model."""

from collections import defaultdict

from . import names
from .parts import Part, box_of, triangles_of

# Unnumbered levels must be this alike in size, and this unlike in triangles.
_SAME_SIZE, _LESS_DETAIL = 0.15, 0.7


def lesser_levels(parts: list[Part]) -> list[Part]:
    return [*_numbered(parts), *_unnumbered(parts)]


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
        stems = (" ".join(names.words(name)) for name in part.names[:1])
        for stem in (stem for stem in stems if stem in families):
            if 0 not in families[stem] or -1 in families[stem]:
                families[stem][-1].append(part)
    lesser, best = [], {}
    for stem, levels in families.items():
        best[stem] = max(sorted(levels), key=lambda level: triangles_of(levels[level]))
        lesser += [part for level in levels if level != best[stem] for part in levels[level]]
    # Far levels are often merged into one object of another name.
    for stem, levels in families.items():
        better = [p for other, at in best.items() if at < best[stem] for p in families[other][at]]
        own, rivals = levels[best[stem]], better or (plain if best[stem] > 0 else [])
        if rivals and _stands_in_for(own, rivals):
            lesser += own
    return lesser


def _unnumbered(parts: list[Part]) -> list[Part]:
    families: dict[str, dict[str, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in (part for part in parts if not names.level_of_detail(part.names)):
        groups = [at for at, name in enumerate(part.names) if at and names.is_level_group(name)]
        if groups:
            families[f"in {part.names[groups[0]]}"][part.names[groups[0] - 1]].append(part)
        else:
            families[names.without_quality(part.name)][" ".join(names.words(part.name))].append(
                part
            )
    lesser = []
    for levels in (levels for levels in families.values() if len(levels) > 1):
        best = max(levels.values(), key=triangles_of)
        lesser += [
            part for level in levels.values() if _stands_in_for(level, best) for part in level
        ]
    return lesser


def _stands_in_for(level: list[Part], best: list[Part]) -> bool:
    is_coarser = triangles_of(level) <= _LESS_DETAIL * triangles_of(best)
    return is_coarser and box_of(level).is_sized_like(box_of(best), _SAME_SIZE)
