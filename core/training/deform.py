"""Random changes that should leave a pose descriptor alone: new poses and new tessellations."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..geometry.mesh import Array, Mesh, has_three_corners, normalise
from ..spectral.refine import refine
from ..spectral.topology import edges, parts, vertex_areas, with_unit_area

# Lengths are for a surface of unit area.
_SPACING = 0.04
# Joints up to this radius, about a person's thigh, bend freely; thicker ones would tear.
_LIMB_RADIUS = 0.06


def repose(surface: Mesh, random: np.random.Generator, strength: float = 1.0) -> Mesh:
    """`surface` bent and twisted at a few random joints, normalised.

    A joint is a ring at one distance, along the surface, from an extremity. Limbs turn by up to
    `strength` times 70°, and bulky shapes by much less, so lengths on the surface barely change.
    """
    mesh = refine(with_unit_area(surface), _SPACING, 3000)
    graph = walking_graph(mesh)
    areas = vertex_areas(mesh) + 1e-12
    vertices = mesh.vertices.copy()
    for _ in range(random.integers(3, 8)):
        start = random.choice(len(areas), p=areas / areas.sum())
        remoteness = np.nan_to_num(dijkstra(graph, False, start), posinf=0) ** 6 * areas + 1e-30
        tip = random.choice(len(areas), p=remoteness / remoteness.sum())
        distances = dijkstra(graph, False, tip)
        depth = distances - random.uniform(0.1, 0.55) * distances[np.isfinite(distances)].max()
        ring = areas * np.exp(-((depth / _SPACING) ** 2)) + 1e-300
        pivot = ring @ vertices / ring.sum()
        radius = np.sqrt(ring @ ((vertices - pivot) ** 2).sum(axis=1) / ring.sum()) + 1e-9

        share = np.clip(0.5 - depth / (max(radius, _SPACING) * random.uniform(2, 4)), 0, 1)
        angle = strength * random.uniform(0.3, 1.2) * min(1, _LIMB_RADIUS / radius)
        turns = np.outer(share**2 * (3 - 2 * share), angle * random_direction(random))
        vertices = Rotation.from_rotvec(turns).apply(vertices - pivot) + pivot
    return normalise(Mesh(vertices, mesh.triangles))[0]


def random_direction(random: np.random.Generator) -> Array:
    vector = random.standard_normal(3)
    return vector / np.linalg.norm(vector)


def walking_graph(mesh: Mesh) -> sparse.csr_matrix:
    """The mesh's edges by length, and short hops between its parts so that they move together."""
    part = parts(mesh)
    nearest = cKDTree(mesh.vertices).query(mesh.vertices, min(10, len(part)))[1]
    vertex, column = np.nonzero(part[nearest] != part[:, None])
    first, second = np.vstack([edges(mesh)[0], np.stack([vertex, nearest[vertex, column]], 1)]).T
    lengths = np.linalg.norm(mesh.vertices[first] - mesh.vertices[second], axis=1) + 1e-9
    return sparse.csr_matrix((lengths, (first, second)), (len(part), len(part)))


def decimate(mesh: Mesh, vertex_count: int) -> Mesh:
    """Quadric edge collapse down to `vertex_count`, or as near as the topology allows."""
    mesh = with_unit_area(mesh)
    quadrics = _plane_quadrics(mesh)
    vertices = mesh.vertices
    while (excess := len(np.unique(mesh.triangles)) - vertex_count) > 0:
        ends, edge_of_side = edges(mesh)
        first, second = ends.T
        # An edge may go only if its ends share no neighbour beyond the tips of its own faces.
        near = sparse.csr_matrix((np.ones(len(ends)), (first, second)), (len(vertices),) * 2)
        near = near + near.T
        shared = np.asarray((near @ near)[first, second]).ravel()
        is_tetrahedral = near.getnnz(axis=1)[ends].max(axis=1) <= 3
        allowed = (shared == np.bincount(edge_of_side.ravel())) & ~is_tetrahedral

        sums = quadrics[first] + quadrics[second]
        places = np.linalg.solve(sums[:, :3, :3], -sums[:, :3, 3:])[:, :, 0]
        costs = sums[:, 3, 3] + (sums[:, :3, 3] * places).sum(axis=1)
        cheap = np.flatnonzero(allowed)[np.argsort(costs[allowed])][: len(ends) // 3]
        chosen = cheap[_disjoint(ends[cheap], len(vertices))][:excess]
        if len(chosen) == 0:
            break
        vertices[first[chosen]], quadrics[first[chosen]] = places[chosen], sums[chosen]
        renumber = np.arange(len(vertices))
        renumber[second[chosen]] = first[chosen]
        triangles = renumber[mesh.triangles]
        mesh = Mesh(vertices, triangles[has_three_corners(triangles)])
    return mesh.without_loose_vertices()


def _plane_quadrics(mesh: Mesh) -> Array:
    """(n, 4, 4) forms that sum the squared distances to the faces around each vertex."""
    normals = mesh.area_vectors()
    planes = np.column_stack([normals, -(normals * mesh.vertices[mesh.triangles[:, 0]]).sum(1)])
    planes /= np.sqrt(np.linalg.norm(normals, axis=1, keepdims=True)) + 1e-15
    # A weak pull towards the vertex itself keeps the form definite on flat ground.
    to_vertex = np.dstack([np.tile(np.eye(3), (len(mesh.vertices), 1, 1)), -mesh.vertices])
    pull = 0.01 * vertex_areas(mesh) + 1e-12
    quadrics = pull[:, None, None] * (to_vertex.transpose(0, 2, 1) @ to_vertex)
    np.add.at(quadrics, mesh.triangles, (planes[:, :, None] * planes[:, None, :])[:, None])
    return quadrics


def _disjoint(ends: Array, vertex_count: int) -> Array:
    """(e,) true for the edges that come first at both of their ends."""
    order = np.arange(len(ends))
    earliest = np.full(vertex_count, len(ends))
    np.minimum.at(earliest, ends.ravel(), np.repeat(order, 2))
    return (earliest[ends] == order[:, None]).all(axis=1)
