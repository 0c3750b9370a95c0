"""Terms that make one operator of a surface in many parts, as most artists' meshes are."""

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..geometry.mesh import Array, Mesh
from ..geometry.quadrature import cut_faces
from .laplacian import graph_laplacian
from .topology import linked_groups, parts, vertex_areas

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
# Hashes a face's position and size to a number in [0, 1), by which small faces are sampled. It is
# large enough to look random, and small enough that rounding does not change the choice.
_HASH_SCALE = 613.0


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
    points, normals, areas, anchors = _samples(mesh)
    tree = cKDTree(points, balanced_tree=False)
    crowding = tree.count_neighbors(tree, _REACH, weights=areas) * _SAMPLES / _MAX_NEIGHBOURS
    reach = max(_GAP, _REACH / max(1, crowding) ** 0.5)
    pairs = tree.query_pairs(reach, output_type="ndarray")
    first, second = pairs[np.not_equal(*part[anchors][pairs.T])].T

    # Each sample stands for a small disc. Two discs touch if each reaches the other's plane,
    # which parallel faces across a narrow gap never do.
    offsets = points[first] - points[second]
    sines = np.linalg.norm(np.cross(normals[first], normals[second]), axis=1)
    heights = np.maximum(*(np.abs((normals[end] * offsets).sum(axis=1)) for end in (first, second)))
    touching = np.flatnonzero(heights < _GAP + 0.7 * reach * sines)
    first, second = first[touching], second[touching]
    falloff = 1 - (offsets[touching] ** 2).sum(axis=1) / reach**2
    return anchors[first], anchors[second], _CONDUCTANCE * areas[first] * areas[second] * falloff


def _samples(mesh: Mesh) -> tuple[Array, Array, Array, Array]:
    """Points spread over the area: their unit normals, their areas, and a vertex next to each.

    They depend neither on how the mesh is turned nor on the order of its faces.
    """
    areas, corners = mesh.face_areas64(), mesh.vertices[mesh.triangles]
    centres = corners.mean(axis=1)
    radii = np.linalg.norm(centres - areas @ centres / areas.sum(), axis=1)
    chance = (radii + np.sqrt(areas)) * _HASH_SCALE % 1
    chance[areas.argmax()] = 0
    cuts = np.rint(np.sqrt(areas * _SAMPLES)).astype(int).clip(1)
    cuts[chance >= areas * _SAMPLES] = 0
    points, faces = cut_faces(corners, cuts)
    normals = mesh.area_vectors()[faces] / areas[faces, None]
    nearest = np.linalg.norm(corners[faces] - points[:, None], axis=2).argmin(axis=1)
    weights = np.maximum(areas[faces], 1 / _SAMPLES) / cuts[faces] ** 2
    return points, normals, weights, mesh.triangles[faces, nearest]
