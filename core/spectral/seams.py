"""Closing the hairline cracks that exporters and rounding leave between faces."""

import numpy as np
from scipy.spatial import cKDTree

from ..mesh import Mesh
from .topology import edges, face_areas, has_three_corners, linked_groups, merge_vertices

# In a soup, as many copies of a vertex as faces around it.
_COPIES = 8


def close_seams(mesh: Mesh, tolerance: float) -> Mesh:
    """Merge border vertices that lie within `tolerance`, and well within their own edges' length.

    A closed surface has no border, so it never changes, however close it comes to itself.
    """
    ends, edge_of_side = edges(mesh)
    border = ends[np.bincount(edge_of_side.ravel()) == 1]
    if len(border) == 0:
        return mesh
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
    return closed if face_areas(closed).sum() > face_areas(mesh).sum() / 2 else mesh
