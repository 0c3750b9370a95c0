"""Passing a swapped object's parent, collections, animation and users on to its replacement."""

import itertools
from collections import defaultdict
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..bpy_render.actions import curves_of
from ..bpy_render.extract import children_by_parent
from .marks import MARKS, SOURCE_NAME, mark_carrier
from .placing import invertible, is_neutral, move_to, new_handle

_PARENTING = ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse")
_DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")
_STRIP = ["action_slot", "action_frame_start", "action_frame_end", "scale", "repeat", "mute"]
_STRIP += ["blend_type", "blend_in", "blend_out", "extrapolation", "use_reverse"]
_VISIBILITY = ("hide_render", "hide_viewport")
# How the data paths of the drivers that are copied begin. "[" is a custom property.
_DRIVEN_PATHS = ("location", "rotation", "scale", "delta_", "constraints", "[", *_VISIBILITY)
_MODIFIER_TARGETS = ("object", "target")


class Succession:
    """Finds all users, children and collections once; Blender scans the file for each object."""

    def __init__(self) -> None:
        self._users, self._children = bpy.data.user_map(), children_by_parent()
        self._holders = defaultdict(list)
        for holder in (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)):
            for member in holder.objects:
                self._holders[member].append(holder)

    def take_place(self, family: list[Any], parts: list[Any], shift: Any) -> list[Any]:
        """Give `family`'s root the transform, times `shift`, and the ties of the first of `parts`.

        Returns the family, which may have a new root.
        """
        root, target, own = family[0], parts[0], set(parts)
        basis, world = map(invertible, (target.matrix_basis, target.matrix_world))
        followers = self._followers(target, own)
        is_tied = target.animation_data or any(one.constraints for one in [target, *followers])
        # Keyframes would overwrite the shift, followers would feel it, and an object's own
        # transform cannot hold a shear. In those cases it goes under a new empty.
        if (is_tied and not is_neutral(shift)) or _is_sheared(basis @ shift):
            family, shift = [_new_carrier(root, shift), *family], Matrix()
            root = family[0]
        _copy_visibility(target, family)
        move_to(family, self._holders[target])
        _copy(target, root, *_PARENTING, "rotation_mode", *_DELTAS)
        root.matrix_basis = basis @ shift
        if root.parent:
            self._children[root.parent].append(root)
        for name in set(target.keys()) - MARKS:
            root[name] = target[name]
        _copy_motion(target, root)
        to_root = (world @ shift).inverted_safe()
        for part in parts:
            for child in (one for one in self._children[part] if one not in own):
                _adopt(child, root, to_root)
            self._hand_over(part, own, family)
        return family

    def _followers(self, member: Any, own: set[Any]) -> list[Any]:
        return [one for one in self._users[member] - own if isinstance(one, bpy.types.Object)]

    def _hand_over(self, part: Any, own: set[Any], family: list[Any]) -> None:
        """Whatever pointed at `part` points at the copy."""
        for holder in self._holders[part]:
            holder.objects.unlink(part)
        _retarget_modifiers(self._followers(part, own), part, family)
        part.user_remap(family[0])


def _new_carrier(root: Any, shift: Any) -> Any:
    carrier = new_handle(root[SOURCE_NAME])
    root.parent, root.matrix_parent_inverse = carrier, shift
    size = root.empty_display_size if root.type == "EMPTY" else max(root.dimensions)
    carrier.empty_display_size = size * shift.median_scale
    mark_carrier(carrier, root, shift)
    return carrier


def _is_sheared(matrix: Any) -> bool:
    axes = np.array(matrix)[:3, :3]
    axes /= np.linalg.norm(axes, axis=0) + 1e-30
    return bool(np.abs(np.triu(axes.T @ axes, 1)).max() > 1e-4)


def _copy(source: Any, copy: Any, *names: str) -> None:
    for name in names:
        if hasattr(source, name):
            setattr(copy, name, getattr(source, name))


def _copy_visibility(target: Any, family: list[Any]) -> None:
    """The root gets the keyframes, and a parent's visibility does not pass to its children."""
    motion, root = target.animation_data, family[0]
    changing = {
        curve.data_path for curve in (*curves_of(target), *(motion.drivers if motion else ()))
    }
    shown = [member for member in family[1:] if not member.hide_viewport]
    for member in (root, *shown):
        member.hide_render |= target.hide_render
    for member, name in itertools.product(shown, changing.intersection(_VISIBILITY)):
        driver = member.driver_add(name).driver
        driver.type, source = "AVERAGE", driver.variables.new().targets[0]
        source.id, source.data_path = root, name


def _copy_motion(target: Any, root: Any) -> None:
    for constraint in target.constraints:
        root.constraints.copy(constraint)
    if not (motion := target.animation_data):
        return
    copied = root.animation_data_create()
    if motion.action:
        _copy(motion, copied, "action", "action_slot")
    paths = (*_DRIVEN_PATHS, *(modifier.path_from_id() for modifier in root.modifiers))
    for driver in motion.drivers:
        if driver.data_path.startswith(paths):
            copied.drivers.from_existing(src_driver=driver)
    # Muted tracks too: they hold stashed actions, which would otherwise lose their last user.
    for track in motion.nla_tracks:
        new_track = copied.nla_tracks.new()
        for strip in (strip for strip in track.strips if strip.action):
            new = new_track.strips.new(strip.name, round(strip.frame_start), strip.action)
            _copy(strip, new, *_STRIP)
        _copy(track, new_track, "name", "mute", "lock")


def _adopt(child: Any, root: Any, to_root: Any) -> None:
    if child.parent_type == "OBJECT":
        placed = child.parent.matrix_world @ child.matrix_parent_inverse
    else:
        placed = child.matrix_world @ child.matrix_basis.inverted_safe()
    child.parent, child.parent_type = root, "OBJECT"
    child.matrix_parent_inverse = to_root @ placed


def _retarget_modifiers(users: list[Any], target: Any, family: list[Any]) -> None:
    """A modifier that cuts with the target or wraps around it needs a mesh, not a handle."""
    meshes = [one for one in family if one.type == "MESH" and not one.hide_viewport]
    for modifier in (modifier for user in users for modifier in user.modifiers):
        for name in _MODIFIER_TARGETS:
            if meshes and target.type == "MESH" and getattr(modifier, name, None) == target:
                setattr(modifier, name, max(meshes, key=lambda one: one.dimensions.length))
