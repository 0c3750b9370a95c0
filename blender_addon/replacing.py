"""Putting an asset in the place of objects in the scene."""

from typing import Any

import bpy
from mathutils import Matrix, Vector

from ..bpy_render.extract import SceneGeometry, with_descendants
from ..core.errors import LookalikeError
from ..core.limits import Limits
from .placing import Asset, bring_in
from .query import SOURCE_NAME, SOURCE_PATH


def replace(context: Any, selected: list[Any], asset: Asset, fit: bool) -> list[Any]:
    """Each copy takes its target's transform, parent, collections and other children."""
    if any(one.library or one.override_library for one in selected):
        raise LookalikeError("Linked objects cannot be replaced. Make them local first.")
    parts = {target: _parts(target, selected) for target in selected}
    inner = {part for family in parts.values() for part in family[1:]}
    targets = [target for target in selected if target not in inner]
    first = bring_in(asset, context.scene.collection)
    family = with_descendants([first])
    fits = _fits(context, family, {one: parts[one] for one in targets}) if fit else {}
    copies = [family, *(_duplicate(family) for _ in targets[1:])]
    for target, copy in zip(targets, copies, strict=True):
        _take_place(copy, parts[target], fits.get(target, Matrix()))
    bpy.data.batch_remove([part for target in targets for part in parts[target]])
    return [copy[0] for copy in copies]


def _parts(target: Any, selected: list[Any]) -> list[Any]:
    """The target and what belongs to it. A lamp that is merely parented to a table does not."""
    is_handle = target.type in {"EMPTY", "ARMATURE"} and not target.is_instancer
    source = target.get(SOURCE_PATH), target.get(SOURCE_NAME)
    parts = [target]
    for part in parts:
        for child in part.children:
            if source[0]:
                belongs = (child.get(SOURCE_PATH), child.get(SOURCE_NAME)) == source
            else:
                belongs = is_handle
            if belongs or child in selected:
                parts.append(child)
    return parts


def _fits(context: Any, family: list[Any], targets: dict[Any, list[Any]]) -> dict[Any, Any]:
    """For each target, the move within it that gives the copy its longest side and its footing."""
    everything = [*family, *(part for parts in targets.values() for part in parts)]
    geometry = SceneGeometry(context.evaluated_depsgraph_get(), everything)

    def measure(parts: list[Any]) -> tuple[float, Any]:
        mesh = geometry.mesh(parts, Limits(), parts[0].matrix_world.inverted_safe())
        if not len(mesh.triangles):
            return 0.0, Vector()
        low, high = mesh.bounds()
        return float((high - low).max()), Vector([*(low[:2] + high[:2]) / 2, low[2]])

    size, foot = measure(family)
    measures = {target: measure(parts) for target, parts in targets.items()}
    return {
        target: Matrix.Translation(new_foot)
        @ Matrix.Scale(new_size / size, 4)
        @ Matrix.Translation(-foot)
        for target, (new_size, new_foot) in measures.items()
        if size and new_size
    }


def _duplicate(family: list[Any]) -> list[Any]:
    """Copies that share their meshes and materials, like Duplicate Linked."""
    copies = {member: member.copy() for member in family}
    for copy in copies.values():
        copy.parent = copies.get(copy.parent)
        for user in (*copy.modifiers, *copy.constraints):
            for name in ("object", "target", "mirror_object", "offset_object"):
                if (other := getattr(user, name, None)) in copies:
                    setattr(user, name, copies[other])
    for member, copy in copies.items():
        copy.matrix_parent_inverse = member.matrix_parent_inverse
    return list(copies.values())


def _take_place(family: list[Any], parts: list[Any], fit: Any) -> None:
    root, target = family[0], parts[0]
    for member in family:
        for holder in member.users_collection:
            holder.objects.unlink(member)
        for holder in target.users_collection:
            holder.objects.link(member)
    for name in (
        "parent",
        "parent_type",
        "parent_bone",
        "parent_vertices",
        "matrix_parent_inverse",
    ):
        setattr(root, name, getattr(target, name))
    root.rotation_mode = target.rotation_mode
    root.matrix_basis = target.matrix_basis @ fit
    to_root = (target.matrix_world @ fit).inverted_safe()
    for child in (child for part in parts for child in part.children if child not in parts):
        placed = child.matrix_world @ child.matrix_basis.inverted_safe()
        child.parent, child.parent_type = root, "OBJECT"
        child.matrix_parent_inverse = to_root @ placed
