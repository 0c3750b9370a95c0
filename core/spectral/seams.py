"""Closing the hairline cracks that exporters and rounding leave between faces."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.mesh import Array, Mesh, has_three_corners
from .topology import edges, linked_groups, merge_vertices

# In a soup, as many copies of a vertex as faces around it.
_COPIES = 8
_MAX_CANDIDATES = 300_000
_MAX_SPLINTERS = 10_000


def close_seams(mesh: Mesh, tolerance: float) -> Mesh:
    """The mesh with borders that lie within `tolerance` of each other sewn together.

    A closed surface has no border, so it never changes, however close it comes to itself.
    """
    for mend in (_merge_border_vertices, _fill_t_junctions):
        border = _border(mesh)
        if len(border) == 0:
            break
        mesh = mend(mesh, border, tolerance)
    return mesh


def _border(mesh: Mesh) -> Array:
    """The (e, 2) edges that have a single face."""
    ends, edge_of_side = edges(mesh)
    return ends[np.bincount(edge_of_side.ravel()) == 1]


def _merge_border_vertices(mesh: Mesh, border: Array, tolerance: float) -> Mesh:
    """Merge those within `tolerance`, and well within the length of their own edges."""
    lengths = np.linalg.norm(mesh.vertices[border[:, 0]] - mesh.vertices[border[:, 1]], axis=1)
    reach = np.full(len(mesh.vertices), tolerance)
    np.minimum.at(reach, border.ravel(), np.repeat(lengths / 3, 2))

    loose = np.unique(border)
    points = mesh.vertices[loose]
    distances, nearest = cKDTree(points).query(points, _COPIES, distance_upper_bound=tolerance)
    row, column = np.nonzero(distances < reach[loose, None])
    groups = linked_groups(len(mesh.vertices), loose[row], loose[nearest[row, column]])
    closed = merge_vertices(mesh, groups, np.ones(len(groups)))
    closed = closed.with_faces(has_three_corners(closed.triangles))
    return closed if closed.face_areas64().sum() > mesh.face_areas64().sum() / 2 else mesh


def _fill_t_junctions(mesh: Mesh, border: Array, tolerance: float) -> Mesh:
    """Add faces of no area between each border edge and the border vertices that lie along it.

    Such faces are what some exporters keep and others drop, which would leave a slit.
    """
    loose = np.unique(border)
    tree = cKDTree(mesh.vertices[loose])
    start, end = mesh.vertices[border[:, 0]], mesh.vertices[border[:, 1]]
    middles, lengths = (start + end) / 2, np.linalg.norm(end - start, axis=1) + 1e-12
    # Searching just short of its ends finds only the vertices between them.
    radii = 0.4995 * lengths
    counts = tree.query_ball_point(middles, radii, return_length=True)
    order = np.argsort(counts, kind="stable")
    searched = order[(counts[order] > 0) & (np.cumsum(counts[order]) < _MAX_CANDIDATES)]
    if len(searched) == 0:
        return mesh
    vertex = loose[np.concatenate(tree.query_ball_point(middles[searched], radii[searched]))]
    edge = np.repeat(searched, counts[searched])

    offsets, directions = mesh.vertices[vertex] - start[edge], (end - start)[edge]
    heights = np.linalg.norm(np.cross(offsets, directions), axis=1) / lengths[edge]
    on_edge = np.flatnonzero(heights < np.minimum(tolerance, lengths[edge] / 100))
    along = (offsets[on_edge] * directions[on_edge]).sum(axis=1)
    on_edge = on_edge[np.lexsort((along, edge[on_edge]))][:_MAX_SPLINTERS]
    vertex, edge = vertex[on_edge], edge[on_edge]
    is_last = np.diff(edge, append=-1) != 0
    following = np.where(is_last, border[edge, 1], np.roll(vertex, -1))
    splinters = np.stack([border[edge, 0], vertex, following], axis=1)
    return Mesh(mesh.vertices, np.vstack([mesh.triangles, splinters]))
