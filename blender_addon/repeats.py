"""Objects that are shown many times over: by an Array modifier, or as a scatter's source.

Only a single mesh with the old object's own axes is repeated in the same way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..bpy_render.extract import values_of
from ..bpy_render.node_trees import modifier_inputs
from ..core.choosing.rules import bare
from ..core.geometry.mesh import Array
from .marks import added_modifiers

# After an array, these arrange the copies and are kept. Others, such as Bevel, are dropped.
_ARRANGING = {"ARRAY", "MIRROR", "CURVE", "LATTICE", "SIMPLE_DEFORM"}


def repeating_modifiers(member: Any) -> list[Any]:
    if member.type != "MESH":
        return []
    stack = added_modifiers(member)
    first = next((at for at, one in enumerate(stack) if _repeats(one, member)), len(stack))
    return [one for one in stack[first:] if one.type in _ARRANGING or _is_array(one)]


@contextmanager
def switched_off(modifiers: list[Any]) -> Iterator[None]:
    shown = [one for one in modifiers if one.show_viewport]
    for modifier in shown:
        modifier.show_viewport = False
    try:
        yield
    finally:
        for modifier in shown:
            modifier.show_viewport = True


def scatter_sources() -> set[Any]:
    """The objects that nodes, particles or a parent's vertices or faces make instances of."""
    given = {
        value
        for member in bpy.data.objects
        for modifier in member.modifiers
        for value in modifier_inputs(modifier).values()
        if isinstance(value, bpy.types.ID)
    }
    users = bpy.data.user_map(key_types={"OBJECT", "COLLECTION"})
    scatterers = bpy.types.GeometryNodeTree, bpy.types.ParticleSettings

    def is_source(block: Any) -> bool:
        return block in given or any(isinstance(user, scatterers) for user in users[block])

    sources = {
        one
        for one in bpy.data.objects
        if is_source(one) or (one.parent and one.parent.instance_type in {"VERTS", "FACES"})
    }
    return sources.union(*(one.all_objects for one in bpy.data.collections if is_source(one)))


def stand_in(old: Any, mesh: Any, name: str, kept: list[Any], old_sides: Array) -> Any:
    """A new object that shows `mesh` through those modifiers of `old` that are `kept`.

    `old_sides` (3,) are those of what the modifiers were given, in its own coordinates.
    """
    if old.type != "MESH":
        return bpy.data.objects.new(name, mesh)
    fresh, names = old.copy(), {modifier.name for modifier in kept}
    fresh.name, fresh.data, fresh.parent = name, mesh, None
    fresh.animation_data_clear()
    fresh.constraints.clear()
    fresh.id_properties_clear()
    for slot in fresh.material_slots:
        slot.link = "DATA"
    for modifier in list(fresh.modifiers):
        if modifier.name not in names:
            fresh.modifiers.remove(modifier)
    _keep_spacing(fresh, old_sides)
    return fresh


def joined_mesh(family: list[Any], name: str) -> Any:
    """All that `family` shows as one mesh in world space, with its materials, UVs and normals."""
    members, pieces = set(family), []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        shown = instance.object
        owner = (instance.parent if instance.is_instance else shown).original
        if shown.type == "MESH" and instance.show_self and owner in members:
            mesh = bpy.data.meshes.new_from_object(shown)
            transform(mesh, instance.matrix_world)
            pieces.append(mesh)
    holders = [bpy.data.objects.new(name, mesh) for mesh in pieces]
    # Joining matches UV maps by name.
    maps = [mesh.uv_layers[0] for mesh in pieces if mesh.uv_layers]
    for mesh in (mesh for mesh in pieces if len(mesh.uv_layers) == 1):
        mesh.uv_layers[0].name = maps[0].name
    for holder in holders:
        bpy.context.scene.collection.objects.link(holder)
    if len(holders) > 1:
        with bpy.context.temp_override(active_object=holders[0], selected_editable_objects=holders):
            bpy.ops.object.join()
    bpy.data.batch_remove([holders[0], *pieces[1:]])
    return pieces[0]


def transform(mesh: Any, matrix: Any) -> None:
    mesh.transform(Matrix(matrix))
    if Matrix(matrix).is_negative:
        mesh.flip_normals()


def _is_array(modifier: Any) -> bool:
    # Since Blender 5.0, the Array in the menu is made of nodes.
    group = modifier.node_group if modifier.type == "NODES" else None
    return modifier.type == "ARRAY" or bool(group and bare(group.name) == "Array")


def _repeats(modifier: Any, member: Any) -> bool:
    if not modifier.show_viewport:
        return False
    if modifier.type != "MIRROR":
        return _is_array(modifier)
    # A mesh that touches the mirror plane is half of one shape. Otherwise the two are a pair.
    pivot = modifier.mirror_object or member
    to_pivot = np.array(pivot.matrix_world.inverted_safe() @ member.matrix_world)
    points = values_of(member.data.vertices, "co", 3) @ to_pivot[:3, :3].T + to_pivot[:3, 3]
    if not len(points):
        return False
    low, high = points.min(axis=0), points.max(axis=0)
    is_apart = np.maximum(low, -high) > 0.05 * (high - low).max()
    return any(modifier.use_axis) and bool(is_apart[np.array(modifier.use_axis)].all())


def _keep_spacing(fresh: Any, old: Array) -> None:
    """A relative offset follows the new size. That suits a fence, but would move a row of seats."""
    new = np.ptp(values_of(fresh.data.vertices, "co", 3), axis=0).astype(float)
    for modifier in filter(_is_array, fresh.modifiers):
        shares, fixed, count = _steps(modifier)
        before = np.array(shares)
        for axis in np.flatnonzero((np.abs(before) > 1.05) & (new > 0)):
            shares[axis] *= old[axis] / new[axis]
        old = old + (count - 1) * np.abs(before * old + fixed)
        new = new + (count - 1) * np.abs(np.array(shares) * new + fixed)


def _steps(array: Any) -> tuple[Any, Any, int]:
    """Its relative offset, which can be written to, its constant one, and its count."""
    if array.type == "ARRAY":
        shares = array.relative_offset_displace if array.use_relative_offset else np.zeros(3)
        return (
            shares,
            np.multiply(array.constant_offset_displace, array.use_constant_offset),
            array.count,
        )
    values, sockets = modifier_inputs(array), array.node_group.interface.items_tree
    named = {
        one.name: values[one.identifier]
        for one in sockets
        if one.item_type == "SOCKET" and one.identifier in values
    }
    # The offset counts only in the relative method, so it does no harm to change it in another.
    return named.get("Offset", np.zeros(3)), np.zeros(3), named.get("Count", 1)
