"""Rebuilding a surface on a grid, which fuses what touches and swallows what is thin."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..geometry.mesh import Array, Mesh
from ..geometry.quadrature import cut_faces

# In cells. The outside cannot leak through a surface that is padded this much.
_PADDING = 0.55


def level_surface(field: Array) -> Mesh:
    """The surface around the positive part of a 3D `field`: a vertex in each cell it crosses."""
    quads, crossings, inverted = [], [], []
    steps = np.eye(3, dtype=int)
    for axis in range(3):
        nodes = np.argwhere(np.diff(field > 0, axis=axis))
        here, there = field[tuple(nodes.T)], field[tuple((nodes + steps[axis]).T)]
        crossings.append(nodes + np.outer(here / (here - there), steps[axis]))
        u, v = steps[axis - 2], steps[axis - 1]
        cells = nodes[:, None] - np.array([(0, 0, 0), u, u + v, v])
        quads.append(np.ravel_multi_index(tuple(np.moveaxis(cells, -1, 0)), field.shape))
        inverted.append(there > 0)
    corners = np.unique(np.concatenate(quads).ravel(), return_inverse=True)[1]
    sums = [np.bincount(corners, np.repeat(column, 4)) for column in np.concatenate(crossings).T]
    triangles = corners.reshape(-1, 4)[:, [[0, 1, 2], [0, 2, 3]]]
    triangles = np.where(np.concatenate(inverted)[:, None, None], triangles[..., ::-1], triangles)
    return Mesh(np.stack(sums, axis=1) / np.bincount(corners)[:, None], triangles.reshape(-1, 3))


def shrink_wrap(mesh: Mesh, cell: float, tightness: float) -> Mesh:
    """A closed skin around the outside of `mesh`, which bridges gaps of less than about a `cell`.

    With a `tightness` of 1 it lies on the surface, and with 0 half a cell above it.
    """
    corners = (mesh.vertices / cell)[mesh.triangles]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    points = cut_faces(corners, np.ceil(longest / 0.45).astype(int).clip(1))[0]
    origin = np.floor(points.min(axis=0)) - 3
    points -= origin
    tree = cKDTree(points, balanced_tree=False)

    is_near = np.zeros(points.max(axis=0).astype(int) + 4, bool)
    cells = points.astype(int)
    for corner in np.ndindex(2, 2, 2):
        is_near[tuple((cells + corner).T)] = True
    field = np.full(is_near.shape, _PADDING - 1.2)
    field[is_near] = _PADDING - tree.query(np.argwhere(is_near))[0]
    spaces = ndimage.label(field <= 0)[0]
    skin = level_surface(np.where(spaces == spaces[0, 0, 0], field, np.abs(field) + 1e-6))

    # The mean of a few points keeps two vertices from landing on the same one.
    beneath = points[tree.query(skin.vertices, [1, 2, 3])[1].clip(max=len(points) - 1)].mean(axis=1)
    vertices = skin.vertices + tightness * (beneath - skin.vertices)
    return Mesh((vertices + origin) * cell, skin.triangles)
