"""All that a mesh holds, read so that its copies compare equal wherever they lie."""

import hashlib
from dataclasses import replace
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...bpy_render.extract import triangle_corners, values_of
from ...core.geometry.copies import Change, Placement, Points, fit
from ...core.geometry.mesh import Array
from .stepping import Steps

_LAYOUTS: dict[str, tuple[str, int, type]] = {
    "FLOAT": ("value", 1, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT4": ("vector", 4, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
    "FLOAT4X4": ("value", 16, np.float32),
    "BOOLEAN": ("value", 1, bool),
    "INT": ("value", 1, np.int32),
    "INT8": ("value", 1, np.int32),
    "INT16_2D": ("value", 2, np.int32),
    "INT32_2D": ("value", 2, np.int32),
}
_TOPOLOGY = (".corner_vert", ".corner_edge", ".edge_verts")
_COMPARED_APART = {*_TOPOLOGY, "position", "custom_normal"}
_EDIT_MODE_STATE = (".select_", ".hide_", ".uv_select_", ".vs.", ".es.")
_SHARPNESS = {"sharp_face", "sharp_edge"}
# Blender adds and drops these as it needs them, so all zero is the same as absent.
_OPTIONAL = {*_SHARPNESS, "material_index", "uv_seam", ".uv_seam"}
# About half a degree. Blender stores custom normals with a loss.
_NORMAL_TOLERANCE = 0.01
_VALUE_TOLERANCE = 1e-4
# As a share of the whole area.
_SLIVERS = 1e-5
_VERTICES_A_STEP, _SKETCHED = 2000, 200


def attribute_values(attribute: Any) -> Array:
    """(n, width) of any type."""
    if attribute.data_type in _LAYOUTS:
        return values_of(attribute.data, *_LAYOUTS[attribute.data_type])
    if attribute.data_type == "STRING":
        return np.array([[repr(item.value)] for item in attribute.data])
    # An unknown type cannot be compared, so its address makes it differ from every other mesh's.
    return np.full((len(attribute.data), 1), attribute.as_pointer())


class Content:
    """A mesh as its face corners, which exporters keep in order as they split or weld vertices.

    Two with one `digest` can differ only in that, in positions and normals, and in how their faces
    are cut into triangles. `sketch` is a few of the corners.
    """

    def __init__(self, data: Any, positions: Array) -> None:
        self.data, self._positions = data, positions
        self._starts = values_of(data.polygons, "loop_start", 1, np.int32)[:, 0]
        vertices, edges, ends = (attribute_values(data.attributes[name]) for name in _TOPOLOGY)
        self._of_corner = {"POINT": vertices[:, 0], "EDGE": edges[:, 0]}
        self._structure = [_digest(vertices, edges, ends)]
        self.sketch = Points(positions[vertices[:: len(vertices) // _SKETCHED + 1, 0]])
        self.bytes = sum(one.nbytes for one in (positions, self._starts, vertices, edges, ends))
        self.bytes += vertices.nbytes if data.has_custom_normals else 0
        self._is_cut_freely: dict[int, bool] = {}
        # Loose vertices and edges have no corners, and Freestyle draws edges: compare exactly then.
        if not (_uses_all(vertices, positions) and _uses_all(edges, ends)) or _uses_freestyle():
            self._of_corner = {}
        structure = [] if self._of_corner else list(self._structure)
        self.digest = _digest(self._starts, structure, _settings(data), self._attribute_digests())

    def add_weights(self, names: list[str], share: float) -> Steps[None]:
        """Blender gives vertex groups only a vertex at a time."""
        weights = []
        for number, vertex in enumerate(self.data.vertices):
            weights.append(_digest(sorted((one.group, one.weight) for one in vertex.groups))[:8])
            if number % _VERTICES_A_STEP == 0:
                yield share
        self.digest = _digest(self.digest, names, self._by_corner(np.array(weights), "POINT"))

    def fit_to(self, copy: "Content") -> Placement | None:
        """How this mesh can stand in for a `copy` that has its digest, if it can."""
        if is_built_alike := self._structure == copy._structure:
            found = fit(self.points, copy.points)
        else:
            found = fit(self._corner_points(), copy._corner_points())
        if not found:
            return None
        may_shade_otherwise = self.data.has_custom_normals or not is_built_alike
        if may_shade_otherwise and not self._has_normals_of(copy, found.rotation):
            return None
        if not all(map(self._looks_the_same_however_cut, self._faces_cut_otherwise(copy))):
            return None
        change = Change.SHARE if is_built_alike else Change.SHARE | Change.REBUILD
        return replace(found, change=found.change | change)

    @cached_property
    def points(self) -> Points:
        return Points(self._positions)

    def _corner_points(self) -> Points:
        return Points(self._by_corner(self._positions, "POINT"))

    def _by_corner(self, values: Array, domain: str) -> Array:
        return values[self._of_corner[domain]] if domain in self._of_corner else values

    def _attributes(self) -> list[Any]:
        return [
            one
            for one in self.data.attributes
            if one.name not in _COMPARED_APART and not one.name.startswith(_EDIT_MODE_STATE)
        ]

    def _attribute_digests(self) -> list[bytes]:
        named = [
            (one.name, one.domain, one.data_type, attribute_values(one))
            for one in self._attributes()
        ]
        # Until Blender 5.0 these are not attributes.
        if _uses_freestyle() and hasattr(self.data.edges[0], "use_freestyle_mark"):
            for domain, items in (("EDGE", self.data.edges), ("FACE", self.data.polygons)):
                named.append(("", domain, "", values_of(items, "use_freestyle_mark", 1, bool)))
        digests: list[bytes] = []
        for name, domain, kind, values in sorted(named, key=lambda one: one[0]):
            self.bytes += values.nbytes // (4 if kind == "BYTE_COLOR" else 1)
            if name in _OPTIONAL and not values.any():
                continue
            # Custom normals overrule these, and importers guess them from rounded numbers.
            is_overruled = name in _SHARPNESS and self.data.has_custom_normals
            digest = _digest((name, domain, kind), self._by_corner(values, domain))
            (self._structure if is_overruled else digests).append(digest)
        return digests

    @cached_property
    def _normals(self) -> Array:
        return _read_normals(self.data)

    @cached_property
    def _triangles(self) -> Array:
        return triangle_corners(self.data)

    def _has_normals_of(self, copy: "Content", rotation: Array) -> bool:
        """Slivers with no area to speak of do not count: rounding alone decides their normals."""
        errors: Array = _read_normals(copy.data) @ rotation - self._normals
        is_same = np.einsum("nd,nd->n", errors, errors) <= _NORMAL_TOLERANCE**2
        if is_same.all():
            return True
        differing = self._areas[~np.logical_and.reduceat(is_same, self._starts)].sum()
        return bool(differing <= _SLIVERS * self._areas.sum())

    @cached_property
    def _areas(self) -> Array:
        return values_of(self.data.polygons, "area", 1)[:, 0]

    def _faces_cut_otherwise(self, copy: "Content") -> list[int]:
        """Blender cuts an n-gon into triangles by how it lies."""
        differs = (self._triangles != triangle_corners(copy.data)).any(axis=1)
        faces = np.searchsorted(self._starts, self._triangles[differs, 0], side="right") - 1
        return list(set(faces.tolist()))

    def _looks_the_same_however_cut(self, face: int) -> bool:
        """True if it is flat, and all that is interpolated over it is linear."""
        if face not in self._is_cut_freely:
            end = self._starts[face + 1] if face + 1 < len(self._starts) else None
            values = self._corner_values[self._starts[face] : end]
            values = values - values.mean(axis=0)
            plane = np.linalg.svd(values[:, :3], full_matrices=False)[0][:, :2]
            self._is_cut_freely[face] = np.abs(values - plane @ (plane.T @ values)).max() <= 1
        return self._is_cut_freely[face]

    @cached_property
    def _corner_values(self) -> Array:
        """(corners, k) position, normal and attributes, each divided by its tolerance."""
        vertices = attribute_values(self.data.attributes[".corner_vert"])[:, 0]
        positions = self._positions[vertices].astype(np.float64)
        columns = [positions / self.points.rounding, self._normals / _NORMAL_TOLERANCE]
        for one in self._attributes():
            if one.domain in {"POINT", "CORNER"} and one.data_type in _LAYOUTS:
                values = attribute_values(one) / _VALUE_TOLERANCE
                columns.append(values[vertices] if one.domain == "POINT" else values)
        return np.hstack(columns)


def _read_normals(data: Any) -> Array:
    return values_of(data.corner_normals, "vector", 3)


def _uses_freestyle() -> bool:
    return any(scene.render.use_freestyle for scene in bpy.data.scenes)


def _settings(data: Any) -> object:
    space = data.use_auto_texspace or (*data.texspace_location, *data.texspace_size)
    colours = data.color_attributes
    return (
        [block and block.session_uid for block in (*data.materials, data.texture_mesh)],
        [(layer.name, layer.active, layer.active_render) for layer in data.uv_layers],
        (colours.default_color_name, colours.active_color_name),
        (data.has_custom_normals, space),
        sorted((name, _plain(value)) for name, value in data.items()),
    )


def _plain(value: Any) -> object:
    """A custom property as plain Python data, whose `repr` shows its content."""
    for method in ("to_dict", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def _uses_all(numbers: Array, items: Array) -> bool:
    is_used = np.zeros(len(items), bool)
    is_used[numbers] = True
    return bool(is_used.all())


def _digest(*parts: object) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.digest()
