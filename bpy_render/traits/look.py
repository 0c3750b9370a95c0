"""Materials, vertex colours and UV maps."""

from typing import Any

import numpy as np

from ...core.traits import Trait, counted
from ..extract import triangle_corners, values_of
from .parts import Parts, midpoints, triangulated
from .settings import node_settings, plain


def used_materials(parts: Parts) -> list[Any]:
    used = {slot.material for one in parts.objects for slot in one.material_slots} - {None}
    return sorted(used, key=lambda material: material.name)


def materials(parts: Parts) -> Trait:
    used = used_materials(parts)
    names = [material.name for material in used]
    content = [[plain(one.diffuse_color), *node_settings(one.node_tree)] for one in used]
    layers = [layer for mesh in parts.meshes for layer in mesh.color_attributes if len(layer.data)]
    if layers:
        names.append("vertex colours")
    # Which faces have which material.
    shares = dict.fromkeys(used, 0.0)
    for member in (one for one in parts.shapes if one.material_slots):
        faces = parts.mesh_of(member).polygons
        slots = values_of(faces, "material_index", 1, np.int32).ravel()
        areas = np.bincount(slots.clip(0), values_of(faces, "area", 1).ravel())
        for slot, area in zip(member.material_slots, areas, strict=False):
            if slot.material:
                shares[slot.material] += area
    measures = [share / (sum(shares.values()) or 1) for share in shares.values()]
    for layer in layers:
        measures += values_of(layer.data, "color", 4).mean(axis=0).tolist()
    return Trait.of(names, content, measures)


def uvs(parts: Parts) -> Trait:
    """Moments of each map over the surface, which do not depend on how that is cut or ordered."""
    count = max((len(mesh.uv_layers) for mesh in parts.meshes), default=0)
    sums, total = np.zeros((count, 5)), 0.0
    for mesh in parts.meshes:
        corners, areas = triangle_corners(mesh), triangulated(mesh).face_areas()
        total += areas.sum()
        for number, layer in enumerate(mesh.uv_layers):
            u, v = midpoints(np.nan_to_num(values_of(layer.uv, "vector", 2))[corners]).T
            sums[number] += np.mean([u, v, u * u, v * v, u * v], axis=1) @ areas
    return Trait.of(counted(count, "map"), None, sums.ravel() / (total or 1))
