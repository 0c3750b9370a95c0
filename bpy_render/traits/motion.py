"""Bones, weights, shape keys and animation."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...core.files import fingerprint
from ...core.geometry.mesh import Array
from ...core.traits import Trait, counted
from ..actions import curves_by_slot
from ..extract import values_of
from .look import used_materials
from .parts import Parts

# Exporters drop weights that are smaller.
_LEAST_WEIGHT = 1e-4


def rig(parts: Parts) -> Trait:
    # Importers make up the tails and rolls of bones, so only their heads count.
    bones = sorted(
        (bone.name, _place_of(bone, one, parts)) for one in parts.rigs for bone in one.data.bones
    )
    skin, groups, keys = _surface_shares(parts)
    names = counted(len(bones), "bone")
    if skin:
        names.append("skinned")
    names += counted(len(groups), "vertex group") + counted(len(keys), "shape key")
    measures = [distance for _, place in bones for distance in place]
    measures += [shares[name] for shares in (skin, groups, keys) for name in sorted(shares)]
    content = [[name for name, _ in bones], sorted(skin), sorted(groups), sorted(keys)]
    return Trait.of(names, content, measures)


def _place_of(bone: Any, owner: Any, parts: Parts) -> list[float]:
    head, above = (owner.matrix_world @ one.head_local for one in (bone, bone.parent or bone))
    return [parts.reach(head), (head - above).length / parts.radius]


def _surface_shares(parts: Parts) -> list[dict[str, float]]:
    """Means over the surface, by name: of bones' weights, other weights and shape keys' moves."""
    skin: dict[str, float] = defaultdict(float)
    groups: dict[str, float] = defaultdict(float)
    keys: dict[str, float] = defaultdict(float)
    total = 0.0
    for member in parts.shapes:
        mesh, rest = parts.mesh_of(member), parts.at_rest(member)
        areas = np.bincount(rest.triangles.ravel(), rest.face_areas().repeat(3), len(rest.vertices))
        total += areas.sum()
        bones = _deforming_bones(member)
        for weights, area in zip(_weights(member, mesh), areas.tolist(), strict=False):
            # An armature scales the weights of a vertex to add up to 1, and so do exporters.
            pull = sum(weight for name, weight in weights if name in bones)
            for name, weight in weights:
                if name in bones:
                    skin[name] += area * weight / pull
                else:
                    groups[name] += area * weight
        if member.parent_type == "BONE" and member.parent_bone:
            skin[member.parent_bone] += areas.sum()
        for key in mesh.shape_keys.key_blocks if mesh.shape_keys else []:
            keys[key.name] += float(areas @ _moves(key, member)) / parts.radius
    return [{name: one / (total or 1) for name, one in s.items()} for s in (skin, groups, keys)]


def _deforming_bones(member: Any) -> set[str]:
    rigs = [one.object for one in member.modifiers if one.type == "ARMATURE"]
    if member.parent_type == "ARMATURE":
        rigs.append(member.parent)
    return {bone.name for one in rigs if one for bone in one.data.bones if bone.use_deform}


def _weights(member: Any, mesh: Any) -> Iterator[list[tuple[str, float]]]:
    names = [group.name for group in member.vertex_groups]
    for vertex in mesh.vertices if names else []:
        held = (one for one in vertex.groups if one.group < len(names))
        yield [(names[one.group], one.weight) for one in held if one.weight > _LEAST_WEIGHT]


def _moves(key: Any, member: Any) -> Array:
    offsets = values_of(key.data, "co", 3) - values_of(key.relative_key.data, "co", 3)
    return np.asarray(np.linalg.norm(offsets @ np.array(member.matrix_world)[:3, :3].T, axis=1))


def animation(parts: Parts, is_whole_file: bool) -> Trait:
    # A file's other takes are assigned to nothing.
    actions = set(bpy.data.actions) if is_whole_file else set()
    objects, materials = [*parts.objects, *parts.rigs], used_materials(parts)
    owners = [*objects, *(one.data for one in objects), *materials]
    owners += [one.data.shape_keys for one in parts.shapes] + [one.node_tree for one in materials]
    animated = [owner.animation_data for owner in owners if getattr(owner, "animation_data", None)]
    for data in animated:
        actions |= {data.action, *(one.action for row in data.nla_tracks for one in row.strips)}
    ordered = sorted(actions - {None}, key=lambda action: action.name)
    names = [action.name for action in ordered]
    if any(data.drivers for data in animated):
        names.append("drivers")
    followers = (one for member in objects for one in (*member.modifiers, *member.constraints))
    if any(getattr(one, "cache_file", None) for one in followers):
        names.append("a geometry cache")
    return Trait.of(names, list(map(_curve_digests, ordered)))


def _curve_digests(action: Any) -> list[str]:
    curves = (curve for slot in curves_by_slot(action).values() for curve in slot)
    # Adding zero turns -0.0 into 0.0.
    keys = (values_of(curve.keyframe_points, "co", 2).round(3) + 0.0 for curve in curves)
    return sorted(fingerprint(one.tolist()) for one in keys)
