"""Which way is up for a thing in the scene, by its objects' axes."""

from typing import Any

import numpy as np

from ..bpy_render.extract import HANDLES
from ..core.geometry.mesh import Array
from ..core.geometry.standing import standing_along
from .marks import asset_matrix, is_placed
from .placing import invertible
from .things import Thing

_SAME_DIRECTION = 0.9999


def frames_of(thing: Thing) -> list[Array]:
    """The ways in which it may stand, likeliest first. Its heading comes from its surface."""
    lead = thing[0]
    # A 90° rotation often comes from an importer or a block-out, so the thing may still be upright.
    own, level = _axes(lead.matrix_world), _nearest_level(lead)
    if is_placed(lead):
        frames = [_axes(asset_matrix(lead)), level]
    elif lead.type in HANDLES or len(thing) == 1:
        frames = [level, own]
    else:
        are_agreed = all(_are_parallel(_nearest_level(part), level) for part in thing)
        frames = [level] if are_agreed else [np.eye(3), level]
    return frames[:1] + [one for one in frames[1:] if not _are_parallel(one, frames[0])]


def _are_parallel(frame: Array, other: Array) -> bool:
    return bool(frame[:, 2] @ other[:, 2] > _SAME_DIRECTION)


def _axes(matrix: Any) -> Array:
    """The rotation in a world matrix. If that mirrors, X is reversed."""
    columns = np.array(invertible(matrix))[:3, :3]
    left, _, right = np.linalg.svd(columns / np.linalg.norm(columns, axis=0))
    return left @ right * [np.sign(np.linalg.det(columns)), 1, 1]


def _nearest_level(member: Any) -> Array:
    """The object's axes, renamed so that Z is the one that points most nearly up."""
    axes = _axes(member.matrix_world)
    highest = np.abs(axes[2]).argmax()
    return axes @ standing_along(np.eye(3)[highest] * np.sign(axes[2, highest])).T
