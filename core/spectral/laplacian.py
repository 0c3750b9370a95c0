"""The Laplace–Beltrami operator in linear finite elements: stiffness · φ = λ · mass · φ."""

import numpy as np
from scipy import sparse

from ..geometry.mesh import Array, Mesh
from .topology import sides

# The least height of a face, as a share of its base.
_THINNEST = 1e-5
# The least height of an obtuse face, over the product of the two pieces of its base (unit area).
_SLACK = 3.0


def laplace_beltrami(mesh: Mesh) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    """The (n, n) cotangent stiffness matrix and the (n, n) mass matrix of a mesh of unit area.

    Borders are free (Neumann). The mass is the mean of the lumped and the consistent matrix: their
    errors in the eigenvalues have opposite signs and nearly cancel.
    """
    areas = mesh.face_areas64()
    corners, weights = _side_weights(mesh, areas)
    stiffness = graph_laplacian(len(mesh.vertices), *sides(corners), weights)
    thirds = np.repeat(areas / 3 + 1e-18, 3)
    lumped = sparse.diags(np.bincount(corners.ravel(), thirds, len(mesh.vertices)))
    return stiffness, lumped - graph_laplacian(len(mesh.vertices), *sides(corners), thirds / 8)


def graph_laplacian(count: int, first: Array, second: Array, weights: Array) -> sparse.csr_matrix:
    """The (count, count) matrix of the energy Σ weights[i] · (u[first[i]] − u[second[i]])²."""
    links = sparse.csr_matrix((weights.ravel(), (first.ravel(), second.ravel())), (count, count))
    links = links + links.T
    return (sparse.diags(links @ np.ones(count)) - links).tocsr()


def _side_weights(mesh: Mesh, areas: Array) -> tuple[Array, Array]:
    """The (m, 3) faces with their longest side first, and half the cotangent opposite each side.

    The energy is split into the slope along that base and the slope across it. A flat face would
    force its apex onto the straight line between its other corners' values, and rows of them lock
    the whole surface; so the second term alone is softened, and only for such faces.
    """
    start, end = (mesh.vertices[corner] for corner in sides(mesh.triangles))
    squares = np.einsum("ijk,ijk->ij", end - start, end - start) + 1e-24
    order = (squares.argmax(axis=1)[:, None] + np.arange(3)) % 3
    base, right, left = np.take_along_axis(squares, order, axis=1).T
    foot = np.clip((base + left - right) / (2 * base), 0, 1)
    slimness = 2 * areas / base
    least = np.maximum(_THINNEST, _SLACK * foot * (1 - foot) * np.minimum(np.sqrt(base), 0.05))
    across = 0.5 / np.maximum(slimness, least)
    weights = [slimness / 2 - foot * (1 - foot) * across, foot * across, (1 - foot) * across]
    return np.take_along_axis(mesh.triangles, order, axis=1), np.stack(weights, axis=1)
