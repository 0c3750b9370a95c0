"""Whether one list of points is another moved, turned and evenly scaled, point for point."""

from dataclasses import dataclass
from enum import Flag, auto
from functools import cache

import numpy as np

from .mesh import Array

# The tolerance adds up float32 rounding at the distance from the origin, a text file's six
# decimals, and a share of the radius.
_OF_DISTANCE, _ABSOLUTE, _OF_RADIUS = 5e-7, 2e-6, 1e-5
# It never exceeds this share of the radius.
_AT_MOST = 2e-3
_PROBES = 12
_TRIED = 12


class Change(Flag):
    """What happens to an object when it takes another's mesh."""

    NONE = 0
    MOVE = auto()
    TURN = auto()
    SCALE = auto()
    # Its vertices are numbered, welded or marked sharp in another way.
    REBUILD = auto()
    SHARE = auto()
    FRAME = MOVE | TURN | SCALE


class Points:
    """(n, 3) finite positions, as `offsets` from their `centre` of at most `radius`."""

    def __init__(self, positions: Array) -> None:
        points = positions.astype(np.float64)
        # Relative to the first point, so that coincident points get a radius of exactly 0.
        self.centre = points[0] + np.full(len(points), 1 / len(points)) @ (points - points[0])
        self.offsets = points - self.centre
        squares = np.einsum("nd,nd->n", self.offsets, self.offsets)
        self.radius, self.spread = float(squares.max()) ** 0.5, float(squares.mean()) ** 0.5
        self.distance = float(self.centre @ self.centre) ** 0.5
        self.rounding = _OF_DISTANCE * self.distance + _ABSOLUTE + _OF_RADIUS * self.radius


@dataclass(frozen=True)
class Placement:
    """The 4×4 `matrix` lays the original on the copy. It never mirrors."""

    matrix: Array
    rotation: Array
    change: Change


def fit(original: Points, copy: Points) -> Placement | None:
    """What differs by no more than rounding is left exactly as it is."""
    scale, rotation, change = copy.spread / original.spread, np.eye(3), Change.NONE
    tolerance = min(copy.rounding + scale * original.rounding, _AT_MOST * copy.radius)
    if abs(scale - 1) * copy.radius < tolerance / 2:
        scale = 1.0
    else:
        change |= Change.SCALE
    if np.abs(scale * original.offsets - copy.offsets).max() > tolerance:
        left, _, right = np.linalg.svd(copy.offsets.T @ original.offsets)
        left[:, 2] *= np.sign(np.linalg.det(left @ right))
        rotation, change = left @ right, change | Change.TURN
        if np.abs(original.offsets @ (scale * rotation.T) - copy.offsets).max() > tolerance:
            return None
    matrix = np.eye(4)
    matrix[:3, :3] = scale * rotation
    shift = copy.centre - matrix[:3, :3] @ original.centre
    if np.abs(shift).max() > tolerance:
        matrix[:3, 3], change = shift, change | Change.MOVE
    return Placement(matrix, rotation, change)


class Originals:
    """Lists of points of one length, among which those that a copy may fit are found at once."""

    def __init__(self) -> None:
        self._rows = np.empty((1, _PROBES + 13))
        self._count = 0

    def add(self, points: Points) -> None:
        if self._count == len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty_like(self._rows)])
        self._rows[self._count] = _row(points)
        self._count += 1

    def candidates(self, points: Points, unwanted: Change) -> list[int]:
        """Their numbers, beginning with those that are likely to need no `unwanted` change."""
        row, rows = _row(points), self._rows[: self._count]
        misfits = np.abs(rows[:, :_PROBES] - row[:_PROBES]).max(axis=1)
        alike = np.flatnonzero(misfits < 8 * _AT_MOST * points.radius / points.spread)
        costs = misfits[alike]
        for change, columns in (
            (Change.TURN, slice(_PROBES, _PROBES + 9)),
            (Change.MOVE, slice(-4, -1)),
            (Change.SCALE, slice(-1, None)),
        ):
            if change in unwanted:
                costs += np.abs(rows[alike, columns] - row[columns]).sum(axis=1)
        return alike[np.argsort(costs, kind="stable")[:_TRIED]].tolist()


def _row(points: Points) -> Array:
    """Distances among a few points, three of them, the centre, and the size."""
    probes = points.offsets[_probes(len(points.offsets))] / points.spread
    lines = probes - probes[np.arange(-1, _PROBES - 1)]
    distances = np.sqrt(np.einsum("nd,nd->n", lines, lines))
    return np.concatenate([distances, *probes[:3], points.centre, [np.log(points.spread)]])


@cache
def _probes(count: int) -> Array:
    return np.resize(np.random.default_rng(0).choice(count, min(count, _PROBES), False), _PROBES)
