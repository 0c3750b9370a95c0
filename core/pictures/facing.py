"""Telling when a model has its back where its front should be, as in some packs of furniture."""

import numpy as np

from ..geometry.mesh import Array, Mesh
from .raster import corner_weights, rasterise

_SIZE = 48
_MAX_FACES = 250_000
# Depth over width or height. A sign has no telling back, nor has a knife seen end-on.
_DEPTHS = 0.2, 2.2


def faces_away(mesh: Mesh, upright: Array) -> bool:
    """Whether its -Y side is flat and bare while its +Y side is hollow or has the details.

    `upright` (3, 3) stands it on Z. In doubt, the file is taken to be right.
    """
    # The flat side of a textured model may be a painting or a screen.
    if len(mesh.triangles) > _MAX_FACES or (mesh.paint and any(s.layers for s in mesh.paint.skins)):
        return False
    points = upright @ mesh.vertices.T
    sides = np.ptp(points, axis=1)
    if sides.min() == 0 or not _DEPTHS[0] < sides[1] / sides[::2].max() < _DEPTHS[1]:
        return False
    x, y, z = (points - points.min(axis=1, keepdims=True)) / sides[:, None]
    depth, detail = _relief(x, z, y, mesh.triangles)
    if depth > 0.2:
        return False
    far_depth, far_detail = _relief(x, z, 1 - y, mesh.triangles)
    return far_depth > depth + 0.2 or (depth < 0.1 and far_detail > 3 * detail + 0.05)


def _relief(across: Array, up: Array, away: Array, triangles: Array) -> tuple[float, float]:
    """Seen straight on: the surface's mean depth in the unit box, and its creases a pixel."""
    points = np.array([across * (_SIZE - 2) + 0.3, up * (_SIZE - 2) + 0.3, away], np.float32)
    none = np.zeros(len(triangles), bool)
    found = rasterise(points, triangles, none, none, _SIZE)
    if len(found.pixels) == 0:
        return 0, 0
    corners = points.take(triangles[found.faces].T, axis=1)
    rows, columns = np.divmod(found.pixels, _SIZE)
    depths = np.full((_SIZE, _SIZE), np.nan)
    depths[rows, columns] = (corners[2] * corner_weights(corners[:2], columns, rows)).sum(axis=0)
    creases = sum((np.abs(np.diff(depths, 2, axis)) > 0.01).sum() for axis in (0, 1))
    return float(np.nanmean(depths)), float(creases / len(rows))
