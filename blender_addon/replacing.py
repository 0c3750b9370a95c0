"""Putting an asset in the place of objects in the scene."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..bpy_render.blend_file import STUDIO
from ..bpy_render.extract import SceneGeometry, with_descendants
from ..core.errors import LookalikeError, UnusableFileError
from ..core.geometry.mesh import Y_TO_Z, normalise
from ..core.geometry.upright import stands_on_y
from ..core.limits import Limits
from ..headless.panel.messages import Choice
from .loading import HANDLES, all_or_nothing
from .placing import bring_in, is_neutral, size_and_foot
from .query import PLACE_IN_ASSET, SOURCE_NAME, SOURCE_PATH
from .succession import take_place

# An exact quarter turn about X is more often an importer's than the artist's.
_Y_UP_ODDS = 3.0


def replace(context: Any, selected: list[Any], asset: Choice, fit: bool) -> list[Any]:
    """Returns the roots of the copies. Cameras and lights stay."""
    selected = list(dict.fromkeys(_whole(one) for one in selected if one.type not in STUDIO))
    if not selected:
        raise LookalikeError("Cameras and lights are not replaced. Select a mesh.")
    if any(one.library or one.override_library for one in selected):
        raise LookalikeError("Linked objects cannot be replaced. Make them local first.")
    parts = {target: _parts(target, selected) for target in selected}
    inner = {part for family in parts.values() for part in family[1:]}
    parts = {target: family for target, family in parts.items() if target not in inner}
    old = [part for family in parts.values() for part in family]
    with all_or_nothing():
        first = with_descendants([bring_in(asset, context.scene.collection)])
        geometry = SceneGeometry(context.evaluated_depsgraph_get(), [*first, *old])
        own = size_and_foot(geometry.mesh(first, Limits())) if fit else None
        shifts = [_shift(geometry, family, own) for family in parts.values()]
        copies = [first, *(_another(first, asset) for _ in shifts[1:])]
    roots = [
        take_place(copy, family, shift, asset)
        for copy, family, shift in zip(copies, parts.values(), shifts, strict=True)
    ]
    bpy.data.batch_remove(old)
    return roots


def _is_part(member: Any, of: Any) -> bool:
    """Whether `member` came into the scene as a part of the same asset as `of`."""
    keys = SOURCE_PATH, SOURCE_NAME
    return PLACE_IN_ASSET in member and all(member.get(key) == of.get(key) for key in keys)


def _only_surface(root: Any) -> Any:
    """The one part that an added asset shows under its handle, if there is just one."""
    shown = [
        one
        for one in (root.children_recursive if root.type in HANDLES else [])
        if _is_part(one, root) and one.type not in HANDLES and not one.hide_render
    ]
    return shown[0] if len(shown) == 1 else None


def _whole(member: Any) -> Any:
    """A click on an added asset selects its mesh, not its handle."""
    root = member
    while root.parent and _is_part(root, root.parent):
        root = root.parent
    return root if root != member and _only_surface(root) == member else member


def _parts(target: Any, selected: list[Any]) -> list[Any]:
    """The target and what belongs to it. A vase that is merely parented to a table does not."""
    is_handle = target.type in HANDLES and not target.is_instancer

    def belongs(child: Any) -> bool:
        if SOURCE_PATH in child or SOURCE_PATH in target:
            return _is_part(child, target)
        return (
            child.type not in STUDIO if is_handle else child in selected and _touch(child, target)
        )

    parts = [target]
    for part in parts:
        parts += filter(belongs, part.children)
    return parts


def _touch(*objects: Any) -> bool:
    """Whether the boxes around the objects meet, or nearly."""
    corners = np.array(
        [np.c_[one.bound_box, np.ones(8)] @ np.transpose(one.matrix_world) for one in objects]
    )
    gaps = corners.min(axis=1).max(axis=0) - corners.max(axis=1).min(axis=0)
    return bool(gaps.max() <= 0.02 * np.ptp(corners, axis=(0, 1)).max())


def _shift(geometry: SceneGeometry, parts: list[Any], own: tuple[float, Any] | None) -> Any:
    """The copy's transform within its target's. With its `own` size and foot, it is fitted."""
    world, shift = parts[0].matrix_world, _without_files_transform(geometry, parts)
    if own and own[0]:
        frame = shift @ _unscaling(world @ shift)
        size, foot = size_and_foot(geometry.mesh(parts, Limits(), (world @ frame).inverted_safe()))
        if size:
            resize = Matrix.Scale(size / own[0], 4) @ Matrix.Translation(-own[1])
            return frame @ Matrix.Translation(foot) @ resize
    return shift


def _unscaling(matrix: Any) -> Any:
    return Matrix.Diagonal([*(1 / (abs(factor) or 1) for factor in matrix.to_scale()), 1])


def _without_files_transform(geometry: SceneGeometry, parts: list[Any]) -> Any:
    """Undoes the turn and scale that the target has from its file, not from the artist."""
    world = parts[0].matrix_world
    if SOURCE_PATH in parts[0]:
        shown = _only_surface(parts[0]) or parts[0]
        place = Matrix(np.reshape(shown.get(PLACE_IN_ASSET, np.eye(4)), (4, 4)).tolist())
        if shown == parts[0]:
            return place.to_3x3().to_4x4().inverted_safe()
        shift = world.inverted_safe() @ shown.matrix_world @ place.inverted_safe()
        return Matrix() if is_neutral(shift) else shift
    if world.col[1].to_3d().normalized().z < 0.9999 or not _stands_on_y(geometry, parts):
        return Matrix()
    scale, turn = world.to_scale(), Matrix(Y_TO_Z.T.tolist()).to_4x4()
    unit = 10 ** round(math.log10(abs(scale[1])))
    is_unit_change = all(math.isclose(factor, unit, rel_tol=1e-4) for factor in scale)
    return _unscaling(world) @ turn if is_unit_change else turn


def _stands_on_y(geometry: SceneGeometry, parts: list[Any]) -> bool:
    try:
        mesh = geometry.mesh(parts, Limits(), parts[0].matrix_world.inverted_safe())
        return stands_on_y(normalise(mesh)[0], _Y_UP_ODDS)
    except UnusableFileError:
        return False


def _another(family: list[Any], asset: Choice) -> list[Any]:
    """Shares meshes, like Duplicate Linked, unless its members may refer to each other."""
    if any(one.modifiers or one.constraints or one.animation_data or one.pose for one in family):
        return with_descendants([bring_in(asset, bpy.context.scene.collection)])
    copies = {member: member.copy() for member in family}
    for member, copy in copies.items():
        copy.parent = copies.get(member.parent)
        copy.matrix_parent_inverse = member.matrix_parent_inverse
        bpy.context.scene.collection.objects.link(copy)
    return list(copies.values())
