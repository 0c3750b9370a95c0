"""Terms that make one operator of a surface in many parts, as most artists' meshes are."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..mesh import Array, Mesh
from .laplacian import graph_laplacian
from .topology import face_areas, linked_groups, parts, vertex_areas

# Lengths are for a surface of unit area.
_SAMPLES = 8000
_REACH = 0.025
_GAP = 0.002
# Strong enough that a contact conducts about as well as a weld.
_CONDUCTANCE = 3e6
# About the first eigenvalue of a shape with long limbs.
_ISLAND_ENERGY = 4.0
# Averaging over these fades the potential out as a contact grows: one chance spring changes little.
_LEAST_BONDS = (0.05, 0.1, 0.2, 0.4)
# One sheet gives a sample 16 neighbours. Foliage gives it hundreds, and would fill the factors.
_MAX_NEIGHBOURS = 48
_MAX_SPRINGS = 20_000
# The plastic number's sequence, which fills the unit square evenly.
_EVEN_STEPS = np.array([0.7548776662, 0.5698402910])


def join_parts(mesh: Mesh) -> sparse.csr_matrix:
    """(n, n) to add to the stiffness of a mesh of unit area; zero if the mesh is in one piece.

    Heat flows between different parts where they touch or cross. Islands, which touch nothing,
    get a potential in place of their zero eigenvalue. It grows as they shrink, so that crumbs
    leave the spectrum, and does not depend on where they float.
    """
    part = parts(mesh)
    if part.max() == 0:
        return sparse.csr_matrix((len(part), len(part)))
    first, second, weights = _springs(mesh, part)
    springs = graph_laplacian(len(part), first, second, weights)

    count = part.max() + 1
    bonds = sparse.csr_matrix((weights, (part[first], part[second])), (count, count))
    bonds = (bonds + bonds.T).tocoo()
    areas = vertex_areas(mesh) + 1e-18
    part_areas = np.bincount(part, areas)
    potentials = [_island_potential(bonds, part_areas, least) for least in _LEAST_BONDS]
    return springs + sparse.diags(areas * np.mean(potentials, axis=0)[part])


def _island_potential(bonds: sparse.coo_matrix, part_areas: Array, least: float) -> Array:
    """(parts,) zero on the largest island, where bonds weaker than `least` count for nothing."""
    holds = bonds.data >= least
    island = linked_groups(len(part_areas), bonds.row[holds], bonds.col[holds])
    areas = np.bincount(island, part_areas)
    order = np.argsort(-areas)
    larger = np.empty_like(areas)
    larger[order] = np.cumsum(areas[order]) - areas[order]
    return (_ISLAND_ENERGY * larger / areas)[island]


def _springs(mesh: Mesh, part: Array) -> tuple[Array, Array, Array]:
    """The two vertices and the weight of each spring between touching parts."""
    points, normals, anchors = _samples(mesh)
    tree = cKDTree(points, balanced_tree=False)
    reach = _REACH
    while reach > _GAP and _mean_neighbours(tree, reach) > _MAX_NEIGHBOURS:
        reach *= 0.8
    pairs = tree.query_pairs(reach, output_type="ndarray")
    first, second = pairs[np.not_equal(*part[anchors][pairs.T])].T

    # Each sample stands for a small disc. Two discs touch if each reaches the other's plane,
    # which parallel faces across a narrow gap never do.
    offsets = points[first] - points[second]
    sines = np.linalg.norm(np.cross(normals[first], normals[second]), axis=1)
    heights = np.maximum(*(np.abs((normals[end] * offsets).sum(axis=1)) for end in (first, second)))
    touching = np.flatnonzero(heights < _GAP + 0.7 * reach * sines)
    stride = 1 + len(touching) // _MAX_SPRINGS
    kept = touching[::stride]
    falloff = 1 - (offsets[kept] ** 2).sum(axis=1) / reach**2
    return (
        anchors[first[kept]],
        anchors[second[kept]],
        stride * _CONDUCTANCE / _SAMPLES**2 * falloff,
    )


def _mean_neighbours(tree: cKDTree, reach: float) -> float:
    return float(tree.query_ball_point(tree.data[::40], reach, return_length=True).mean())


def _samples(mesh: Mesh) -> tuple[Array, Array, Array]:
    """Points spread evenly over the area, their unit normals, and a vertex next to each."""
    areas = face_areas(mesh)
    steps = np.arange(_SAMPLES) + 0.5
    faces = np.searchsorted(np.cumsum(areas), steps / _SAMPLES * areas.sum())
    square = steps[:, None] * _EVEN_STEPS % 1
    folded = np.where(square.sum(axis=1, keepdims=True) > 1, 1 - square, square)
    shares = np.column_stack([folded, 1 - folded.sum(axis=1)])
    points = np.einsum("ij,ijk->ik", shares, mesh.vertices[mesh.triangles[faces]])
    normals = mesh.area_vectors()[faces] / areas[faces, None]
    return points, normals, mesh.triangles[faces, shares.argmax(axis=1)]
