"""The traits of an asset whose file is open: all that deleting a copy of its shape could lose."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.assets import version_of
from ..core.files import fingerprint
from ..core.formats.formats import format_of
from ..core.geometry.mesh import Array, Mesh
from ..core.traits import Trait, listing
from .blend_file import STUDIO
from .extract import triangle_corners, values_of
from .paths import location
from .reading import SourceAsset
from .usd_layers import usd_extras, usd_variants


def asset_traits(source: SourceAsset, surface: Mesh, size: Array) -> dict[str, Trait]:
    """`surface` and `size` are what `normalise` makes of the asset's mesh."""
    traits = {"size": _size(surface, size)}
    if not source.path:
        return traits
    objects = _with_instanced(source.objects)
    meshes = list(dict.fromkeys(one.data for one in objects if one.type == "MESH"))
    rigs = _rigs(objects)
    is_usd = format_of(source.path) == "USD"
    return traits | {
        "materials": _materials(objects, meshes),
        "uvs": _uvs(meshes),
        "rig": _rig(rigs, meshes),
        "animation": _animation([*objects, *rigs], meshes, is_whole_file=source.kind == "file"),
        "other_content": _other_content(
            {*objects, *rigs}, source.name, usd_extras(source.path) if is_usd else []
        ),
        "variants": _trait(*usd_variants(source.path)) if is_usd else Trait(),
    }


def _trait(names: list[str], content: object = None, measures: Iterable[float] = ()) -> Trait:
    if not names:
        return Trait()
    return Trait(listing(names), fingerprint(names, content), [float(one) for one in measures])


def _size(surface: Mesh, size: Array) -> Trait:
    """Measured between two far points, since the box around a copy changes as it is turned."""
    points, longest = surface.vertices, 0.0
    directions = np.random.default_rng(0).normal(size=(64, 3)).astype(points.dtype)
    for direction in directions:
        reach = points @ direction
        for _ in range(3):
            direction = points[reach.argmax()] - points[reach.argmin()]
            reach = points @ direction
        longest = max(longest, float(np.linalg.norm(direction)))
    return Trait(" × ".join(f"{side:.3g}" for side in size), "", [math.log10(longest * size.max())])


def _with_instanced(objects: list[Any]) -> list[Any]:
    found = dict.fromkeys(objects)
    waiting = list(objects)
    for member in waiting:
        if member.instance_type == "COLLECTION" and member.instance_collection:
            waiting += [one for one in member.instance_collection.all_objects if one not in found]
            found |= dict.fromkeys(member.instance_collection.all_objects)
    return list(found)


def _materials(objects: list[Any], meshes: list[Any]) -> Trait:
    used = {slot.material for one in objects for slot in one.material_slots} - {None}
    materials = sorted(used, key=lambda material: material.name)
    names = [material.name for material in materials]
    content = [[_rounded(one.diffuse_color), *_node_settings(one.node_tree)] for one in materials]
    layers = [layer for mesh in meshes for layer in mesh.color_attributes if len(layer.data)]
    if layers:
        names.append("vertex colours")
    # Which faces have which material.
    shares = dict.fromkeys(materials, 0.0)
    for member in (one for one in objects if one.type == "MESH" and one.material_slots):
        faces = member.data.polygons
        slots = values_of(faces, "material_index", 1, np.int32).ravel()
        areas = np.bincount(slots.clip(0), values_of(faces, "area", 1).ravel())
        for slot, area in zip(member.material_slots, areas, strict=False):
            if slot.material:
                shares[slot.material] += area
    measures = [share / (sum(shares.values()) or 1) for share in shares.values()]
    for layer in layers:
        measures += values_of(layer.data, "color", 4).mean(axis=0).tolist()
    return _trait(names, content, measures)


def _node_settings(tree: Any) -> list[str]:
    settings = []
    for node in tree.nodes if tree else []:
        values = [_rounded(getattr(one, "default_value", None)) for one in node.inputs]
        values += [_rounded(one.default_value) for one in node.outputs if node.type == "RGB"]
        links = [[link.from_node.type for link in one.links] for one in node.inputs]
        image = _image_digest(node.image) if getattr(node, "image", None) else ""
        inner = _node_settings(getattr(node, "node_tree", None))
        settings.append(fingerprint(node.type, values, links, image, inner))
    return sorted(settings)


def _rounded(value: Any) -> object:
    with suppress(TypeError, ValueError):
        return np.round(np.array(value, float), 3).tolist()
    return None


def _image_digest(image: Any) -> str:
    if image.packed_file:
        return hashlib.sha256(image.packed_file.data).hexdigest()[:32]
    return version_of(location(image)).digest or Path(image.filepath).name


def _uvs(meshes: list[Any]) -> Trait:
    """Moments of each map over the surface, which do not depend on how that is cut or ordered."""
    count = max((len(mesh.uv_layers) for mesh in meshes), default=0)
    sums, total = np.zeros((count, 5)), 0.0
    for mesh in meshes:
        corners = triangle_corners(mesh)
        vertices = values_of(mesh.loops, "vertex_index", 1, np.int32).ravel()[corners]
        triangles = Mesh(values_of(mesh.vertices, "co", 3), vertices)
        areas = np.linalg.norm(triangles.area_vectors(), axis=1)
        total += areas.sum()
        for number, layer in enumerate(mesh.uv_layers):
            uv = np.nan_to_num(values_of(layer.uv, "vector", 2))[corners]
            # The midpoints of a triangle's edges integrate a quadratic exactly.
            u, v = ((uv + np.roll(uv, 1, axis=1)) / 2).T
            sums[number] += np.mean([u, v, u * u, v * v, u * v], axis=1) @ areas
    names = [f"{count} map" if count == 1 else f"{count} maps"] if count else []
    return _trait(names, None, sums.ravel() / (total or 1))


def _rigs(objects: list[Any]) -> list[Any]:
    deformers = (one for member in objects for one in member.modifiers if one.type == "ARMATURE")
    near = [*objects, *(one.parent for one in objects), *(one.object for one in deformers)]
    return list(dict.fromkeys(one for one in near if one and one.type == "ARMATURE"))


def _rig(rigs: list[Any], meshes: list[Any]) -> Trait:
    bones = sorted(bone.name for rig in rigs for bone in rig.data.bones)
    keys = sorted(key.name for one in meshes if one.shape_keys for key in one.shape_keys.key_blocks)
    counts = {"bone": len(bones), "shape key": len(keys)}
    names = [f"{n} {what}" if n == 1 else f"{n} {what}s" for what, n in counts.items() if n]
    return _trait(names, [bones, keys])


def _animation(objects: list[Any], meshes: list[Any], is_whole_file: bool) -> Trait:
    # A file's other takes are assigned to nothing.
    actions = set(bpy.data.actions) if is_whole_file else set()
    owners = [*objects, *(mesh.shape_keys for mesh in meshes if mesh.shape_keys)]
    animated = [owner.animation_data for owner in owners if owner.animation_data]
    for data in animated:
        actions |= {data.action, *(one.action for row in data.nla_tracks for one in row.strips)}
    ordered = sorted(actions - {None}, key=lambda action: action.name)
    names = [action.name for action in ordered]
    if any(data.drivers for data in animated):
        names.append("drivers")
    followers = (one for member in objects for one in (*member.modifiers, *member.constraints))
    if any(getattr(one, "cache_file", None) for one in followers):
        names.append("a geometry cache")
    keys = [
        sorted(_rounded(values_of(curve.keyframe_points, "co", 2)) for curve in _curves(action))  # type: ignore[type-var]
        for action in ordered
    ]
    return _trait(names, keys)


def _curves(action: Any) -> Iterator[Any]:
    if not getattr(action, "layers", None):
        yield from getattr(action, "fcurves", [])
    for layer in getattr(action, "layers", []):
        for bag in (bag for strip in layer.strips for bag in strip.channelbags):
            yield from bag.fcurves


def _other_content(own: set[Any], name: str, more: list[str]) -> Trait:
    """Cameras, lights and empties that nobody has marked are not worth a mention."""
    objects = [
        one
        for one in bpy.data.objects
        if one not in own and (one.asset_data or one.type not in {*STUDIO, "EMPTY"})
    ]
    kinds = (bpy.data.collections, bpy.data.materials, bpy.data.worlds, bpy.data.node_groups)
    marked = [one for kind in kinds for one in kind if one.asset_data and one.name != name]
    names = sorted(one.name for one in [*objects, *marked, *bpy.data.texts]) + more
    if len(bpy.data.scenes) > 1:
        names.insert(0, f"{len(bpy.data.scenes)} scenes")
    shapes = sorted(
        [one.name, _mesh_mark(one.data.session_uid, one.data)]
        for one in objects
        if one.type == "MESH"
    )
    return _trait(names, shapes)


@lru_cache(20_000)
def _mesh_mark(session_uid: int, mesh: Any) -> str:
    """Each asset of a kit asks this of all the others."""
    return fingerprint(len(mesh.vertices), _rounded(values_of(mesh.vertices, "co", 3).sum(axis=0)))
