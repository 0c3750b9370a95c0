"""Collision meshes, which are known by their names."""

from . import names
from .parts import Part, box_of, triangles_of

# The least intersection over union with what it is named after, for a clear and a faint hint.
_NEAR, _WRAPS = 0.1, 0.7


def collision_meshes(parts: list[Part]) -> list[Part]:
    # What holds the whole asset, such as "Chair_with_collision", says nothing of any one part.
    shared = set.intersection(*(set(part.names) for part in parts))
    own = {part: [name for name in part.names if name not in shared] for part in parts}
    found = [part for part in parts if names.is_collision(own[part])]
    certain = set(found)
    return found + _hinted({part: own[part] for part in parts if part not in certain})


def _hinted(parts: dict[Part, list[str]]) -> list[Part]:
    """Parts with an ambiguous name, such as "Wall_col", that coarsely cover their namesake."""
    families: dict[tuple[str, bool], list[Part]] = {}
    plain: dict[str, list[Part]] = {}
    for part, own in parts.items():
        hints = [names.collision_hint(name) for name in own]
        # "Col_1" and "Hull" are common names for real parts, though not for what holds them.
        if hints and hints[0] and not hints[0][0] and own[0].upper() != "COL":
            hints[0] = None
        hint = next(filter(None, hints), None)
        if hint:
            families.setdefault(hint, []).append(part)
        else:
            for stem in {"", *(" ".join(names.words(name)) for name in own)}:
                plain.setdefault(stem, []).append(part)
    found = []
    for (stem, is_clear), members in families.items():
        rivals = plain.get(stem) or plain.get("")
        least = _NEAR if is_clear and stem in plain else _WRAPS
        is_coarser = rivals and triangles_of(members) < triangles_of(rivals)
        if rivals and is_coarser and box_of(members).overlap(box_of(rivals)) > least:
            found += members
    return found
