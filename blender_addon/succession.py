"""Handing all that an object is to its scene over to the copy that replaces it."""

from typing import Any

import bpy
from mathutils import Matrix

from ..headless.panel.messages import Choice
from .placing import is_neutral, mark, new_handle
from .query import PLACE_IN_ASSET, SOURCE_NAME, SOURCE_PATH

_PARENTING = ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse")
_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_STRIP = ["action_slot", "action_frame_start", "action_frame_end", "scale", "repeat", "mute"]
_STRIP += ["blend_type", "blend_in", "blend_out", "extrapolation", "use_reverse"]
_MODIFIER_TARGETS = ("object", "target")


def take_place(family: list[Any], parts: list[Any], shift: Any, asset: Choice) -> Any:
    """Give `family`'s root the transform, times `shift`, and the ties of `parts`' root."""
    root, target, everything = family[0], parts[0], bpy.context.scene.collection
    users = bpy.data.user_map(subset=[target], value_types={"OBJECT"})[target].difference(parts)
    # Keyframes would overwrite the shift, and followers would feel it, so it goes one level down.
    is_tied = target.animation_data or any(one.constraints for one in [target, *users])
    if is_tied and not is_neutral(shift):
        inner, root = root, new_handle(asset.name, everything)
        inner.parent, inner.matrix_basis = root, shift
        family, shift = [root, *family], Matrix()
        mark(root, asset)
    for member in family:
        everything.objects.unlink(member)
        member.hide_render |= target.hide_render
    for holder in target.users_collection:
        holder.objects.unlink(target)
        for member in family:
            holder.objects.link(member)
    _copy(target, root, *_PARENTING, "rotation_mode", *_DELTAS)
    root.matrix_basis = target.matrix_basis @ shift
    for name in set(target.keys()) - {SOURCE_PATH, SOURCE_NAME, PLACE_IN_ASSET}:
        root[name] = target[name]
    _copy_motion(target, root)
    _adopt_children(parts, root, (target.matrix_world @ shift).inverted_safe())
    _retarget_modifiers(users, target, family)
    target.user_remap(root)
    return root


def _copy(source: Any, copy: Any, *names: str) -> None:
    for name in names:
        if hasattr(source, name):
            setattr(copy, name, getattr(source, name))


def _copy_motion(target: Any, root: Any) -> None:
    for constraint in target.constraints:
        root.constraints.copy(constraint)
    if not (motion := target.animation_data):
        return
    copied = root.animation_data_create()
    if motion.action:
        _copy(motion, copied, "action", "action_slot")
    for driver in motion.drivers:
        if driver.data_path.startswith(("location", "rotation", "scale", "constraints", "[")):
            copied.drivers.from_existing(src_driver=driver)
    for track in (track for track in motion.nla_tracks if not track.mute):
        strips = copied.nla_tracks.new().strips
        for strip in (strip for strip in track.strips if strip.action):
            new = strips.new(strip.name, round(strip.frame_start), strip.action)
            _copy(strip, new, *_STRIP)


def _adopt_children(parts: list[Any], root: Any, to_root: Any) -> None:
    for child in (child for part in parts for child in part.children if child not in parts):
        if child.parent_type == "OBJECT":
            placed = child.parent.matrix_world @ child.matrix_parent_inverse
        else:
            placed = child.matrix_world @ child.matrix_basis.inverted_safe()
        child.parent, child.parent_type = root, "OBJECT"
        child.matrix_parent_inverse = to_root @ placed


def _retarget_modifiers(users: set[Any], target: Any, family: list[Any]) -> None:
    """A modifier that cuts with the target or wraps around it needs a mesh, not a handle."""
    meshes = [one for one in family if one.type == "MESH"]
    for modifier in (modifier for user in users for modifier in user.modifiers):
        for name in _MODIFIER_TARGETS:
            if meshes and target.type == "MESH" and getattr(modifier, name, None) == target:
                setattr(modifier, name, max(meshes, key=lambda one: one.dimensions.length))
