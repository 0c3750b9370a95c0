"""Features of a surface's bulk: all but the fingers, pockets and spikes that remeshing changes.

Each such part has eigenfunctions of its own, so losing one renumbers all the higher eigenvalues
and rescales the WKS. Here an eigenvalue counts only as far as its function lies in the bulk, and
the signatures are local, bounded, and pooled over the bulk alone.
"""

import numpy as np

from ..geometry.mesh import Array
from .signatures import filtered, pooled_moments
from .spectrum import Spectrum

_EIGENVALUES = 80
# At this time a plane's HKS is 32, a wrist's about 50, and a finger's or a pocket's over 100.
_TRAPPING_TIME, _TRAPPED = 1 / 400, 65
# The hundredth eigenvalue is near 1,250, which the highest band and the shortest time barely reach.
_ENERGIES, _BAND_WIDTH = np.linspace(np.log(4), np.log(800), 18), 0.33
_TIMES = np.geomspace(1 / 300, 1 / 5, 8)
# Among the bands followed by the times: those that divide the surface, and those pooled by zone.
_ZONING = (23, 20)
_ZONED = [6, 8, 10, 12, 14, 16, 18, 19, 20, 21, 22, 24]
_ZONES = 7


def bulk_features(spectrum: Spectrum) -> Array:
    """80 log eigenvalues of the bulk, three moments of 26 signatures, and 12 of them by zone."""
    squares = spectrum.functions**2
    values = spectrum.values[:, None]
    bands = -((np.log(np.maximum(values, 1e-9)) - _ENERGIES) ** 2) / (2 * _BAND_WIDTH**2)
    # Both kinds are divided by about what a plane would have, by Weyl's law.
    exponents = [
        bands - _ENERGIES - np.log(2.5 * _BAND_WIDTH / (4 * np.pi)),
        -values * _TIMES - np.log1p(1 / (4 * np.pi * _TIMES)),
        -values * [_TRAPPING_TIME, 0],
    ]
    # What follows is faster on contiguous columns.
    columns = np.asfortranarray(filtered(squares, np.hstack(exponents)))
    waves, heat, (trapped, total) = columns[:, :18], columns[:, 18:26], columns[:, 26:].T

    # Crumbs that no eigenfunction reaches are not bulk either. Elsewhere the total is about 100.
    weights = spectrum.areas.astype(np.float32) * np.minimum(total / 5, 1)
    weights /= 1 + (trapped / _TRAPPED).clip(0.01, 100) ** 8
    weights /= weights.sum()
    signatures = np.hstack([2 * waves / (waves + 1.5), np.log(heat + 0.05).clip(-1.5, 1.2)])
    zoned = signatures[:, _ZONED]
    return np.concatenate(
        [
            _recounted(np.log1p(spectrum.values), weights @ squares),
            pooled_moments(signatures, weights),
            *((_zones(columns[:, column], weights) @ zoned).ravel() for column in _ZONING),
        ]
    )


def _recounted(logs: Array, shares: Array) -> Array:
    """The log eigenvalues from the second on, resampled as if each counted `shares` times."""
    # The last one stands in for those that were not computed.
    shares = np.r_[0, shares[:-1], shares[-1] + _EIGENVALUES + 1]
    totals = np.cumsum(shares * np.r_[0, logs])
    return np.diff(np.interp(np.arange(1, _EIGENVALUES + 2), np.cumsum(shares), totals))


def _zones(heat: Array, weights: Array) -> Array:
    """(zones, n) weights of sum 1, for overlapping zones of equal area from trunk to tips."""
    order = np.argsort(heat)
    places = np.empty_like(weights)
    places[order] = (np.cumsum(weights[order]) - weights[order] / 2) * (_ZONES - 1)
    middles = np.arange(_ZONES, dtype=np.float32)[:, None]
    zones = np.maximum(1 - np.abs(places - middles), 0) * weights
    return zones / (zones.sum(axis=1, keepdims=True) + 1e-9)
