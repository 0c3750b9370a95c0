"""Finding how a copy of a mesh has been turned, whatever the order of its vertices."""

import itertools
from functools import cached_property

import numpy as np

from .anchors import anchored_rotations, anchors_of
from .figure import squared_distances
from .mesh import Array, Mesh, normalise

# In radii. The centre moves a little when an exporter cuts bent quads the other way.
_ROUGH, _EXACT = 5e-3, 1e-3
_PROBES, _MOST_ROTATIONS = 48, 200
# Beyond this, welding would take too long. Scans have no doubled faces to be rid of.
_MOST_WELDED = 100_000


class Constellation:
    """A mesh's vertices about its centre of area, within radius 1."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh

    @cached_property
    def _spread(self) -> Array:
        return _centre_and_spread(self._mesh)[1]

    @cached_property
    def _points(self) -> Array:
        is_small = len(self._mesh.triangles) <= _MOST_WELDED
        mesh = normalise(self._mesh)[0] if is_small else self._mesh
        points = mesh.vertices - _centre_and_spread(mesh)[0]
        return points / np.linalg.norm(points, axis=1).max()

    def turn_onto(self, other: "Constellation", frame: Array) -> Array | None:
        """The rotation, or else reflection, that makes this `other`, if there is one.

        Of those that a symmetric shape allows, it is the one that is most like `frame`.
        """
        # A loose bound, because doubled faces change the spread.
        if np.abs(self._spread - other._spread).max() > 0.03:
            return None
        if not 0.9 < len(self._points) / len(other._points) < 1.1:
            return None
        for mirror in (np.eye(3), np.diag([-1.0, 1, 1])):
            points = self._points @ mirror
            probes = points[np.linspace(0, len(points) - 1, _PROBES).astype(int)]
            found = anchored_rotations(anchors_of(points), other._points, _ROUGH)
            rotations = np.array([frame, *itertools.islice(found, _MOST_ROTATIONS)])
            for probe in probes[3::6]:
                rotations = rotations[_gaps(rotations @ probe, probe, other._points) < 3 * _ROUGH]
            for rough in sorted(rotations, key=lambda one: -_agreement(one, frame)):
                if (exact := _refined(rough, probes, other._points)) is not None:
                    return exact @ mirror
        return None


def _agreement(rotation: Array, frame: Array) -> float:
    """The cosines between their axes, weighted so that the up axis counts most."""
    return float((rotation * frame).sum(axis=0) @ [1, 1, 4])


def _gaps(images: Array, probe: Array, points: Array) -> Array:
    """From each image of the `probe` to the nearest of the `points` that are as far out."""
    peers = points[np.abs(np.linalg.norm(points, axis=1) - np.linalg.norm(probe)) < 2 * _ROUGH]
    return np.sqrt(squared_distances(images, peers).min(axis=1, initial=np.inf).clip(0))


def _refined(rough: Array, probes: Array, points: Array) -> Array | None:
    if squared_distances(probes @ rough.T, points).min(axis=1).max() > (6 * _ROUGH) ** 2:
        return None
    rotation, shift, source = rough, np.zeros(3), probes - probes.mean(axis=0)
    for _ in range(3):
        partners = points[squared_distances(probes @ rotation.T + shift, points).argmin(axis=1)]
        target = partners - partners.mean(axis=0)
        left, stretch, right = np.linalg.svd(target.T @ source + 1e-6 * rough)
        rotation = left @ right
        shift = partners.mean(axis=0) - rotation @ probes.mean(axis=0)
    scale = stretch.sum() / np.square(source).sum()
    gaps = np.linalg.norm(scale * source @ rotation.T - target, axis=1)
    return rotation if np.quantile(gaps, 0.9) < _EXACT else None


def _centre_and_spread(mesh: Mesh) -> tuple[Array, Array]:
    """(3,) each: the centre of area, and the shares of the variance along its principal axes."""
    areas = mesh.face_areas().astype(np.float64)
    areas /= areas.sum()
    weights = np.bincount(mesh.triangles.ravel(), np.repeat(areas, 3), len(mesh.vertices))
    centre = weights @ mesh.vertices / 3
    points = mesh.vertices - centre
    sums = points.take(mesh.triangles.T, axis=0).sum(axis=0)
    variances = np.linalg.eigvalsh((points.T * weights) @ points + (sums.T * areas) @ sums)
    return centre, variances / variances.sum()
