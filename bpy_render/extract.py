"""Evaluated Blender objects as plain meshes: modifiers, poses, curves and instances included."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import bpy
import numpy as np

from ..core.errors import UnusableFileError
from ..core.geometry.mesh import Array, Mesh, join
from ..core.limits import Limits

# Among this many quads a concave one does not show, and Blender is slow to cut them.
_DENSE = 100_000
# Gives (m, 3) colours for the triangles of an evaluated mesh object.
Painter = Callable[[Any], Array]


class SceneGeometry:
    """The surfaces that `objects` show in `depsgraph`, copied out in one pass over it."""

    def __init__(self, depsgraph: Any, objects: Iterable[Any], paint: Painter | None = None):
        self._shapes: dict[Any, Mesh] = {}
        # For each object: the shapes that it shows, and every placement of each.
        self._placements: dict[Any, dict[Any, list[Array]]] = {
            owner: defaultdict(list) for owner in objects
        }
        for instance in depsgraph.object_instances:
            shown = instance.object
            owner = (instance.parent if instance.is_instance else shown).original
            # Curves, text and metaballs come round a second time, as mesh instances.
            if shown.type != "MESH" or not instance.show_self or owner not in self._placements:
                continue
            materials = tuple(slot.name for slot in shown.material_slots) if paint else ()
            key = shown.data.as_pointer(), materials
            if key not in self._shapes:
                self._shapes[key] = _read_shape(shown, paint)
            self._placements[owner][key].append(np.array(instance.matrix_world))

    def mesh(self, objects: Iterable[Any], limits: Limits, frame: Any = None) -> Mesh:
        """All that `objects` show, in world space or mapped from it by the 4×4 `frame`."""
        frame = np.eye(4) if frame is None else np.array(frame)
        groups = [
            (self._shapes[key], matrices)
            for owner in objects
            for key, matrices in self._placements[owner].items()
        ]
        limits.check_triangles(sum(len(shape.triangles) * len(places) for shape, places in groups))
        return join([_placed(shape, frame @ np.array(matrices)) for shape, matrices in groups])


def _read_shape(shown: Any, paint: Painter | None) -> Mesh:
    # In edit mode the evaluated data is an empty stand-in until it is converted.
    data = shown.to_mesh() if shown.data.is_editmode else shown.data
    vertices = np.empty((len(data.vertices), 3), np.float32)
    if len(vertices):
        data.attributes["position"].data.foreach_get("vector", vertices.ravel())
    corner_vertices = np.empty(len(data.loops), np.int32)
    if len(corner_vertices):
        data.attributes[".corner_vert"].data.foreach_get("value", corner_vertices)
    triangles = corner_vertices[triangle_corners(data)]
    if len(triangles) and not 0 <= triangles.min() <= triangles.max() < len(vertices):
        raise UnusableFileError("damaged: a face uses a vertex that does not exist")
    mesh = Mesh(vertices, triangles, paint(shown) if paint else None)
    shown.to_mesh_clear()
    return mesh


def triangle_corners(data: Any) -> Array:
    """(m, 3) the face corners of each of a Blender mesh's triangles."""
    if len(data.loops) == 3 * len(data.polygons):
        return np.arange(len(data.loops), dtype=np.int32).reshape(-1, 3)
    if len(data.polygons) > _DENSE and len(data.loops) == 4 * len(data.polygons):
        starts = np.empty(len(data.polygons), np.int32)
        data.polygons.foreach_get("loop_start", starts)
        if (np.diff(starts) == 4).all():
            return (starts[:, None] + np.array([0, 1, 2, 0, 2, 3], np.int32)).reshape(-1, 3)
    corners = np.empty((len(data.loop_triangles), 3), np.int32)
    data.loop_triangles.foreach_get("loops", corners.ravel())
    return corners


def values_of(items: Any, name: str, width: int, kind: type = np.float32) -> Array:
    """(n, width) the property `name` of each item in a Blender collection."""
    array: Array = np.empty((len(items), width), kind)
    items.foreach_get(name, array.ravel())
    return array


def _placed(shape: Mesh, matrices: Array) -> Mesh:
    # Double precision keeps the detail of a small object that lies far from the origin.
    vertices = shape.vertices @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]
    starts = np.arange(len(matrices), dtype=np.int32) * len(shape.vertices)
    colours = None if shape.colours is None else np.tile(shape.colours, (len(matrices), 1))
    triangles = shape.triangles + starts[:, None, None]
    return Mesh(vertices.reshape(-1, 3), triangles.reshape(-1, 3), colours)


def with_descendants(roots: list[Any]) -> list[Any]:
    # Blender goes through every object to find one's children, so that is done only once.
    children = defaultdict(list)
    for member in bpy.data.objects:
        children[member.parent].append(member)
    family = list(roots)
    for member in family:
        family += children.pop(member, [])
    return list(dict.fromkeys(family))


def metres_a_unit(scene: Any) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else float(units.scale_length)
