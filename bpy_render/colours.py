"""The look of a mesh's faces, for thumbnails: materials, UV maps, vertex colours and normals."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..core.assets import Needs
from ..core.geometry.mesh import Array
from ..core.geometry.paint import Layer, Paint, Skin, Spots, constant, derived, face_frames
from .extract import triangle_corners, values_of
from .materials import Material, read_material
from .node_values import ATTRIBUTE, COLOUR, POSITION, UV

# With more faces than this, each is smaller than a pixel, so flat shading looks smooth.
_MAX_SMOOTHED = 200_000
# A face whose normals lean further than this was smoothed across a hard edge, and is drawn flat.
_LEAST_COSINE = 0.72
_VERTEX_COLOURS = COLOUR, ""
# For each type of attribute, its property and how many numbers that has.
_PROPERTIES = {
    "FLOAT_COLOR": ("color", 4),
    "BYTE_COLOR": ("color", 4),
    "FLOAT2": ("vector", 2),
    "FLOAT_VECTOR": ("vector", 3),
    "FLOAT": ("value", 1),
}


def face_colours(shown: Any, needs: Needs) -> Paint:
    """For the triangles of an evaluated mesh object. Adds its textures to `needs`, still unread."""
    data = shown.data
    reader = _LayerReader(data)
    given = [slot.material for slot in shown.material_slots] or [None]
    slots = np.zeros(len(reader.corners), np.int32)
    if len(given) > 1 and (numbers := data.attributes.get("material_index")):
        slots = values_of(numbers.data, "value", 1, np.int32)[reader.polygons(), 0]
        slots = slots.clip(0, len(given) - 1)
    materials = [Material()] * len(given)
    for slot in np.flatnonzero(np.bincount(slots)).tolist():
        materials[slot] = _with_vertex_colours(given[slot], data)
        needs.add(*materials[slot].files)
    wanted = {key for material in materials for key in material.layers}
    layers = {key: layer for key in wanted if (layer := reader.layer(*key))}
    finishes = [material.finish for material in materials]
    return Paint.of(Skin(finishes, slots, layers, reader.normals()))


def _with_vertex_colours(given: Any, data: Any) -> Material:
    """Most importers bring vertex colours, but leave them out of the material."""
    material, painted = read_material(given), _default_colours(data)
    if not painted or material.layers:
        return material
    # A .blend file's material is as its author meant it. USD's displayColor stands in for one.
    if given and (bpy.data.filepath or painted.name == "displayColor"):
        return material

    def tint(spots: Spots) -> Array:
        colours = spots.layer(_VERTEX_COLOURS, constant(1, 1, 1))[:, :3]
        # Exporters fill an unused layer with zeros.
        return colours if colours.any() or not given else constant(1)

    colour = derived(np.multiply, material.finish.colour, tint) if given else tint
    return Material(replace(material.finish, colour=colour), {_VERTEX_COLOURS}, material.files)


def _default_colours(data: Any) -> Any:
    layers = data.color_attributes
    if not layers:
        return None
    return layers.get(layers.default_color_name) or layers[0]


class _LayerReader:
    def __init__(self, data: Any) -> None:
        self._data = data
        self.corners = triangle_corners(data)

    def polygons(self) -> Array:
        """(m,) the polygon that each triangle is a part of."""
        starts = values_of(self._data.polygons, "loop_start", 1, np.int32)[:, 0]
        return np.searchsorted(starts, self.corners[:, 0], "right") - 1

    def layer(self, kind: str, name: str) -> Layer | None:
        data = self._data
        if kind == POSITION:
            points = self._points()
            if name == "Generated":
                points = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9)
            return Layer(points, self._triangles())
        found = data.attributes.get(name)
        if not found and kind == UV and data.uv_layers:
            maps = [one for one in data.uv_layers if one.active_render] or data.uv_layers
            found = data.attributes.get(maps[0].name)
        if not found and kind == COLOUR:
            found = _default_colours(data)
        if not found or found.data_type not in _PROPERTIES or found.domain == "EDGE":
            return None
        values = values_of(found.data, *_PROPERTIES[found.data_type])
        if values.shape[1] == 1:
            values = values.repeat(3, axis=1)
        if values.shape[1] == 2:
            values = np.pad(values, ((0, 0), (0, 1)))
        if values.shape[1] == 3 and kind in {ATTRIBUTE, COLOUR}:
            values = np.pad(values, ((0, 0), (0, 1)), constant_values=1)
        if found.domain == "FACE":
            return Layer(values, self.polygons()[:, None].repeat(3, axis=1))
        return Layer(values, self._triangles() if found.domain == "POINT" else self.corners)

    def normals(self) -> Array | None:
        """(m, 3, 3) at each corner, in the frame of its face. None if all faces are flat."""
        data = self._data
        if not 0 < len(self.corners) <= _MAX_SMOOTHED or data.normals_domain == "FACE":
            return None
        normals = values_of(data.corner_normals, "vector", 3)[self.corners]
        with np.errstate(all="ignore"):
            local = normals @ face_frames(self._points(), self._triangles()).swapaxes(1, 2)
            # Normals may be missing, or point against the way that their face is wound.
            local[local[..., 2].sum(axis=1) < 0] *= -1
            local[~(local[..., 2] > _LEAST_COSINE).all(axis=1)] = 0, 0, 1
        return local

    def _points(self) -> Array:
        return values_of(self._data.attributes["position"].data, "vector", 3)

    def _triangles(self) -> Array:
        vertices = values_of(self._data.attributes[".corner_vert"].data, "value", 1, np.int32)
        return vertices[self.corners, 0]
