"""Putting an asset in the place of objects in the scene."""

import math
from typing import Any

import bpy
from mathutils import Matrix

from ..bpy_render.blend_file import STUDIO
from ..bpy_render.extract import SceneGeometry, with_descendants
from ..core.errors import LookalikeError, UnusableFileError
from ..core.limits import Limits
from ..core.mesh import Y_TO_Z, normalise
from ..core.upright import stands_on_y
from .loading import Asset, all_or_nothing
from .placing import bring_in, is_neutral, new_handle, size_and_foot
from .query import IS_PART, SOURCE_NAME, SOURCE_PATH

_PARENTING = ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse")
_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
# A shape that stands as well on either axis is taken to have been turned on purpose.
_Y_UP_ODDS = -1.0


def replace(context: Any, selected: list[Any], asset: Asset, fit: bool) -> list[Any]:
    """Each copy takes its target's transform, motion, parent, collections and other children."""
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
    roots = list(map(_take_place, copies, parts.values(), shifts))
    bpy.data.batch_remove(old)
    return roots


def _parts(target: Any, selected: list[Any]) -> list[Any]:
    """The target and what belongs to it. A lamp that is merely parented to a table does not."""
    is_handle = target.type in {"EMPTY", "ARMATURE"} and not target.is_instancer

    def belongs(child: Any) -> bool:
        if SOURCE_PATH in child:
            is_kin = all(child.get(key) == target.get(key) for key in (SOURCE_PATH, SOURCE_NAME))
            return bool(child.get(IS_PART) and (is_kin or child in selected))
        is_body = is_handle and SOURCE_PATH not in target and child.type not in STUDIO
        return is_body or child in selected

    parts = [target]
    for part in parts:
        parts += filter(belongs, part.children)
    return parts


def _shift(geometry: SceneGeometry, parts: list[Any], own: tuple[float, Any] | None) -> Any:
    """The copy's transform within its target's. With its `own` size and foot, it is fitted."""
    world = parts[0].matrix_world
    scale = [abs(factor) or 1.0 for factor in world.to_scale()]
    unscaled, turn = Matrix.Diagonal([*scale, 1]).inverted(), _importers_turn(geometry, parts)
    if own and own[0]:
        frame = unscaled @ turn
        size, foot = size_and_foot(geometry.mesh(parts, Limits(), (world @ frame).inverted_safe()))
        if size:
            resize = Matrix.Scale(size / own[0], 4) @ Matrix.Translation(-own[1])
            return frame @ Matrix.Translation(foot) @ resize
    unit = 10 ** round(math.log10(scale[0]))
    is_unit_change = all(math.isclose(factor, unit, rel_tol=1e-4) for factor in scale)
    return unscaled @ turn if is_unit_change and not is_neutral(turn) else turn


def _importers_turn(geometry: SceneGeometry, parts: list[Any]) -> Any:
    """Undoes the quarter turn that stood a Y-up file up: it would lay the copy on its back."""
    world = parts[0].matrix_world
    if SOURCE_PATH in parts[0] or world.col[1].to_3d().normalized().z < 0.9999:
        return Matrix()
    try:
        surface, _ = normalise(geometry.mesh(parts, Limits(), world.inverted_safe()))
    except UnusableFileError:
        return Matrix()
    return Matrix(Y_TO_Z.T.tolist()).to_4x4() if stands_on_y(surface, _Y_UP_ODDS) else Matrix()


def _another(family: list[Any], asset: Asset) -> list[Any]:
    """Shares meshes, like Duplicate Linked, unless its members may refer to each other."""
    if any(one.modifiers or one.constraints or one.animation_data or one.pose for one in family):
        return with_descendants([bring_in(asset, bpy.context.scene.collection)])
    copies = {member: member.copy() for member in family}
    for member, copy in copies.items():
        copy.parent = copies.get(member.parent)
        copy.matrix_parent_inverse = member.matrix_parent_inverse
        bpy.context.scene.collection.objects.link(copy)
    return list(copies.values())


def _take_place(family: list[Any], parts: list[Any], shift: Any) -> Any:
    root, target, everything = family[0], parts[0], bpy.context.scene.collection
    # Keyframes would overwrite the shift, so it goes one level down.
    if (target.animation_data or target.constraints) and not is_neutral(shift):
        inner, root = root, new_handle(root[SOURCE_NAME], everything)
        for key in (SOURCE_PATH, SOURCE_NAME, IS_PART):
            root[key] = inner[key]
        inner.parent, inner.matrix_basis, inner[IS_PART] = root, shift, True
        family, shift = [root, *family], Matrix()
    for member in family:
        everything.objects.unlink(member)
    for holder in target.users_collection:
        holder.objects.unlink(target)
        for member in family:
            holder.objects.link(member)
    for name in (*_PARENTING, "rotation_mode", *_DELTAS):
        setattr(root, name, getattr(target, name))
    root.matrix_basis = target.matrix_basis @ shift
    _copy_motion(target, root)
    _adopt_children(parts, root, (target.matrix_world @ shift).inverted_safe())
    target.user_remap(root)
    return root


def _copy_motion(target: Any, root: Any) -> None:
    for constraint in target.constraints:
        root.constraints.copy(constraint)
    if motion := target.animation_data:
        copied = root.animation_data_create()
        copied.action = motion.action
        if getattr(motion, "action_slot", None):
            copied.action_slot = motion.action_slot
        for driver in motion.drivers:
            if driver.data_path.startswith(("location", "rotation", "scale", "constraints")):
                copied.drivers.from_existing(src_driver=driver)


def _adopt_children(parts: list[Any], root: Any, to_root: Any) -> None:
    for child in (child for part in parts for child in part.children if child not in parts):
        if child.parent_type == "OBJECT":
            placed = child.parent.matrix_world @ child.matrix_parent_inverse
        else:
            placed = child.matrix_world @ child.matrix_basis.inverted_safe()
        child.parent, child.parent_type = root, "OBJECT"
        child.matrix_parent_inverse = to_root @ placed
