"""Edges, connected parts and the merging of vertices."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..geometry.mesh import Array, Mesh


def sides(triangles: Array) -> tuple[Array, Array]:
    """Two (m, 3) arrays of vertices: side i of a face runs from its corner i to the next."""
    return triangles, np.roll(triangles, -1, axis=1)


def edges(mesh: Mesh) -> tuple[Array, Array]:
    """The (e, 2) distinct edges, lower vertex first, and the (m, 3) edge on each side of a face."""
    start, end = sides(mesh.triangles.astype(np.int64))
    keys = np.minimum(start, end) << 32 | np.maximum(start, end)
    keys, edge_of_side = np.unique(keys.ravel(), return_inverse=True)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), edge_of_side.reshape(-1, 3)


def linked_groups(count: int, first: Array, second: Array) -> Array:
    """(count,) labels from 0 up, equal for items that the links `first[i]`–`second[i]` connect."""
    links = (np.ones(first.size, bool), (first.ravel(), second.ravel()))
    return connected_components(sparse.coo_matrix(links, (count, count)), directed=False)[1]


def parts(mesh: Mesh) -> Array:
    """(n,) the connected part of each vertex."""
    return linked_groups(len(mesh.vertices), mesh.triangles[:, :2], mesh.triangles[:, 1:])


def vertex_areas(mesh: Mesh) -> Array:
    """(n,) a third of the area of the faces around each vertex."""
    thirds = np.repeat(mesh.face_areas64() / 3, 3)
    return np.bincount(mesh.triangles.ravel(), thirds, len(mesh.vertices))


def merge_vertices(mesh: Mesh, groups: Array, weights: Array) -> Mesh:
    """Each of the (n,) groups as one vertex at its weighted mean. Faces may collapse."""
    sums = [np.bincount(groups, weights * column) for column in mesh.vertices.T]
    return Mesh(
        np.stack(sums, axis=1) / np.bincount(groups, weights)[:, None], groups[mesh.triangles]
    )


def with_unit_area(mesh: Mesh) -> Mesh:
    """The mesh in float64, scaled to an area of 1."""
    mesh = Mesh(mesh.vertices.astype(np.float64), mesh.triangles)
    return Mesh(mesh.vertices / np.sqrt(mesh.face_areas64().sum()), mesh.triangles)
