"""Scoring the scene's objects by how much they look like the active one."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ...bpy_render.extract import triangle_corners
from ...core.errors import NoSurfaceError
from ...core.geometry.likeness import Likeness, Part, Placed
from ...core.geometry.mesh import Array, Mesh
from .mesh_content import attribute_values
from .stepping import Steps

# A scatter or a whole level is known well enough by so many of its pieces.
_MAX_PIECES = 500
_KEPT_PARTS = 1000

Piece = tuple[Any, Any]


class _MeshPart(Part):
    def __init__(self, data: Any) -> None:
        self._data = data
        super().__init__(self._vertices(), len(data.polygons))

    def mesh(self) -> Mesh:
        corners = attribute_values(self._data.attributes[".corner_vert"])[:, 0]
        return Mesh(self._vertices(), corners[triangle_corners(self._data)])

    def _vertices(self) -> Array:
        return attribute_values(self._data.attributes["position"])


def score_objects(context: Any) -> Steps[dict[int, float]]:
    """By `session_uid`. An object with no surface of its own stands for all that is under it."""
    active, objects = context.active_object, context.selectable_objects
    own = _shown_pieces(context.evaluated_depsgraph_get())
    yield 0.0
    pieces = _with_assemblies(own)
    part = lru_cache(_KEPT_PARTS)(_MeshPart)

    def shape(member: Any) -> list[Placed]:
        return [Placed(part(data), np.array(matrix)) for data, matrix in pieces.get(member, [])]

    likeness = Likeness(shape(active))
    if not likeness.has_surface:
        raise NoSurfaceError(f"{active.name} shows no surface. Select a mesh, or its parent.")
    scores = {}
    for done, member in enumerate(objects):
        if member in pieces:
            scores[member] = likeness.score(shape(member))
            yield done / len(objects)
    scores[active] = np.inf
    rivals = _outdone(scores, own, prefers_assemblies=active not in own)
    return {one.session_uid: score for one, score in scores.items() if one not in rivals}


def _shown_pieces(depsgraph: Any) -> dict[Any, list[Piece]]:
    """Each object's evaluated meshes and their matrices, with those that it instances."""
    pieces: dict[Any, list[Piece]] = defaultdict(list)
    for instance in depsgraph.object_instances:
        shown = instance.object
        if shown.type == "MESH" and instance.show_self and len((data := shown.data).polygons):
            own = pieces[(instance.parent if instance.is_instance else shown).original]
            if len(own) < _MAX_PIECES:
                own.append((data, instance.matrix_world.copy()))
    return dict(pieces)


def _ancestors(member: Any) -> Iterator[Any]:
    while member := member.parent:
        yield member


def _with_assemblies(own: dict[Any, list[Piece]]) -> dict[Any, list[Piece]]:
    assemblies: dict[Any, list[Piece]] = defaultdict(list)
    for member, pieces in own.items():
        for holder in _ancestors(member):
            if holder not in own and len(assemblies[holder]) < _MAX_PIECES:
                assemblies[holder] += pieces
    return own | assemblies


def _outdone(scores: dict[Any, float], own: dict[Any, Any], prefers_assemblies: bool) -> set[Any]:
    """An assembly and what is in it are never both selected: the better match stands for both."""
    tie_break = 1e-6 if prefers_assemblies else -1e-6
    pairs = [
        (holder, member)
        for member in scores
        for holder in _ancestors(member)
        if holder in scores and holder not in own
    ]
    beaten = {holder for holder, member in pairs if scores[holder] + tie_break < scores[member]}
    return beaten | {member for holder, member in pairs if holder not in beaten}
