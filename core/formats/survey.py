"""Models at survey coordinates, which Blender's single precision would round out of shape."""

from collections.abc import Iterable

import numpy as np

from ..geometry.mesh import Array

# This many times its own size from the origin, a model is rounded by a ten-thousandth of it.
_FAR = 2000
# A few stray vertices, often at the origin, must not hide how far the rest is.
_STRAYS = 0.02


def survey_offset(batches: Iterable[Array]) -> Array | None:
    """The low corner of a far model, given as (n, 3) arrays. A near one is not read to its end."""
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for points in (points for points in batches if len(points)):
        box = np.quantile(points, [_STRAYS, 1 - _STRAYS], axis=0, method="nearest")
        low, high = np.minimum(low, box[0]), np.maximum(high, box[1])
        if not np.abs(low).max() > _FAR * (high - low).max() and (high > low).any():
            return None
    return low if (high > low).any() else None
