"""The three directions that a shape is built along, whichever way it is turned."""

import numpy as np

from .mesh import Array
from .quadrature import Samples, draw_evenly

# Normals count as lying along a direction up to about 4 degrees.
_SHARPNESS = 400.0
_SKEW_WEIGHT = 1.0
_BOX_WEIGHT = 1.0
# Where the shape is round and any axes would do, keeping its own makes the choice repeatable.
_OWN_AXES_BONUS = 0.03


def natural_axes(samples: Samples) -> Array:
    """(3, 3) rotation whose rows are the axes, in no particular order or sense."""
    centred: Array = samples.points - samples.weights @ samples.points
    covariance = (centred.T * samples.weights).astype(np.float64) @ centred
    candidates = [np.eye(3)]
    for axis in [_commonest_normal(samples), *np.linalg.eigh(covariance)[1].T]:
        candidates += _frames_around(axis, samples, covariance)
    scores = [_fitness(frame, samples, covariance) for frame in candidates]
    scores[0] += _OWN_AXES_BONUS
    return candidates[int(np.argmax(scores))]


def _fitness(frame: Array, samples: Samples, covariance: Array) -> float:
    """High when faces lie square to the frame, the mass is not skewed and the box is tight."""
    rows = frame.astype(np.float32)
    squareness = _closeness(np.abs(rows @ samples.normals.T).max(axis=0)) @ samples.weights
    skew = np.linalg.norm(np.triu(frame @ covariance @ frame.T, 1)) / np.trace(covariance)
    box = np.log(np.ptp(rows @ samples.points.T, axis=1) + 0.05).sum()
    return float(squareness - _SKEW_WEIGHT * skew - _BOX_WEIGHT * box)


def _closeness(cosines: Array) -> Array:
    return np.exp(np.maximum(_SHARPNESS * (cosines - 1), -30))


def _commonest_normal(samples: Samples) -> Array:
    normals = samples.normals[draw_evenly(samples.weights, 512)]
    density = _closeness(np.abs(normals @ normals.T)).sum(axis=1)
    return normals[density.argmax()].astype(np.float64)


def _frames_around(axis: Array, samples: Samples, covariance: Array) -> list[Array]:
    """Two frames that hold `axis`: one square to the most faces, one along the mass."""
    plane = np.linalg.svd(axis[None])[2][1:]
    along_mass = np.linalg.eigh(plane @ covariance @ plane.T)[1][:, 1]

    x, y = plane.astype(np.float32) @ samples.normals.T
    # Four times the angle makes directions a quarter turn apart the same.
    phases = np.square(np.square(x + 1j * y))
    bins = (np.angle(phases) * (45 / (2 * np.pi)) % 45).astype(int) % 45
    votes = np.bincount(bins, samples.weights * np.abs(phases), 45)
    peak = (2 * votes + np.roll(votes, 1) + np.roll(votes, -1)).argmax()
    near_peak = (bins - peak + 1) % 45 <= 2
    angle = np.angle(phases[near_peak] @ samples.weights[near_peak]) / 4

    seconds = [np.array([np.cos(angle), np.sin(angle)]) @ plane, along_mass @ plane]
    return [np.array([axis, second, np.cross(axis, second)]) for second in seconds]
