"""Vertex clustering that follows connectivity, so that a hand near a hip stays apart from it."""

import numpy as np

from ..geometry.mesh import Array, Mesh, has_three_corners
from .topology import edges, linked_groups, merge_vertices, sides, vertex_areas

# A grid of side c cuts a surface of area A into about 1.5 A / c² pieces; this leaves some room.
_CELLS_PER_AREA = 1.7


def coarsen(mesh: Mesh, max_vertices: int) -> Mesh:
    """About the same surface with at most `max_vertices`, in time linear in the mesh's size."""
    if len(mesh.vertices) <= max_vertices:
        return mesh
    weights = vertex_areas(mesh)
    area = weights.sum()
    # Tiny faces that share no vertices collapse one by one; only position can merge those.
    is_soup = len(mesh.vertices) > 2 * len(mesh.triangles)
    for follow_edges in (False,) if is_soup else (True, False):
        coarse, coarse_weights = mesh, weights
        cell = np.sqrt(_CELLS_PER_AREA * area / max_vertices)
        while len(coarse.vertices) > max_vertices:
            coarse = _cluster(coarse, coarse_weights + 1e-30, cell, follow_edges)
            coarse_weights = vertex_areas(coarse)
            cell *= 1.4
        if coarse_weights.sum() > area / 4:
            return coarse
    # Clustering collapses nearly all of it, so keep the largest faces instead.
    ranks = np.argsort(np.argsort(-mesh.face_areas64(), kind="stable"))
    return mesh.with_faces(ranks < max_vertices // 3)


def _cluster(mesh: Mesh, weights: Array, cell: float, follow_edges: bool) -> Mesh:
    keys = _cell_keys(mesh.vertices, weights, cell)
    start, end = sides(mesh.triangles)
    inside = np.equal(*sides(keys[mesh.triangles]))
    if follow_edges:
        # Two sides connect a face's corners as well as three do.
        links = inside.copy()
        links[:, 2] &= ~inside[:, 0]
        groups = linked_groups(len(keys), start[links], end[links])
    else:
        groups = np.unique(keys, return_inverse=True)[1]
    crossing = Mesh(mesh.vertices, mesh.triangles[~(inside[:, 0] & inside[:, 1])])
    coarse = _with_strands(merge_vertices(crossing, groups, weights), np.bincount(groups, weights))
    return coarse.with_faces(has_three_corners(coarse.triangles))


def _cell_keys(vertices: Array, weights: Array, cell: float) -> Array:
    """(n,) equal within a grid cell. The grid lies along the principal axes, so it turns too."""
    centred = vertices - weights @ vertices / weights.sum()
    axes = np.linalg.eigh(centred.T * weights @ centred)[1]
    cells = np.rint(centred @ (axes / cell)).astype(np.int64)
    return cells @ np.array([1 << 42, 1 << 21, 1])


def _with_strands(mesh: Mesh, areas: Array) -> Mesh:
    """Add a fin to each edge whose faces have collapsed, given the (n,) areas of the clusters.

    A wire or an ankle thinner than a cell clusters into a bare line. A fin with the lost area
    conducts heat along that line as the tube did.
    """
    ends, edge_of_side = edges(mesh)
    is_edge = ends[:, 0] != ends[:, 1]
    degrees = np.maximum(np.bincount(ends[is_edge].ravel(), minlength=len(areas)), 1)
    shares = (areas / degrees)[ends].sum(axis=1)
    # On a sound surface the faces at an edge cover three times its share.
    beside = np.bincount(edge_of_side.ravel(), np.repeat(mesh.face_areas64(), 3))
    is_bare = is_edge & (beside < shares / 2)
    strands, lost = ends[is_bare], (shares - beside / 3)[is_bare, None]
    start, end = mesh.vertices[strands[:, 0]], mesh.vertices[strands[:, 1]]
    along = end - start
    across = np.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)])
    length, width = (np.linalg.norm(v, axis=1, keepdims=True) + 1e-12 for v in (along, across))
    tips = (start + end) / 2 + across / width * np.minimum(2 * lost / length, 4 * np.sqrt(lost))
    fins = np.column_stack([strands, len(areas) + np.arange(len(strands))])
    return Mesh(np.vstack([mesh.vertices, tips]), np.vstack([mesh.triangles, fins]))
