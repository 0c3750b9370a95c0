"""The raft and posts that a slicer puts under a model for printing."""

import numpy as np

from ..geometry.mesh import Array, Mesh
from .shells import shell_boxes, shell_labels

# Of the longest side: a raft's greatest thickness, and a post's greatest width.
_RAFT, _POST = 0.08, 0.06
_LEAST_POSTS, _LEAST_HEIGHTS = 6, 3
_MOST_TRIANGLES = 3_000_000


def support_faces(mesh: Mesh) -> Array | None:
    """(m,) true for the supports, if many posts of several heights hold the rest up along Z."""
    if not 100 < len(mesh.triangles) <= _MOST_TRIANGLES:
        return None
    low, high = mesh.bounds()
    points = (mesh.vertices - low) / ((high - low).max() or 1)
    shells = shell_labels(mesh)
    if shells.max() <= _LEAST_POSTS:
        return None
    lows, highs = shell_boxes(points, shells)
    is_raft = highs[:, 2] < _RAFT
    is_grounded = lows[:, 2] <= highs[is_raft, 2].max(initial=0) + 1e-3
    is_post = is_grounded & ~is_raft & ((highs - lows)[:, :2].max(axis=1) < _POST)
    heights = np.unique(np.round(highs[is_post, 2] * 50))
    # A model that reaches the ground itself needs no holding up.
    is_lifted = not is_grounded.all() and (is_raft | is_post)[is_grounded].all()
    if not is_lifted or is_post.sum() < _LEAST_POSTS or len(heights) < _LEAST_HEIGHTS:
        return None
    return is_grounded[shells[mesh.triangles[:, 0]]]
