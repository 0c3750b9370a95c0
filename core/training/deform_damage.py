"""What scanning, remeshing and careless editing do to a surface. Lengths are for unit area."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..geometry.mesh import Array, Mesh, has_three_corners
from ..spectral.coarsen import coarsen
from ..spectral.topology import edges, linked_groups, merge_vertices, with_unit_area
from .deform import decimate, walking_graph
from .deform_remesh import shrink_wrap

# Two places touch if they are this close in space, and this far apart along the surface.
_TOUCHING, _REMOTE = 0.03, 0.2


def remeshed(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Rebuilt on a grid of 2,000 to 5,000 cells: touching limbs fuse, and fingers make mittens."""
    turn = Rotation.from_quat(random.normal(size=4)).as_matrix()
    cell, tightness = random.uniform(0.019, 0.028), 1 - 0.4 * random.random() ** 2
    return shrink_wrap(with_unit_area(mesh).turned(turn), cell, tightness)


def simplified(mesh: Mesh, random: np.random.Generator, least: int) -> Mesh:
    """With fewer vertices, but `least` or more: by edge collapse, or crudely by clustering."""
    if random.random() < 0.3:
        return coarsen(mesh, max(least, int(len(mesh.vertices) * random.uniform(0.6, 0.95))))
    return decimate(mesh, int(least * 5 ** random.random()))


def smoothed(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Each vertex moved towards its neighbours, which shrinks thin parts most."""
    first, second = edges(mesh)[0].T
    near = sparse.csr_matrix((np.ones(len(first)), (first, second)), (len(mesh.vertices),) * 2)
    near = near + near.T
    means = near @ mesh.vertices / near.getnnz(axis=1)[:, None]
    return Mesh(mesh.vertices + random.uniform(0.1, 0.7) * (means - mesh.vertices), mesh.triangles)


def punched(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """With up to eight round holes, some of them at the extremities."""
    mesh = with_unit_area(mesh)
    areas, centres = mesh.face_areas64(), mesh.vertices[mesh.triangles].mean(axis=1)
    odds = areas * np.linalg.norm(centres - areas @ centres, axis=1) ** random.choice([0, 4])
    kept = np.ones(len(areas), bool)
    for face in random.choice(len(areas), random.integers(1, 9), p=odds / odds.sum()):
        kept &= np.linalg.norm(centres - centres[face], axis=1) > random.uniform(0.008, 0.035)
    return mesh.with_faces(kept) if areas[kept].sum() > 0.8 else mesh


def fused(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Welded at one of the places where it touches itself, if it does anywhere."""
    mesh = with_unit_area(mesh)
    graph = walking_graph(mesh)
    contacts = random.permutation(_touching(mesh, graph))
    if len(contacts):
        walks = dijkstra(graph, False, contacts[0], limit=_REMOTE)
        patch, others = np.flatnonzero(walks < random.uniform(0.02, 0.06)), np.isinf(walks)
        gaps, nearest = cKDTree(mesh.vertices[others]).query(mesh.vertices[patch])
        partners = np.flatnonzero(others)[nearest]
        close = gaps <= _TOUCHING
        groups = linked_groups(len(mesh.vertices), patch[close], partners[close])
        mesh = merge_vertices(mesh, groups, np.ones(len(groups)))
    return mesh.with_faces(has_three_corners(mesh.triangles))


def _touching(mesh: Mesh, graph: sparse.csr_matrix) -> Array:
    """Vertices that lie next to a remote part of the surface."""
    # Two vertices are at least as far apart as their distances from any landmark differ.
    landmarks = np.r_[mesh.vertices.argmin(axis=0), mesh.vertices.argmax(axis=0)]
    walks = np.nan_to_num(dijkstra(graph, False, landmarks), posinf=0)
    first, second = cKDTree(mesh.vertices).query_pairs(_TOUCHING, output_type="ndarray").T
    remote = np.abs(walks[:, first] - walks[:, second]).max(axis=0) > _REMOTE
    return np.unique(first[remote])
