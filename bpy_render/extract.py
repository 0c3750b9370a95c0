"""Evaluated Blender objects as plain meshes: modifiers, poses, curves and instances included."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..core.errors import UnusableFileError
from ..core.geometry.mesh import Array, Mesh, join
from ..core.geometry.paint import Paint
from ..core.limits import Limits

# The kinds of object that only carry others.
HANDLES = {"EMPTY", "ARMATURE"}
# Above this many quads, all are split along one diagonal: Blender's triangulation is slow, and a
# concave quad would be too small to see.
_DENSE = 100_000
# Gives the look of the triangles of an evaluated mesh object.
Painter = Callable[[Any], Paint]


@dataclass(frozen=True, eq=False)
class Piece:
    """A shape that the object `owner` shows, with every placement of it as a 4×4 matrix.

    `source` is the object whose shape it is: the owner, or one that the owner instances.
    """

    owner: Any
    source: Any
    shape: Mesh
    matrices: list[Array] = field(default_factory=list)

    def placed(self, frame: Array) -> Mesh:
        return _placed(self.shape, frame @ np.array(self.matrices))


class SceneGeometry:
    """The surfaces that `objects` show in `depsgraph`, copied out in one pass over it."""

    def __init__(self, depsgraph: Any, objects: Iterable[Any], paint: Painter | None = None):
        shapes: dict[Any, Mesh] = {}
        self._pieces: dict[Any, dict[Any, Piece]] = {owner: {} for owner in objects}
        for instance in depsgraph.object_instances:
            shown = instance.object
            owner = (instance.parent if instance.is_instance else shown).original
            # Curves, text and metaballs are listed a second time, as mesh instances.
            if shown.type != "MESH" or not instance.show_self or owner not in self._pieces:
                continue
            materials = tuple(slot.name for slot in shown.material_slots) if paint else ()
            key = shown.data.as_pointer(), materials
            if key not in shapes:
                shapes[key] = _read_shape(shown, paint)
            own, source = self._pieces[owner], shown.original
            if (source, key) not in own:
                own[source, key] = Piece(owner, source, shapes[key])
            own[source, key].matrices.append(np.array(instance.matrix_world))

    def pieces(self, objects: Iterable[Any]) -> list[Piece]:
        return [piece for owner in objects for piece in self._pieces[owner].values()]

    def mesh(self, objects: Iterable[Any], limits: Limits, frame: Any = None) -> Mesh:
        """All that `objects` show."""
        return join(place_pieces(self.pieces(objects), limits, frame))


def place_pieces(pieces: list[Piece], limits: Limits, frame: Any = None) -> list[Mesh]:
    """Each piece in world space, or mapped from it by the 4×4 `frame`."""
    limits.check_triangles(sum(len(one.shape.triangles) * len(one.matrices) for one in pieces))
    return [piece.placed(np.eye(4) if frame is None else np.array(frame)) for piece in pieces]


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
    mesh = Mesh(vertices, triangles, paint=paint(shown) if paint else None)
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
    paint = shape.paint.repeated(np.linalg.det(matrices[:, :3, :3]) < 0) if shape.paint else None
    triangles = shape.triangles + starts[:, None, None]
    return Mesh(vertices.reshape(-1, 3), triangles.reshape(-1, 3), paint=paint)


def children_by_parent() -> dict[Any, list[Any]]:
    """Blender goes through every object to find one's children, so this does it once for all."""
    children = defaultdict(list)
    for member in bpy.data.objects:
        children[member.parent].append(member)
    return children


def with_descendants(roots: list[Any]) -> list[Any]:
    children = children_by_parent()
    family = list(roots)
    for member in family:
        family += children.pop(member, [])
    return list(dict.fromkeys(family))


def metres_a_unit(scene: Any) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else float(units.scale_length)


def shader_nodes(objects: list[Any]) -> set[str]:
    """The types of the nodes in their materials."""
    materials = {slot.material for member in objects for slot in member.material_slots} - {None}
    return {node.type for one in materials if one.node_tree for node in one.node_tree.nodes}


def is_textured(objects: list[Any]) -> bool:
    return "TEX_IMAGE" in shader_nodes(objects)


def habits_of(objects: list[Any]) -> tuple[bool, bool]:
    """Whether they are rigged, and whether textured: what an `Aligner` cannot see in their mesh."""
    return any(member.pose for member in objects), is_textured(objects)
