"""The custom properties by which the objects that Lookalike placed are known again."""

from typing import Any

import bpy
from mathutils import Matrix

from ..core.choosing.rules import bare

SOURCE_PATH, SOURCE_NAME = "lookalike_path", "lookalike_name"
# On each part: its matrix in the asset's space.
_PLACE = "lookalike_place"
# On a root that took over a swapped object's transform: the asset's matrix in that root's space.
_FRAME = "lookalike_frame"
# How many modifiers an object came with.
_OWN_MODIFIERS = "lookalike_modifiers"
MARKS = {SOURCE_PATH, SOURCE_NAME, _PLACE, _FRAME, _OWN_MODIFIERS}


def mark(family: list[Any], path: str, name: str) -> None:
    """`family` begins with its root."""
    bpy.context.view_layer.update()
    to_root = family[0].matrix_world.inverted_safe()
    for member in family:
        # The asset may itself have been put together with Lookalike.
        for key in MARKS.intersection(member.keys()):
            del member[key]
        member[SOURCE_PATH], member[SOURCE_NAME] = path, name
        if member.modifiers:
            member[_OWN_MODIFIERS] = len(member.modifiers)
    for part in family[1:]:
        part[_PLACE] = _flat(to_root @ part.matrix_world)


def mark_carrier(carrier: Any, like: Any, frame: Any) -> None:
    """Mark `carrier` as a root of the same asset as `like`, at the local matrix `frame`."""
    carrier[SOURCE_PATH], carrier[SOURCE_NAME] = like[SOURCE_PATH], like[SOURCE_NAME]
    carrier[_FRAME] = _flat(frame)
    if like.parent == carrier:
        like[_PLACE] = _flat(_matrix(like, _FRAME).inverted_safe())
        carrier[_FRAME] = _flat(frame @ _matrix(like, _FRAME))


def is_placed(member: Any) -> bool:
    return SOURCE_PATH in member


def asset_matrix(member: Any) -> Any:
    """The world matrix of the asset that a placed object belongs to."""
    if _PLACE in member:
        return member.matrix_world @ _matrix(member, _PLACE).inverted_safe()
    return member.matrix_world @ _matrix(member, _FRAME)


def added_modifiers(member: Any) -> list[Any]:
    return list(member.modifiers)[member.get(_OWN_MODIFIERS, 0) :]


def whole_asset(member: Any, children: dict[Any, list[Any]]) -> list[Any]:
    """All the objects of the asset that a placed object belongs to, parents first."""
    root = member
    while root.parent and _is_part(root, root.parent):
        root = root.parent
    family = [root]
    for part in family:
        family += [child for child in children[part] if _is_part(child, part)]
    identities = {(bare(part.name), tuple(part[_PLACE])) for part in family[1:]}
    if member == root or len(identities) == len(family) - 1:
        return family
    # Parts were duplicated without their handle, so it now holds several copies.
    own = asset_matrix(member)
    return [part for part in family[1:] if _are_close(asset_matrix(part), own)]


def _is_part(member: Any, of: Any) -> bool:
    keys = SOURCE_PATH, SOURCE_NAME
    return _PLACE in member and all(member.get(key) == of.get(key) for key in keys)


def _flat(matrix: Any) -> list[float]:
    return [value for row in matrix for value in row]


def _matrix(member: Any, key: str) -> Any:
    values = list(member.get(key, ()))
    return Matrix([values[start : start + 4] for start in range(0, 16, 4)]) if values else Matrix()


def _are_close(a: Any, b: Any) -> bool:
    return bool(max(map(abs, _flat(a - b))) <= 1e-4 * max(map(abs, _flat(a))))
