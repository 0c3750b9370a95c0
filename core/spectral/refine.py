"""Splitting large faces, so that a crate of 12 triangles can carry a hundred waves."""

from functools import lru_cache

import numpy as np
from scipy.spatial import Delaunay

from ..geometry.mesh import Array, Mesh
from .topology import edges


def refine(mesh: Mesh, spacing: float, max_new_vertices: int) -> Mesh:
    """The same surface with its vertices about `spacing` apart or closer.

    The spacing widens if the edges alone would gain more than `max_new_vertices`. Each face is cut
    in one step: repeated halving would fill long thin faces with vertices that add nothing.
    """
    ends, edge_of_side = edges(mesh)
    start, end = mesh.vertices[ends[:, 0]], mesh.vertices[ends[:, 1]]
    lengths = np.linalg.norm(end - start, axis=1)
    while (lengths // spacing).sum() > max_new_vertices:
        spacing *= 1.1
    cuts = (lengths // spacing).astype(np.int64)

    first_cut = np.cumsum(cuts) - cuts
    edge = np.repeat(np.arange(len(cuts)), cuts)
    along = (np.arange(len(edge)) - first_cut[edge] + 1) / (cuts[edge] + 1)
    vertices = [mesh.vertices, start[edge] + along[:, None] * (end - start)[edge]]
    first_cut += len(mesh.vertices)
    count = len(mesh.vertices) + len(edge)

    is_cut = cuts[edge_of_side].any(axis=1)
    triangles = [mesh.triangles[~is_cut]]
    # Corners in the order of their opposite edges, longest first, whatever order the file had.
    opposite = np.roll(edge_of_side[is_cut], -1, axis=1)
    order = np.argsort(-lengths[opposite], axis=1)
    opposite = np.take_along_axis(opposite, order, axis=1)
    corners = np.take_along_axis(mesh.triangles[is_cut], order, axis=1)
    is_forward = np.roll(corners, -1, axis=1) == ends[opposite, 0]
    origin = first_cut[opposite] + np.where(is_forward, 0, cuts[opposite] - 1)
    step = np.where(is_forward, 1, -1)

    # One number for each triple of cut counts, so that faces of one pattern are cut together.
    kinds = cuts[opposite] @ (max_new_vertices + 1) ** np.arange(3, dtype=np.int64)
    for kind in np.unique(kinds):
        faces = np.flatnonzero(kinds == kind)
        side, rank, inner, pattern = _pattern(*cuts[opposite[faces[0]]].tolist())
        on_sides = origin[faces][:, side] + step[faces][:, side] * rank
        inside = count + np.arange(len(faces) * len(inner)).reshape(len(faces), -1)
        count += inside.size
        vertices.append((inner @ mesh.vertices[corners[faces]]).reshape(-1, 3))
        triangles.append(np.hstack([corners[faces], on_sides, inside])[:, pattern].reshape(-1, 3))
    return Mesh(np.concatenate(vertices), np.concatenate(triangles))


@lru_cache(maxsize=4096)
def _pattern(*cuts: int) -> tuple[Array, Array, Array, Array]:
    """How to cut a face with `cuts[i]` points on the side opposite corner i, the most first.

    Returns the side and the rank along it of each such point, the (k, 3) barycentric coordinates
    of the inner points, and triangles that number corners, side points and inner points in turn.
    """
    # A stand-in face with sides as long as their pieces are many; the base is shortened a little
    # so that it never lies flat.
    a, b, c = cuts[0] + 0.7, cuts[1] + 1.0, cuts[2] + 1.0
    foot = (a * a + c * c - b * b) / (2 * a)
    height = np.sqrt(c * c - foot * foot)
    corners = np.array([[foot, height], [0, 0], [a, 0]])

    side = np.repeat(np.arange(3), cuts)
    rank = np.concatenate([np.arange(count) for count in cuts])
    along = ((rank + 1) / (np.array(cuts)[side] + 1))[:, None]
    on_sides = (1 - along) * corners[(side + 1) % 3] + along * corners[(side + 2) % 3]

    column, row = np.meshgrid(np.arange(cuts[0] + 1), np.arange(1, int(height / 0.866) + 1))
    lattice = np.stack([(column + row % 2 / 2).ravel(), 0.866 * row.ravel(), np.ones(row.size)])
    inner = np.linalg.solve(np.vstack([corners.T, np.ones(3)]), lattice).T
    inner = inner[(inner * (a * height / np.array([a, b, c]))).min(axis=1) > 0.45]

    points = np.vstack([corners, on_sides, inner @ corners])
    triangles = Delaunay(points).simplices
    # Rounding can leave faces of no area between the collinear points of a side.
    is_solid = np.abs(np.linalg.det(points[triangles[:, 1:]] - points[triangles[:, :1]])) > 1e-6
    return side, rank, inner, triangles[is_solid]
