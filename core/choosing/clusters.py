"""Pieces of a mesh that lie apart: stray specks, and rows of copies."""

import itertools
from collections.abc import Iterable

import numpy as np

from ..geometry.mesh import Array, Mesh
from .parts import Box

_STEPS = 2048
_MOST_CLUSTERS, _MOST_JOINED = 1024, 128
# As shares of the model: a speck's greatest size and least distance, and all specks' greatest area.
# A piece of up to three times that size is a speck only at ten times that distance.
_SPECK_SIZE, _SPECK_DISTANCE, _SPECK_AREA = 0.05, 0.5, 0.02
_ALIKE = 0.01


class Clusters:
    """The sets of faces that axis-aligned planes separate. Faces that touch are in one set.

    A mesh of very many, such as a spray of particles, counts as one.
    """

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self.faces: list[Array] = []
        self.boxes: list[Box] = []
        lows, highs = np.empty((2, 3, len(mesh.triangles)), np.float32)
        a, b, c = np.ascontiguousarray(mesh.triangles.T)
        # Measured from one corner, single precision is enough even far from the origin.
        self._origin = mesh.vertices[a[0]]
        for axis, values in enumerate(mesh.vertices.T):
            first, second, third = map(
                (values - self._origin[axis]).astype(np.float32).take, (a, b, c)
            )
            np.minimum(np.minimum(first, second), third, out=lows[axis])
            np.maximum(np.maximum(first, second), third, out=highs[axis])
        waiting = [(np.arange(len(a), dtype=np.int32), lows, highs)]
        while waiting and len(waiting) + len(self.faces) <= _MOST_CLUSTERS:
            faces, lows, highs = waiting.pop()
            box = Box(lows.min(axis=1), highs.max(axis=1))
            if (slabs := _slabs(lows, highs, box)) is None:
                self.faces.append(faces)
                self.boxes.append(box)
                continue
            order = np.argsort(slabs, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(slabs[order])) + 1):
                waiting.append((faces[rows], lows[:, rows], highs[:, rows]))
        if waiting:
            self.faces, self.boxes = [], []

    def drop_specks(self) -> Array | None:
        """(m,) true for the faces of tiny pieces far from all the rest, if there are any."""
        largest = max((box.longest for box in self.boxes), default=0)
        solid = [box for box in self.boxes if box.longest > 3 * _SPECK_SIZE * largest]
        if len(solid) in (0, len(self.boxes)):
            return None
        model = Box.around(solid)
        near, small = _SPECK_DISTANCE * model.longest, _SPECK_SIZE * largest
        is_speck = [b.gap(model) > (near if b.longest <= small else 10 * near) for b in self.boxes]
        specks = self._mask(itertools.compress(range(len(self.faces)), is_speck))
        if not specks.any():
            return None
        areas = self._mesh.face_areas()
        if areas[specks].sum() > _SPECK_AREA * areas.sum():
            return None
        kept = [place for place, speck in enumerate(is_speck) if not speck]
        self.faces, self.boxes = [self.faces[at] for at in kept], [self.boxes[at] for at in kept]
        return specks

    def one_of_copies(self) -> Mesh | None:
        """One copy, if the mesh is nothing but separate copies of one shape."""
        count = len(self.faces)
        if count < 2:
            return None
        lows = np.array([box.low for box in self.boxes])
        highs = np.array([box.high for box in self.boxes])
        gaps = np.linalg.norm(
            np.maximum(lows[:, None] - highs, lows - highs[:, None]).clip(0), axis=2
        )
        sizes, groups = np.array([len(faces) for faces in self.faces]), np.arange(count)
        # A shape may itself be in pieces, so the nearest are joined until the groups are alike.
        for _ in range(count - 1 if count <= _MOST_JOINED else 1):
            members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
            if len({sizes[rows].sum() for rows in members}) == 1:
                copies = (self._mesh.with_faces(self._mask(rows)) for rows in members)
                first = next(copies)
                moments = _moments(first)
                if all(np.allclose(_moments(copy), moments, atol=_ALIKE) for copy in copies):
                    return first
            apart = np.where(groups[:, None] == groups, np.inf, gaps)
            one, other = np.unravel_index(apart.argmin(), apart.shape)
            groups[groups == groups[other]] = groups[one]
        return None

    def _mask(self, clusters: Iterable[int]) -> Array:
        mask = np.zeros(len(self._mesh.triangles), bool)
        for cluster in clusters:
            mask[self.faces[cluster]] = True
        return mask


def one_of_slanting_row(mesh: Mesh) -> Mesh | None:
    """One copy from a close diagonal row, which axis-aligned planes cannot separate."""
    sample = mesh.vertices[mesh.triangles[:: len(mesh.triangles) // 2000 + 1].ravel()]
    spread, axes = np.linalg.eigh(np.cov(sample.T))
    if spread[2] < 2 * spread[1] or np.abs(axes[:, 2]).max() > 0.99:
        return None
    single = Clusters(mesh.turned(axes.T)).one_of_copies()
    return single.turned(axes) if single else None


def _slabs(lows: Array, highs: Array, box: Box) -> Array | None:
    """(m,) each face's slab along the first axis on which there is an empty one between them."""
    for axis in np.flatnonzero(box.sides > 0):
        # One grid for all axes, so that a thin shape's hairline gaps are not gaps.
        scale = np.float32(_STEPS / box.longest)
        first, last = (
            ((ends[axis] - box.low[axis]) * scale).astype(np.int16) for ends in (lows, highs)
        )
        starts, stops = (np.bincount(ends, minlength=_STEPS + 3) for ends in (first, last + 1))
        is_filled = np.cumsum(starts - stops) > 0
        slabs = np.cumsum(is_filled & ~np.roll(is_filled, 1), dtype=np.int16)
        if slabs[-1] > 1:
            return slabs[first]
    return None


def _moments(mesh: Mesh) -> Array:
    """Figures that copies share however they are placed, turned and scaled."""
    corners = mesh.vertices[mesh.triangles]
    areas = mesh.face_areas() + 1e-300
    points = ((corners + np.roll(corners, 1, axis=1)) / 2).reshape(-1, 3)
    weights = np.repeat(areas / areas.sum() / 3, 3)
    points = points - weights @ points
    spread = np.linalg.eigvalsh(points.T * weights @ points).clip(0)
    radius = np.sqrt(spread.sum()) + 1e-300
    distances = np.linalg.norm(points, axis=1) / radius
    return np.r_[np.sqrt(spread) / radius, weights @ distances**3, np.log(areas.sum() / radius**2)]
