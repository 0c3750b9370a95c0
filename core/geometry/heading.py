"""How far a standing shape is turned about Z from lying square to the axes."""

import numpy as np

from .mesh import Array

_ANGLES = np.radians(np.arange(-45, 45))
# Normals count as lying along a direction up to about 4 degrees.
_SHARPNESS = 400.0
_ORDERS, _LAYERS = np.arange(1, 7), np.arange(6)
# More would turn a corner sofa to its diagonal.
_MIRROR_WEIGHT = 0.3
# Parallel walls with this share of the surface settle the matter.
_FLAT_SHARE = 0.15


def about_z(angle: float) -> Array:
    cosine, sine = np.cos(angle), np.sin(angle)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def heading(points: Array, normals: Array, trust: float) -> float:
    """An angle within 45° of 0, from (n, 3) even samples of a surface of about unit size.

    There the footprint is tight, the walls are square and one side mirrors the other.
    Another angle must beat the score of 0 by `trust`.
    """
    # Most placeholders are boxes, and square already.
    if (np.abs(normals).max(axis=1) > 1 - 1e-6).all() and np.abs(normals[:, 2]).min() < 0.5:
        return 0.0
    flat = points[:, 0] + 1j * points[:, 1]
    turns = np.exp(-1j * _ANGLES).astype(np.complex64)[:, None]
    spun = turns * flat[::2]
    footprint = np.log(np.ptp(spun.real, axis=1) + 0.05) + np.log(np.ptp(spun.imag, axis=1) + 0.05)
    # Four times the angle makes directions a quarter turn apart the same.
    walls = np.square(np.square(normals[:, 0] + 1j * normals[:, 1]))
    walls = walls[np.abs(walls) > 0.5]
    off = np.angle(walls * turns**4) / 4
    squareness = np.exp(np.maximum(-_SHARPNESS / 2 * off**2, -30)).sum(axis=1) / len(points)
    scores = squareness - footprint + _MIRROR_WEIGHT * _mirroring(flat, points[:, 2])
    best, own = int(scores.argmax()), int(np.abs(_ANGLES).argmin())
    # Flat walls give the angle exactly, and the search only to a degree.
    near = off[best][np.abs(off[best]) < np.radians(1.5)]
    correction = np.median(near) if len(near) else 0
    are_flat = np.count_nonzero(np.abs(near - correction) < 1e-4) > _FLAT_SHARE * len(points)
    if not are_flat and scores[best] <= scores[own] + trust:
        return 0.0
    return float(_ANGLES[best] + correction)


def _mirroring(flat: Array, heights: Array) -> Array:
    """For each angle, up to 1 for how well the shape mirrors along or across it."""
    flat = flat - flat.mean()
    radii = np.abs(flat) + 1e-9
    levels = (heights - heights.min()) / (np.ptp(heights) + 1e-9)
    layers = np.cos(np.pi * _LAYERS[:, None] * levels)
    waves = np.cumprod(np.tile(flat / radii, (len(_ORDERS), 1)), axis=0) * radii
    moments = waves @ layers.T / radii.sum()
    # About a mirror plane, every moment is real.
    directions = np.stack([_ANGLES, _ANGLES + np.pi / 2])
    real = (np.exp(-2j * directions[..., None] * _ORDERS) @ (moments**2).sum(axis=1)).real
    return real.max(axis=0) / ((np.abs(moments) ** 2).sum() + 0.02)
