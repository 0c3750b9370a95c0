"""Whether two surfaces are the same shape, whatever their place, size, turn and triangulation."""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull, cKDTree

from .anchors import anchored_rotations, anchors_of
from .axes import natural_axes
from .mesh import Array, Mesh
from .quadrature import Samples, draw_evenly, sample_surface
from .surface_distance import SurfaceDistance
from .upright import TURNS

# Lengths are in radii of the shape. This one allows for the rounding of text and compressed files.
TOLERANCE = 1e-3
# A near copy has this share of its area within this distance of the other.
_NEAR_SHARE, _NEAR_DISTANCE = 0.9, 0.02
_BULGE, _RECUT_BULGE = 0.6, 0.9
_MAX_ALIGNMENTS, _MAX_UNREFINED = 600, 48
_PROBES = 200


class Shape:
    """A surface about the centre of its convex hull, scaled to radius 1.

    The hull, unlike the area, is not moved by faces that an exporter has doubled.
    """

    def __init__(self, surface: Mesh) -> None:
        vertices = surface.vertices.astype(np.float64)
        # Joggling, and a fourth point for a lone triangle, give a flat shape a hull too.
        points = np.concatenate([vertices, vertices.mean(axis=0, keepdims=True)])
        hull = ConvexHull(points, qhull_options="QJ")
        areas = Mesh(points, hull.simplices).face_areas()
        centre = areas @ points[hull.simplices].mean(axis=1) / areas.sum()
        radius = np.linalg.norm(vertices - centre, axis=1).max()
        self.vertices = (vertices - centre) / radius
        self.outermost = (points[hull.vertices] - centre) / radius
        self.surface = Mesh(self.vertices, surface.triangles)
        self.distance = SurfaceDistance(self.surface)

    @cached_property
    def samples(self) -> Samples:
        return sample_surface(self.surface)

    @cached_property
    def vertex_tree(self) -> cKDTree:
        return cKDTree(self.vertices)


def are_same(a: Shape, b: Shape) -> bool:
    """True if some rotation lays every vertex and face of each on the other's surface."""
    probes = a.vertices[:: max(1, len(a.vertices) // _PROBES)]
    tried: list[Array] = []
    for rough in itertools.islice(_alignments(a, b), _MAX_ALIGNMENTS):
        gaps, partners = b.vertex_tree.query(probes @ rough.T)
        rotation, matched = rough, gaps < 5 * TOLERANCE
        if matched.mean() > 0.9:
            left, _, right = np.linalg.svd(
                b.vertices[partners[matched]].T @ probes[matched] + 1e-6 * rough
            )
            rotation = left @ right
        # A subdivided copy has vertices with no partner, so a few rotations are tried unrefined.
        elif len(tried) >= _MAX_UNREFINED:
            continue
        if any(np.abs(rotation - earlier).max() < TOLERANCE for earlier in tried):
            continue
        tried.append(rotation)
        if _lies_on(a, b, rotation) and _lies_on(b, a, rotation.T):
            return True
    return False


def are_near(a: Shape, b: Shape) -> bool:
    """True for mirror images, levels of detail and light edits."""
    points_a, points_b = (s.samples.points[draw_evenly(s.samples.weights, 400)] for s in (a, b))
    tree = cKDTree(b.samples.points)
    starts = [*TURNS, *(natural_axes(b.samples).T @ TURNS @ natural_axes(a.samples))]
    rotation = min(starts, key=lambda turn: tree.query(points_a[::8] @ turn.T)[0].mean())
    # An edit moves the hull, so place and size are fitted again as well.
    matrix, shift = rotation, np.zeros(3)
    for _ in range(8):
        partners = tree.data[tree.query(points_a @ matrix.T + shift)[1]]
        source, target = points_a - points_a.mean(axis=0), partners - partners.mean(axis=0)
        left, stretch, right = np.linalg.svd(target.T @ source)
        matrix = left @ right * np.clip(stretch.sum() / (source**2).sum(), 0.8, 1.25)
        shift = partners.mean(axis=0) - matrix @ points_a.mean(axis=0)
    there = b.distance.estimate(points_a @ matrix.T + shift)
    back = a.distance.estimate((points_b - shift) @ np.linalg.inv(matrix).T)
    return all((gaps < _NEAR_DISTANCE).mean() >= _NEAR_SHARE for gaps in (there, back))


def _alignments(a: Shape, b: Shape) -> Iterator[Array]:
    """Rotations that could take `a` to `b`: those that map two outermost points to their like."""
    anchors = anchors_of(a.outermost)
    # Most copies differ by quarter turns, which a round shape would take long to hit upon.
    for turn in TURNS[np.linalg.det(TURNS) > 0]:
        if b.vertex_tree.query(anchors @ turn.T)[0].max() < 2 * TOLERANCE:
            yield turn
    yield from anchored_rotations(anchors, b.outermost, TOLERANCE)


def _lies_on(a: Shape, b: Shape, rotation: Array) -> bool:
    if not b.distance.holds(a.vertices @ rotation.T, np.full(len(a.vertices), TOLERANCE)):
        return False
    # A bent quad bulges one way or the other with its diagonal, but only by a part of the way
    # from a face's centre to its edge. A face that the other lacks is that whole way off.
    corners = a.distance.corners
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    to_edge = a.surface.face_areas() * 2 / 3 / longest
    same_counts = (len(a.vertices), len(corners)) == (len(b.vertices), len(b.surface.triangles))
    reach = np.maximum(TOLERANCE, (_RECUT_BULGE if same_counts else _BULGE) * to_edge)
    return b.distance.holds(corners.mean(axis=1) @ rotation.T, reach)
