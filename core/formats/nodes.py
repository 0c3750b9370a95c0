"""What our own readers make of a file: a tree of named nodes with painted polygons."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..errors import NotFiniteError, UnusableFileError
from ..geometry.mesh import Array
from ..limits import Limits
from .survey import survey_offset

_MOST_OBJECTS = 1_000_000


@dataclass(frozen=True)
class Paint:
    """`colour` is linear RGBA. A texture or the corners' colours take the place of its RGB."""

    name: str
    colour: tuple[float, ...] = (0.8, 0.8, 0.8, 1.0)
    texture: Path | None = None
    cut_out: bool = False
    by_corner: bool = False


@dataclass(frozen=True, eq=False)
class Faces:
    """Polygons of one paint. Each has `sizes` corners; the other arrays have a row a corner."""

    sizes: Array
    corners: Array
    paint: Paint | None = None
    uvs: Array | None = None
    normals: Array | None = None
    srgb_colours: Array | None = None


@dataclass(frozen=True, eq=False)
class Polygons:
    name: str
    vertices: Array
    faces: list[Faces]

    def __post_init__(self) -> None:
        if not np.isfinite(self.vertices).all():
            raise NotFiniteError
        for faces in self.faces:
            check_corners(faces.corners, len(self.vertices))

    def moved(self, matrix: Array) -> "Polygons":
        turn = np.linalg.pinv(matrix[:3, :3])
        faces = [
            one if one.normals is None else replace(one, normals=one.normals @ turn)
            for one in self.faces
        ]
        return Polygons(self.name, _moved(self.vertices, matrix), faces)


@dataclass(frozen=True, eq=False)
class Node:
    """One node may be the child of several others, and one mesh may be in several nodes."""

    name: str
    matrix: Array = field(default_factory=lambda: np.eye(4))
    mesh: Polygons | None = None
    children: list["Node"] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not np.isfinite(self.matrix).all():
            raise NotFiniteError

    def moved(self, matrix: Array) -> "Node":
        return replace(self, matrix=matrix @ self.matrix)


def check_corners(corners: Array, vertex_count: int, lowest: int = 0) -> None:
    if corners.size and not lowest <= corners.min() <= corners.max() < vertex_count:
        raise UnusableFileError("damaged: a face uses a vertex that does not exist")


def check_size(roots: list[Node], limits: Limits) -> None:
    """Count every instance without making it, since a few nested lines can ask for billions."""
    known: dict[Node, tuple[int, int]] = {}

    def totals(nodes: list[Node]) -> tuple[int, int]:
        for node in (node for node in nodes if node not in known):
            objects, triangles = totals(node.children)
            for faces in node.mesh.faces if node.mesh else []:
                triangles += len(faces.corners) - 2 * len(faces.sizes)
            known[node] = objects + 1, triangles
        return sum(known[node][0] for node in nodes), sum(known[node][1] for node in nodes)

    objects, triangles = totals(roots)
    limits.check_triangles(triangles)
    if objects > _MOST_OBJECTS:
        raise UnusableFileError(f"{objects:,} objects is over the limit of {_MOST_OBJECTS:,}")


def near_origin(roots: list[Node]) -> tuple[list[Node], Array | None]:
    """The tree in a form that single precision can hold, and how far it was moved for that."""
    placed = list(_placed(roots, np.eye(4)))
    offset = survey_offset(_moved(mesh.vertices, matrix) for mesh, matrix in placed)
    if offset is not None:
        shift = np.eye(4)
        shift[:3, 3] = -offset
        return [_baked(root, shift) for root in roots], offset
    # Far vertices may also be brought back by their node's own matrix.
    if any(survey_offset([mesh.vertices]) is not None for mesh in {mesh for mesh, _ in placed}):
        return [_baked(root, np.eye(4)) for root in roots], None
    return roots, None


def _placed(nodes: list[Node], above: Array) -> Iterator[tuple[Polygons, Array]]:
    for node in nodes:
        if node.mesh:
            yield node.mesh, above @ node.matrix
        yield from _placed(node.children, above @ node.matrix)


def _baked(node: Node, above: Array) -> Node:
    matrix = above @ node.matrix
    children = [_baked(child, matrix) for child in node.children]
    return Node(node.name, mesh=node.mesh.moved(matrix) if node.mesh else None, children=children)


def _moved(points: Array, matrix: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
