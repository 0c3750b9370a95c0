"""Distances from points to a triangle surface."""

from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from .mesh import Array, Mesh
from .quadrature import sample_surface

_NEARBY = 12
_BATCH = 8192


class SurfaceDistance:
    def __init__(self, surface: Mesh) -> None:
        self.surface = surface

    @cached_property
    def corners(self) -> Array:
        return self.surface.vertices[self.surface.triangles].astype(np.float64)

    @cached_property
    def _landmarks(self) -> cKDTree:
        return cKDTree(np.concatenate([self.surface.vertices, self.corners.mean(axis=1)]))

    @cached_property
    def _patches(self) -> tuple[cKDTree, Array]:
        """Points spread over every face, and the face that each lies on."""
        samples = sample_surface(self.surface)
        points = np.concatenate([self.corners.mean(axis=1), samples.points])
        return cKDTree(points), np.concatenate([np.arange(len(self.corners)), samples.faces])

    def estimate(self, points: Array) -> Array:
        """(n,) distances to the nearby faces: never too small, and nearly always exact."""
        tree, faces = self._patches
        nearby = faces[tree.query(points, range(1, min(_NEARBY, len(faces)) + 1))[1]]
        return _to_triangles(points[:, None], self.corners[nearby]).min(axis=1)

    def holds(self, points: Array, reach: Array) -> bool:
        """Whether every one of (n, 3) `points` is within its `reach` (n,) of the surface."""
        away = self._landmarks.query(points)[0] - reach
        # The farthest go first, since one point out of reach settles it.
        doubtful = np.argsort(-away)[: np.count_nonzero(away > 0)]
        for batch in np.split(doubtful, range(32, len(doubtful), _BATCH)):
            for point in batch[self.estimate(points[batch]) > reach[batch]]:
                if not self._reaches(points[point], reach[point]):
                    return False
        return True

    @cached_property
    def _boxes(self) -> tuple[Array, Array]:
        return self.corners.min(axis=1), self.corners.max(axis=1)

    def _reaches(self, point: Array, reach: float) -> bool:
        low, high = self._boxes
        close = ((low <= point + reach) & (high >= point - reach)).all(axis=1)
        return bool((_to_triangles(point, self.corners[close]) <= reach).any())


def _to_triangles(points: Array, corners: Array) -> Array:
    """Distances (...) from points (..., 3) to triangles (..., 3, 3)."""
    edges = np.roll(corners, -1, axis=-2) - corners
    offsets = points[..., None, :] - corners
    normal = np.cross(edges[..., 0, :], edges[..., 1, :])
    normal /= np.linalg.norm(normal, axis=-1, keepdims=True) + 1e-300
    is_over = ((np.cross(edges, offsets) * normal[..., None, :]).sum(-1) > 0).all(axis=-1)
    along = ((offsets * edges).sum(-1) / ((edges * edges).sum(-1) + 1e-300)).clip(0, 1)
    to_edges = np.linalg.norm(offsets - along[..., None] * edges, axis=-1).min(axis=-1)
    return np.where(is_over, np.abs((offsets[..., 0, :] * normal).sum(-1)), to_edges)
