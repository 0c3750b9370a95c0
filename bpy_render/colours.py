"""A colour for each face, from its material, for thumbnails."""

import hashlib
from typing import Any

import bpy
import numpy as np

from ..core.assets import Needs
from ..core.geometry.mesh import Array
from .extract import triangle_corners, values_of
from .paths import location

CLAY = (0.7, 0.7, 0.7)
# Black would show no shading.
_DARKEST = 0.12
# Palette textures are this small. Decoding photographic ones would cost more than all the rest.
_MAX_TEXTURE_BYTES = 300_000
_TEXELS = 256
_COLOUR_INPUTS = ("Base Color", "Color", "A", "B", "Color1", "Color2", "Surface", "Shader")
_textures: dict[bytes, Array | None] = {}


def face_colours(shown: Any, needs: Needs) -> Array:
    """(m, 3) linear RGB for an evaluated mesh object. Adds the textures read to `needs`."""
    data = shown.data
    slots = np.zeros(len(data.loop_triangles), np.int32)
    if len(shown.material_slots) > 1:
        data.loop_triangles.foreach_get("material_index", slots)
    materials = [slot.material for slot in shown.material_slots] or [None]
    slots = slots.clip(0, len(materials) - 1)
    colours = np.empty((len(slots), 3), np.float32)
    for slot in np.flatnonzero(np.bincount(slots)).tolist():
        faces = slots == slot
        colours[faces] = _material_colours(materials[slot], data, faces, needs)
    return (colours + (_DARKEST - colours.max(axis=1, keepdims=True)).clip(0)).clip(0, 1)


def _material_colours(material: Any, data: Any, faces: Array, needs: Needs) -> Any:
    has_nodes = material and (bpy.app.version >= (5, 0) or material.use_nodes)
    tree = material.node_tree if has_nodes else None
    output = tree.get_output_node("ALL") or tree.get_output_node("CYCLES") if tree else None
    source = _colour_source(output) if output else None
    if isinstance(source, tuple):
        return source
    if source and source.type == "TEX_IMAGE" and source.image and data.uv_layers.active:
        texture = _texture(source.image.original, needs)
        if texture is not None:
            uv = values_of(data.uv_layers.active.uv, "vector", 2)
            centres = np.nan_to_num(uv[triangle_corners(data)[faces]].mean(axis=1) % 1)
            x, y = (centres * _TEXELS).astype(int).clip(0, _TEXELS - 1).T
            return texture[y, x]
    if (not material or (source and source.type != "TEX_IMAGE")) and data.color_attributes:
        painted = data.color_attributes[0]
        corners = triangle_corners(data)[faces, 0]
        if painted.domain == "POINT":
            corners = values_of(data.loops, "vertex_index", 1, np.int32)[corners, 0]
        return values_of(painted.data, "color", 4)[corners, :3]
    return material.diffuse_color[:3] if material else CLAY


def _colour_source(node: Any, depth: int = 8) -> Any:
    """Upstream of `node`: the image or attribute node that colours it, or else a plain colour."""
    if node.type in {"TEX_IMAGE", "VERTEX_COLOR", "ATTRIBUTE"}:
        return node
    if node.type == "RGB":
        return tuple(node.outputs[0].default_value[:3])
    sockets = [s for s in node.inputs if s.enabled and s.name in _COLOUR_INPUTS]
    for socket in sockets:
        if (
            socket.links
            and depth
            and (found := _colour_source(socket.links[0].from_node, depth - 1))
        ):
            return found
    plain = (s for s in sockets if s.type == "RGBA" and not s.links)
    return next((tuple(socket.default_value[:3]) for socket in plain), None)


def _texture(image: Any, needs: Needs) -> Array | None:
    """A small linear copy of the image, shared by all the files that use the same one."""
    if image.packed_file:
        if image.packed_file.size > _MAX_TEXTURE_BYTES:
            return None
        encoded = image.packed_file.data
    else:
        path = location(image)
        try:
            if path.is_file() and path.stat().st_size > _MAX_TEXTURE_BYTES:
                return None
            # A texture that is away is noted too, so that its return is noticed.
            needs.add(path)
            if not path.is_file():
                return None
            encoded = path.read_bytes()
        except OSError:
            return None
    key = hashlib.sha256(encoded).digest()
    if key not in _textures:
        if len(_textures) >= 32:
            _textures.clear()
        _textures[key] = _decode(image)
    return _textures[key]


def _decode(image: Any) -> Array | None:
    if min(image.size) == 0 or image.channels != 4:
        return None
    image.scale(_TEXELS, _TEXELS)
    pixels = np.empty((_TEXELS, _TEXELS, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels[..., :3] ** (1.0 if image.is_float else 2.2)
